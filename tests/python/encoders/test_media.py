"""Images, audio and video in chats. The digests are the references', from scripts/make_media_digests.py."""

import base64
import hashlib
import itertools
import json
import os
import pickle
import subprocess
import sys
import threading

import av
import numpy
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image

import tokenmill
from building import dropped_of, write
from chats import CHATML, chat, save_tokenizer, trained
from media_cases import (
    MODELS,
    PARTS_CHATML,
    VISION,
    as_reference,
    asking,
    dialogue,
    jobs,
    make_file,
    make_files,
    save_model,
    summary,
    with_parts,
    write_image,
)
from tokenmill.chat import Encoder

SMALL, TINY, CLIP = "image-98-70.png", "image-42-14.png", "video-64-48-3-25.mp4"
TALK = dialogue(SMALL, "image-300-100.png", TINY)
BOTH = pytest.mark.parametrize("template", [None, "qwen2_vl"])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {model: save_model(tmp_path_factory.mktemp(model), model) for model in MODELS}


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    make_files(folder, [TALK, CLIP, "audio-16000-16000.wav"])
    return folder


@pytest.fixture(autouse=True)
def among_media(media, monkeypatch):
    monkeypatch.chdir(media)


@pytest.fixture
def qwen(models):
    return models["qwen2_vl"]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def runs_of(ids, token):
    """Each run's start and length."""
    groups = itertools.groupby(enumerate(ids), lambda pair: pair[1])
    return [(next(group)[0], 1 + len([*group])) for value, group in groups if value == token]


def places_of(media):
    return [(item["start"], item["tokens"]) for item in media]


@pytest.mark.parametrize("name", jobs())
def test_rows_equal_the_references(repository, models, media, name):
    model, template, options, records = jobs()[name]
    make_files(media, records)
    encoder = Encoder(models[model], template, replica=True, **options)
    expected = json.loads((repository / "tests/data/media-digests.json").read_bytes())[name]
    assert [summary(as_reference(encoder, record, template)) for record in records] == expected


@pytest.mark.parametrize(
    ("model", "record", "end"),
    [
        ("qwen2_vl", dialogue(SMALL, CLIP, TINY), "<|im_end|>"),
        ("qwen2_audio", dialogue(*["audio-16000-16000.wav"] * 3), "<|im_end|>"),
        ("llava1_5_hf", TALK, ""),
    ],
)
def test_only_answers_are_trained_with_the_model_s_own_template(models, model, record, end):
    row = Encoder(models[model]).encode(record)
    texts = trained(tokenmill.Tokenizer.load(models[model]), row)
    # LLaVA's template writes no stop, so the row ends with the tokenizer's.
    assert [text.strip() for text in texts] == [
        "They differ." + end,
        "Still grey." + end,
        "No." + (end or " </s>"),
    ]
    everything = Encoder(models[model], train="everything").encode(record)
    for start, size in places_of(everything["media"]):
        assert everything["labels"][start : start + size] == [-100] * size


@BOTH
def test_each_way_to_give_an_image_gives_the_same_row(qwen, media, template):
    content = (media / SMALL).read_bytes()
    coded = base64.b64encode(content).decode()
    uri = f"data:image/png;base64,{coded}"
    question = {"type": "text", "text": "What?"}
    parts = [
        {"type": "image", "image": SMALL},
        {"type": "image", "url": f"file://{media / SMALL}"},
        {"type": "image", "base64": coded},
        {"type": "image_url", "image_url": {"url": uri}},
        {"type": "input_image", "image_url": uri},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": coded}},
    ]
    sources = [
        SMALL,
        [media / SMALL],
        f'["{SMALL}"]',
        coded,
        {"bytes": content, "path": None},
        {"path": SMALL},
    ]
    records = [
        *({"messages": chat([part, question], "Grey.")} for part in parts),
        *({"messages": chat("<image>What?", "Grey."), "images": source} for source in sources),
        {"messages": chat([{"type": "image"}, question], "Grey."), "images": [SMALL]},
        {"query": "What?", "response": "Grey.", "image": SMALL},
    ]
    rows = [*map(Encoder(qwen, template).encode, records)]
    assert all((row["input_ids"], row["labels"]) == (rows[0]["input_ids"], rows[0]["labels"]) for row in rows)
    assert [row["media"][0]["path"] for row in rows[:4]] == [SMALL, f"file://{media / SMALL}", None, None]


def test_python_records_may_hold_the_bytes_of_a_file_alone(qwen, media):
    content = (media / SMALL).read_bytes()
    record = {"messages": chat("What?", "Grey."), "images": [{"bytes": content, "path": None}]}
    (item,) = tokenmill.build(iter([record]), qwen, kind="chat")[0]["media"]
    assert item["grid"] == [1, 4, 8]
    with pytest.raises(tokenmill.DataError, match='"messages" holds the type "bytes"'):
        tokenmill.build(iter([record | {"messages": chat(b"What?", "Grey.")}]), qwen, kind="chat")


def test_a_decoded_image_is_refused_as_such(qwen):
    record = {"messages": chat("What?", "Grey."), "images": [Image.new("RGB", (98, 70))]}
    with pytest.raises(tokenmill.DataError, match=r"is a decoded object\n.*decode=False"):
        Encoder(qwen).encode(record)
    with pytest.raises(tokenmill.DataError, match='"images" holds the type "Image"'):
        tokenmill.build(iter([record]), qwen, kind="chat")


def test_a_table_may_hold_the_bytes(qwen, media, tmp_path):
    images = [[{"bytes": (media / SMALL).read_bytes(), "path": "gone.png"}]]
    table = pyarrow.table({"messages": [chat("What?", "Grey.")], "images": images})
    pyarrow.parquet.write_table(table, tmp_path / "in.parquet")
    (item,) = tokenmill.build(tmp_path / "in.parquet", qwen, kind="chat")[0]["media"]
    assert (item["path"], item["grid"]) == ("gone.png", [1, 4, 8])


@BOTH
def test_a_dataset_keeps_paths_and_grids(cli, qwen, media, tmp_path, template):
    records = [asking(SMALL, CLIP), {"messages": chat("Hi", "Hello")}] * 1500
    source = write(tmp_path / "in.jsonl", lines(records))
    flags = [
        "--as",
        "chat",
        "-t",
        qwen,
        "--media-dir",
        media,
        *(["--chat-template", template] if template else []),
    ]
    assert "1,500 videos" in cli("build", source, "-o", "two", "--threads", 2, *flags, cwd=tmp_path).stderr
    data = tokenmill.open(tmp_path / "two")
    image, video = data[2998]["media"]
    assert (image["type"], image["path"], image["grid"], image["tokens"]) == ("image", SMALL, [1, 4, 8], 8)
    pad = tokenmill.Tokenizer.load(qwen).convert_tokens_to_ids("<|video_pad|>")
    assert runs_of(data[2998]["input_ids"], pad) == places_of([video]) and data[1]["media"] == []

    batch = next(iter(tokenmill.Loader(data, batch_size=2, layout="padded", shuffle=False)))
    assert batch["media"][0] == [image, video]
    for options in [
        {"layout": "windows"},
        {"layout": "packed", "overflow": "split"},
        {"layout": "padded", "overflow": "cut"},
    ]:
        with pytest.raises(ValueError, match="must stay whole"):
            tokenmill.Loader(data, length=64, **options)
    with pytest.raises(ValueError, match=r'overflow="drop" leaves them out\.$'):
        len(tokenmill.Loader(data, length=16))


def test_the_processor_s_settings_travel_with_the_tokenizer(models, tmp_path):
    tokenizer = tokenmill.Tokenizer.load(models["qwen2_5_vl-nested"])
    expected = Encoder(tokenizer).encode(TALK)
    tokenizer.add_tokens(["<new>"])
    data = tokenmill.build([TALK], tokenizer, tmp_path / "out", kind="chat")
    for copy in [pickle.loads(pickle.dumps(tokenizer)), data.path / "tokenizer"]:
        assert Encoder(copy).encode(TALK) == expected


def test_a_changed_file_is_never_missed(qwen, tmp_path):
    source = write(tmp_path / "in.jsonl", lines([{"query": "?", "response": "!", "image": "a.png"}]))
    for width, tokens in [(56, 4), (112, 8)]:
        write_image(tmp_path / "a.png", width, 56)
        data = tokenmill.build(source, qwen, tmp_path / "out", kind="chat", media_dir=tmp_path)
        assert data[0]["media"][0]["tokens"] == tokens


def test_a_file_that_was_cut_away_is_looked_at_again(qwen, tmp_path):
    source = write(
        tmp_path / "in.jsonl", lines([{"messages": chat("a", "b", "<image>", "c"), "image": "a.png"}])
    )
    for width, count in [(2800, 0), (56, 1)]:
        write_image(tmp_path / "a.png", width, 56)
        options = {"media_dir": tmp_path, "max_length": 100, "too_long": "turns"}
        assert (
            len(tokenmill.build(source, qwen, tmp_path / "out", kind="chat", **options)[0]["media"]) == count
        )


@pytest.mark.parametrize("with_media", [True, False])
def test_rows_with_media_stay_whole_in_both_splits(qwen, tmp_path, with_media):
    record = TALK if with_media else {"messages": chat("a", "b")}
    file = write(tmp_path / "in.jsonl", lines([record] * 4))
    tokenmill.build(
        file, qwen, tmp_path / "out", kind="chat", validation_share=0.5, validation_draw="ms-swift"
    )
    for split in ("train", "validation"):
        options = {"data": tmp_path / "out" / split, "length": 4096, "layout": "padded", "overflow": "cut"}
        if with_media:
            with pytest.raises(ValueError, match="must stay whole"):
                tokenmill.Loader(**options)
        else:
            assert len(tokenmill.Loader(**options)) == 1


def test_rows_with_media_do_not_reach_trl_unasked(qwen, tmp_path):
    with pytest.raises(ValueError, match="would train without media"):
        tokenmill.build([TALK], qwen, tmp_path / "out", kind="chat").to_datasets()


@BOTH
@pytest.mark.parametrize("how", ["cut", "cut-left", "turns"])
def test_no_limit_cuts_a_run(qwen, template, how):
    tokenizer = tokenmill.Tokenizer.load(qwen)
    pad, start, end = tokenizer.convert_tokens_to_ids(["<|image_pad|>", "<|vision_start|>", "<|vision_end|>"])
    whole = Encoder(tokenizer, template).encode(TALK)
    counts = set()
    for length in range(1, len(whole["input_ids"])):
        try:
            row = Encoder(tokenizer, template, max_length=length, too_long=how).encode(TALK)
        except tokenmill.DataError as error:
            assert "gives no row" in str(error)
            continue
        ids, sizes = row["input_ids"], [size for _, size in places_of(row["media"])]
        assert len(ids) <= length and ids.count(pad) == sum(sizes) and set(sizes) <= {8, 44, 4}
        assert all(ids[at : at + size] == [pad] * size for at, size in places_of(row["media"]))
        assert template or ids.count(start) == ids.count(end) == len(sizes)
        counts.add(len(sizes))
    assert counts == {3} if template and how != "turns" else counts >= {1, 2}


@BOTH
def test_rows_for_answers_and_pairs_have_their_own_media(qwen, template):
    rows = Encoder(qwen, template, row_per_answer=True).encode_rows(TALK)
    assert [len(row["media"]) for row in rows] == [1, 2, 3]
    pair = {"query": "<image>?", "chosen": "a", "rejected": "a", "images": SMALL, "rejected_images": TINY}
    row = Encoder(qwen, template, pairs=True).encode(pair)
    assert (row["chosen_media"][0]["path"], row["rejected_media"][0]["path"]) == (SMALL, TINY)


@BOTH
def test_a_faulty_medium_costs_only_its_record(qwen, media, tmp_path, template):
    os.mkfifo(tmp_path / "pipe.png")
    junk = str(write(tmp_path / "junk", "not a picture"))
    short = str(write(tmp_path / "short.png", (media / SMALL).read_bytes()[:20]))
    faults = [
        ("media_missing", {"images": "gone.png"}),
        ("media_missing", {"images": str(tmp_path / "pipe.png")}),
        ("media_missing", {"images": f"{SMALL}\0.jpg"}),
        ("media_missing", {"videos": [[SMALL, "gone.png"]]}),
        ("media_url", {"images": "none://a.png"}),
        ("media_unreadable", {"images": junk}),
        ("media_unreadable", {"images": short}),
        ("media_unreadable", {"images": "data:image/png;base64,???"}),
        ("media_unreadable", {"videos": junk}),
        ("media_unreadable", {"videos": "audio-16000-16000.wav"}),
        ("media_size", {"images": str(make_file(media, "image-3-601.png"))}),
        ("wrong_type", {"images": [7]}),
        ("wrong_type", {"videos": [[]]}),
        ("media", {"audios": "audio-16000-16000.wav"}),
        ("media_mismatch", {"images": SMALL, "messages": chat("<image><|image_pad|>", "a")}),
        ("media_mismatch", {"messages": chat([{"type": "image"}], "a")}),
    ]
    records = [asking(SMALL), *({"messages": chat("q", "a"), **fields} for _, fields in faults)]
    source = write(tmp_path / "in.jsonl", lines(records))
    options = {"kind": "chat", "chat_template": template}
    with pytest.raises(
        tokenmill.DataError, match=r'in.jsonl:2: the image "gone.png" is no file\n.*media_dir'
    ):
        tokenmill.build(source, qwen, **options)
    data = tokenmill.build(source, qwen, bad_records="skip", max_bad_share=1, **options)
    assert len(data) == 1 and [entry["reason"] for entry in dropped_of(data)] == [
        reason for reason, _ in faults
    ]


def test_a_header_cannot_ask_for_any_amount_of_memory(qwen):
    with pytest.raises(tokenmill.DataError, match="more than 16,777,216 tokens"):
        Encoder(qwen, media_settings={"min_pixels": 10**12, "max_pixels": 10**12}).encode(asking(SMALL))


@pytest.mark.parametrize("ending", ["tif", "webp", "avif"])
def test_an_image_is_turned_once(qwen, media, ending):
    path = make_file(media, f"image-280-56-6.{ending}")
    assert Encoder(qwen).encode(asking(path.name))["media"][0]["grid"] == [1, 20, 4]


def test_a_sound_that_libsndfile_lacks_is_counted(models, media):
    with av.open(media / "audio-1.m4a", "w") as container:
        stream = container.add_stream("alac", 16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(numpy.zeros((1, 32000), "i2"), "s16p", "mono")
        frame.sample_rate = 16000
        container.mux([*stream.encode(frame), *stream.encode()])
    assert Encoder(models["qwen2_audio"]).encode(asking("audio-1.m4a"))["media"][0]["tokens"] == 50


def test_a_sound_whose_header_has_no_length_is_counted(models, media):
    content = bytearray(make_file(media, "audio-32000-16000.flac").read_bytes())
    content[22:26] = bytes(4)  # As an encoder leaves it when it writes to a pipe.
    write(media / "audio-piped.flac", bytes(content))
    assert Encoder(models["qwen2_audio"]).encode(asking("audio-piped.flac"))["media"][0]["tokens"] == 50


@pytest.mark.parametrize(
    ("ending", "mode", "options"),
    [
        ("jpg", "CMYK", {}),
        ("gif", "RGB", {"save_all": True, "append_images": [Image.new("RGB", (280, 56), "red")]}),
        ("png", "RGB", {"exif": b"damaged EXIF"}),
    ],
)
def test_odd_images_have_their_size(qwen, tmp_path, ending, mode, options):
    Image.new(mode, (280, 56)).save(tmp_path / f"image-odd.{ending}", **options)
    row = Encoder(qwen, media_dir=tmp_path).encode(asking(f"image-odd.{ending}"))
    assert row["media"][0]["grid"] == [1, 4, 20]


@pytest.mark.parametrize("ending", ["jpg", "png"])
def test_a_header_may_end_anywhere(qwen, tmp_path, ending):
    """The first 64 KiB of a file are read apart from the rest."""
    encoder, exif = Encoder(qwen, media_dir=tmp_path), Image.Exif()
    exif[0x0112] = 6
    noise = numpy.random.default_rng(0).bytes(200_000)
    for size in [*range(64_800, 65_600, 7), len(noise)]:
        Image.new("L", (280, 56)).save(tmp_path / f"image-long.{ending}", exif=exif, icc_profile=noise[:size])
        assert encoder.encode(asking(f"image-long.{ending}"))["media"][0]["grid"] == [1, 20, 4]


def test_a_path_may_look_like_base64(qwen, tmp_path):
    name = "blobs/sha256/images/all/" + hashlib.sha256().hexdigest()
    encoder, record = Encoder(qwen, media_dir=tmp_path), {"query": "?", "response": "!", "image": name}
    with pytest.raises(tokenmill.DataError, match=f'"{name}", which is no file'):
        encoder.encode(record)
    (tmp_path / name).parent.mkdir(parents=True)
    write(tmp_path / name, b"")
    with pytest.raises(tokenmill.DataError, match="it is empty"):
        encoder.encode(record)
    Image.new("L", (56, 56)).save(tmp_path / name, "PNG")
    assert encoder.encode(record)["media"][0]["path"] == name


def test_a_family_may_be_named_and_a_template_may_take_only_text(qwen, tmp_path):
    plain = save_tokenizer(tmp_path, PARTS_CHATML, VISION)
    with pytest.raises(tokenmill.DataError, match="Name its family with media"):
        Encoder(plain).encode(TALK)
    assert Encoder(plain, media="qwen2_vl").encode(TALK) == Encoder(qwen).encode(with_parts(TALK))
    row = Encoder(qwen, CHATML, split_special_tokens=True).encode(
        {**asking(SMALL), "system": "<|image_pad|>"}
    )
    assert "See " + "<|image_pad|>" * 8 + " What" in tokenmill.Tokenizer.load(qwen).decode(row["input_ids"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"media": "qwen"}, "unknown media family"),
        ({"media": "qwen2_vl", "template": "qwen2_vl"}, "its own family"),
        ({"media_settings": {"max_pixel": 5}}, 'no media setting "max_pixel"'),
        ({"media_settings": {"fps": 0}}, "number above 0"),
        ({"media_dir": "nowhere"}, "is no folder"),
        ({"media_hook": "nameless"}, "FILE.py:FUNCTION"),
    ],
)
def test_wrong_options_are_refused(qwen, options, words):
    with pytest.raises(ValueError, match=words):
        Encoder(qwen, **options)


@pytest.mark.parametrize(
    "more", [{"chat_template_kwargs": {"max_pixels": 9000}}, {"messages": chat("q", "<bbox>")}]
)
def test_what_else_ms_swift_would_read_is_refused(qwen, more):
    with pytest.raises(tokenmill.DataError, match="is not supported"):
        Encoder(qwen, "qwen2_vl").encode(asking(SMALL) | more)


def test_a_family_with_its_own_code_is_refused_by_name(tmp_path):
    encoder = Encoder(save_tokenizer(tmp_path, CHATML), "emu3_chat")
    assert encoder.encode(chat("Hi", "Hello"))["input_ids"]
    with pytest.raises(tokenmill.DataError, match=r'own code .* "emu3_chat"\n.*media_hook'):
        encoder.encode(asking(SMALL))


def test_only_media_need_transformers_for_a_model_without_a_rule(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    folder = save_tokenizer(tmp_path, CHATML)
    write(folder / "preprocessor_config.json", '{"processor_class": "Llama4Processor"}')
    encoder = Encoder(folder)
    assert encoder.encode(chat("Hi", "Hello"))["input_ids"]
    with pytest.raises(tokenmill.Error, match=r"processor in transformers.*\n.*Install transformers"):
        encoder.encode(asking(SMALL))


def test_the_example_hook(cli, repository, media, tmp_path):
    markers = ["<|im_start|>", "<|im_end|>", "<unk>", "<image>", "</image>", "<slice>", "</slice>"]
    folder = save_tokenizer(tmp_path / "model", None, markers)
    make_file(media, "image-900-400.png")
    source = write(tmp_path / "in.jsonl", lines([asking(SMALL, "image-900-400.png"), asking(CLIP)]))
    hook = ["--chat-template", "minicpmv2_6", "--media-hook", repository / "examples/media_hook.py:sliced"]
    flags = [
        "--as",
        "chat",
        "-t",
        folder,
        "-o",
        tmp_path / "out",
        "--bad-records",
        "skip",
        "--max-bad-share",
        1,
    ]
    cli("build", source, *flags, *hook)
    data, tokenizer, run = tokenmill.open(tmp_path / "out"), tokenmill.Tokenizer.load(folder), "<unk>" * 64
    first = f"<image_id>0</image_id><image>{run}</image>\n"
    second = f"<image_id>1</image_id><image>{run}</image>" + f"<slice>{run}</slice>" * 3 + "\n"
    assert f"user\nSee {first}See {second} What is it?<|im_end|>" in tokenizer.decode(data[0]["input_ids"])
    assert [item["grid"] for item in data[0]["media"]] == [[1, 1], [1, 3]]
    assert trained(tokenizer, data[0]) == ["A grey thing.<|im_end|>\n"]
    assert "only images" in dropped_of(data)[0]["cause"]


def test_a_hook_replaces_the_placeholder_of_the_model_s_own_template(qwen):
    asked = []
    row = Encoder(qwen, media_hook=lambda media: asked.append(media) or [7, 8, 9]).encode(
        asking(SMALL, [TINY] * 2)
    )
    assert [row["input_ids"][at : at + size] for at, size in places_of(row["media"])] == [[7, 8, 9]] * 2
    assert (asked[0].file.name, asked[1].type, len(asked[1].file)) == (SMALL, "video", 2)
    for result in [[-100], [10**9], None, b"ab", [[7]], {"ids": [7]}, {"tokens": [7], "grid": [[1]]}]:
        with pytest.raises(tokenmill.Error, match="the media hook"):
            Encoder(qwen, media_hook=lambda _, result=result: result).encode(asking(SMALL))
    with pytest.raises(ZeroDivisionError):
        tokenmill.build([asking(SMALL)], qwen, kind="chat", media_hook=lambda _: 1 / 0, bad_records="skip")


@pytest.mark.parametrize(("name", "folder"), [("hooks/mine.py:expand", "."), ("mine:expand", "hooks")])
def test_a_hook_imports_its_neighbours(cli, qwen, tmp_path, name, folder):
    (tmp_path / "hooks").mkdir()
    write(tmp_path / "hooks/my_counts.py", "IDS = [7, 8, 9]")
    write(tmp_path / "hooks/mine.py", "import my_counts\ndef expand(media): return my_counts.IDS")
    assert ", 7, 8, 9, " in cli("snapshot", "-t", qwen, "--media-hook", name, cwd=tmp_path / folder).stdout


def test_a_hook_keeps_what_belongs_to_its_thread(qwen, tmp_path):
    own, threads = threading.local(), []

    def hook(_):
        if not hasattr(own, "processor"):
            own.processor = threads.append(threading.get_ident())
        return [7]

    source = write(tmp_path / "in.jsonl", lines([asking(SMALL)] * 50))
    assert len(tokenmill.build(source, qwen, kind="chat", media_hook=hook, threads=2)) == 50
    assert len(threads) == len(set(threads))


def test_a_restart_keeps_no_row_of_another_closure(qwen, tmp_path, monkeypatch):
    def hook_for(ids, stops):
        return lambda media: 1 / 0 if stops and media.file.name == TINY else ids

    monkeypatch.setenv("TOKENMILL_CHECKPOINT_SECONDS", "0")
    sources = [write(tmp_path / f"{name}.jsonl", lines([asking(name)])) for name in (SMALL, TINY)]
    with pytest.raises(ZeroDivisionError):
        tokenmill.build(sources, qwen, tmp_path / "out", kind="chat", media_hook=hook_for([7], True))
    data = tokenmill.build(sources, qwen, tmp_path / "out", kind="chat", media_hook=hook_for([7, 7], False))
    assert [row["media"][0]["tokens"] for row in data] == [2, 2]


def test_what_is_missing_to_read_media_is_named(native_command, qwen, tmp_path):
    arguments = ["snapshot", write(tmp_path / "in.jsonl", lines([asking(SMALL)])), "-t", qwen]
    without_pillow = (
        "import sys; sys.modules['PIL'] = None; from tokenmill.__main__ import main; exit(main())"
    )
    for command, words in [
        ([native_command], "without Python"),
        ([sys.executable, "-c", without_pillow], "install pillow"),
    ]:
        done = subprocess.run([*command, *arguments], capture_output=True, text=True)
        assert done.returncode == 1 and words in done.stderr


def test_a_transformers_tokenizer_brings_its_models_processor(tmp_path):
    from transformers import AutoTokenizer

    folder = save_model(tmp_path / "model", "qwen2_vl")
    write_image(tmp_path / "a.png", 2000, 1500)
    records = [{"query": "<image>What is it?", "response": "Grey.", "images": [str(tmp_path / "a.png")]}]
    given = AutoTokenizer.from_pretrained(folder)
    by_name, by_object = (tokenmill.build(records, each, kind="chat")[0] for each in (folder, given))
    assert by_object["input_ids"].tolist() == by_name["input_ids"].tolist()
    assert by_object["media"] == by_name["media"] != []
    given.chat_template = "Mine. " + json.loads((folder / "chat_template.json").read_bytes())["chat_template"]
    assert tokenmill.build(records, given, kind="chat").decode(0).startswith("Mine. ")
