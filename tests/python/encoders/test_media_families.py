"""Media families. The digests are the processors', from scripts/make_media_digests.py."""

import functools
import json
import os
import shutil

import pytest

import tokenmill
from building import write
from chats import chat, save_tokenizer, trained
from media_cases import asking, dialogue, make_file, make_files, write_image
from media_families import TURNS, encode, jobs, needs_transformers, save_model, summary
from tokenmill.chat import Encoder

SMALL, WIDE, CLIP = "image-98-70.png", "image-1100-500.png", "video-64-48-7-5.mp4"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return functools.cache(lambda name: save_model(tmp_path_factory.mktemp(name), name))


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    make_files(folder, [SMALL, WIDE, CLIP])
    return folder


@pytest.fixture(autouse=True)
def among_media(media, monkeypatch):
    monkeypatch.chdir(media)


@pytest.mark.parametrize("job", [job for job in jobs() if not job.startswith("other")])
def test_ids_equal_the_processor_s(repository, model, media, job):
    name, _, options, records = jobs()[job]
    make_files(media, records)
    encoder = Encoder(model(name), replica=True, **options)
    expected = json.loads((repository / "tests/data/media-family-digests.json").read_bytes())[job]
    for record, digest in zip(records, expected, strict=True):
        assert needs_transformers(name, record) or summary(encode(encoder, record)) == digest, record


def test_the_model_s_own_family_wins_over_a_named_one(model):
    record, folder = asking(CLIP), model("qwen3_vl")
    row = Encoder(folder, media="qwen2_vl").encode(record)
    assert row == Encoder(folder).encode(record)
    assert "See <0.2 seconds><|vision_start|>" in tokenmill.Tokenizer.load(folder).decode(row["input_ids"])


@pytest.mark.parametrize("name", ["gemma3", "gemma4", "idefics3", "internvl", "qwen3_vl", "minicpmv4_6"])
def test_only_answers_are_trained_and_no_limit_cuts_a_medium(model, name):
    tokenizer = tokenmill.Tokenizer.load(model(name))
    record = dialogue(SMALL, WIDE if name in ("gemma3", "idefics3") else CLIP, SMALL)
    whole = Encoder(tokenizer).encode(record)
    assert trained(tokenizer, whole) == [
        text + "<|im_end|>" for text in ("They differ.", "Still grey.", "No.")
    ]

    def runs(row):
        return [row["input_ids"][item["start"] : item["start"] + item["tokens"]] for item in row["media"]]

    middle = whole["media"][1]
    for length in (middle["start"] + 1, middle["start"] + middle["tokens"] - 1):
        row = Encoder(tokenizer, max_length=length, too_long="cut").encode(record)
        assert runs(row) == runs(whole)[:1] and len(row["input_ids"]) <= middle["start"]
        row = Encoder(tokenizer, max_length=len(whole["input_ids"]) - length, too_long="cut-left").encode(
            record
        )
        assert runs(row) == runs(whole)[2:]


def test_a_row_for_an_answer_counts_only_its_own_images(model):
    """OneVision gives a lone image more tokens than one of several."""
    encoder, record = Encoder(model("llava_onevision"), row_per_answer=True), dialogue(WIDE, SMALL, SMALL)
    (alone,) = encoder.encode_rows(asking(WIDE))
    sizes = [[item["tokens"] for item in row["media"]] for row in encoder.encode_rows(record)]
    assert sizes == [[alone["media"][0]["tokens"]], [730] * 2, [730] * 3] and sizes[0] != [730]


@pytest.mark.parametrize("spelled", ["<start_of_image>", "<image_soft_token>"])
def test_a_record_cannot_add_placeholders(model, spelled):
    with pytest.raises(tokenmill.DataError, match="2 placeholders for 1 image"):
        Encoder(model("gemma3")).encode({"messages": chat("<image>" + spelled, "a"), "images": [SMALL]})


def test_a_text_batch_has_no_media_column(model, tmp_path):
    data = tokenmill.build([{"messages": chat("a", "b")}], model("gemma3"), tmp_path / "out", kind="chat")
    assert "media" not in next(iter(tokenmill.Loader(data, 1, layout="padded")))


def named(folder, media, tokens=()):
    save_tokenizer(folder, None, [*TURNS, *tokens])
    return Encoder(folder, write(folder / "named.json", json.dumps({"base": "qwen", "media": media})))


def text_of_run(folder, row):
    (item,) = row["media"]
    return tokenmill.Tokenizer.load(folder).decode(row["input_ids"][item["start"] :][: item["tokens"]])


def test_a_template_may_bring_its_own_rule(tmp_path):
    wording = {"head": "{{ROWS}}x{{COLUMNS}}:", "cell": "{{RUN}}", "row_gap": "/", "tail": "."}
    rule = {"rule": "lines", "token": "<p>", "size": 1024, "wording": wording}
    rule["processor"] = {"patch_size": 40, "spatial_merge_size": 1}
    encoder = named(tmp_path, {"family": "", "image": "{{MEDIA}}", "rules": {"image": rule}}, ["<p>"])
    assert text_of_run(tmp_path, encoder.encode(asking(SMALL))) == "2x1:<p><p><p>/<p><p><p>."


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"rule": "squares"}, 'no rule "squares"'),
        ({"rule": "fixed", "tokens": 0}, "out of range"),
        ({"rule": "fixed", "tokens": 1, "wording": "{{RUNS}}"}, 'nothing is known as "RUNS"'),
        ({"rule": "fixed", "tokens": 1, "id": 10**7}, "out of range"),
        ({"rule": "tiles", "tokens": 1, "size": 9, "min_patches": 1, "max_patches": 10**9}, "out of range"),
    ],
)
def test_a_wrong_rule_is_refused(tmp_path, rule, words):
    with pytest.raises(tokenmill.TokenizerError, match=words):
        named(tmp_path, {"family": "", "image": "{{MEDIA}}", "rules": {"image": rule}})


class TestReuse:
    @pytest.fixture(params=[[], ["--validation-share", "0.5", "--validation-draw", "ms-swift"]], ids=len)
    def is_reused(self, request, cli, model, tmp_path):
        """Builds four records, of which the last names a file that is missing."""
        records = [{"query": "?", "response": "!", "image": f"{name}.png"} for name in "abcd"]
        source = write(tmp_path / "in.jsonl", "".join(json.dumps(record) + "\n" for record in records))
        for name in "abc":
            write_image(tmp_path / f"{name}.png", 64, 32)
        flags = ["--as", "chat", "-t", model("pixtral"), "--bad-records", "skip", "--max-bad-share", 1]

        def build(cwd=tmp_path):
            done = cli("build", source, "-o", tmp_path / "out", *flags, *request.param, cwd=cwd)
            return done.stderr.startswith("reused")

        assert not build()
        return build

    def test_until_a_file_changes_or_turns_up(self, cli, is_reused, tmp_path):
        assert is_reused()
        cli("verify", tmp_path / "out")
        # The same size and time do not make it the same file.
        before = (tmp_path / "b.png").stat()
        write_image(tmp_path / "b.png", 32, 64)
        os.truncate(tmp_path / "b.png", before.st_size)
        os.utime(tmp_path / "b.png", ns=(before.st_atime_ns, before.st_mtime_ns))
        assert not is_reused()
        shutil.copy(tmp_path / "a.png", tmp_path / "d.png")
        assert not is_reused() and is_reused()

    def test_not_where_relative_paths_lead_elsewhere(self, is_reused, tmp_path):
        (tmp_path / "other").mkdir()
        for name in "abc":
            write_image(tmp_path / f"other/{name}.png", 64, 64)
        assert not is_reused(tmp_path / "other")


def test_a_dataset_that_a_hook_has_made_is_not_reused(cli, model, tmp_path):
    source = write(tmp_path / "in.jsonl", json.dumps(asking(SMALL)))
    hook = write(tmp_path / "hook.py", "def expand(media): return [7]")
    for flags, expected in [([], True), (["--media-hook", f"{hook}:expand"], False)]:
        command = ["build", source, "--as", "chat", "-t", model("pixtral"), "-o", tmp_path / "out", *flags]
        assert [cli(*command).stderr.startswith("reused") for _ in range(2)] == [False, expected]


def test_a_long_sound_is_counted_to_its_end(model, media):
    name = make_file(media, "audio-560000-8000.mp3").name
    assert Encoder(model("qwen3_omni")).encode(asking(name))["media"][0]["tokens"] == 70 * 13
