"""One dataset has the rows of one version of each input, and tells one date."""

import os
import shutil
import signal
import time

import pytest

import tokenmill
from building import TOKENIZER, jsonl, many_texts, stop_after_a_checkpoint, texts_of, write

TEXTS = many_texts(20_000)


def edit_in_place(path):
    before = path.stat()
    with path.open("r+b") as file:
        content = file.read()
        file.seek(0)
        file.write(content.replace(b"document", b"DOCUMENT"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("shard", [None, (0, 2)])
@pytest.mark.parametrize("change", [edit_in_place, lambda path: path.chmod(0o600)])
def test_an_edit_during_a_build_is_refused_though_the_time_is_put_back(
    build, repository, tmp_path, change, shard
):
    chats = [{"query": text, "response": "a", "image": "a.png"} for text in TEXTS[:1]]
    chats += [{"query": text, "response": "a"} for text in TEXTS]
    source = write(tmp_path / "in.jsonl", "".join(f"{chat}\n".replace("'", '"') for chat in chats))
    write(tmp_path / "a.png", "")

    def hook(*_):
        """It runs while the first chunk is encoded, when the rest is still unread."""
        change(source)
        return [1]

    options = {"kind": "chat", "chat_template": "minicpmv2_6", "media_dir": tmp_path, "media_hook": hook}
    options["end_of_turn"] = build.tokenizer.eos_token
    if change is edit_in_place:
        with pytest.raises(tokenmill.DataError, match="changed while it was being read"):
            build(source, threads=1, shard=shard, **options)
    else:
        assert len(build(source, threads=1, shard=shard, **options)) > len(TEXTS) // 3


@pytest.mark.parametrize("name", ["in.jsonl", "in.csv"])
def test_an_edit_between_two_shards_is_refused_and_a_copy_is_not(build, cli, tmp_path, name):
    source = write(tmp_path / name, jsonl(TEXTS) if name == "in.jsonl" else "\n".join(["text", *TEXTS]))
    build(source, shard=(0, 2), output=tmp_path / "shards/0")
    os.replace(shutil.copy2(source, tmp_path / "copy"), source)
    build(source, shard=(1, 2), output=tmp_path / "shards/1")
    cli("merge", tmp_path / "shards", "-o", build.output)
    assert texts_of(tokenmill.open(build.output)) == TEXTS
    edit_in_place(source)
    build(source, shard=(1, 2), output=tmp_path / "shards/1")
    assert "two versions" in cli("merge", tmp_path / "shards", "--in-place", status=1).stderr


# It is never the same day in both.
ZONES = [{**os.environ, "TZ": zone} for zone in ("WEST+12", "EAST-14")]
TURNS = "{% for m in messages %}<{{ m.role }}>{{ m.content }}{{ eos_token }}{% endfor %}"
DATED = "{% if date_string is not defined %}{% set date_string = strftime_now('%d %b') %}{% endif %}"
DATED += "{{ date_string }}"


def dated_build(tmp_path, count, template=DATED):
    chats = write(tmp_path / "in.jsonl", '{"query": "a", "response": "b"}\n' * count)
    file = write(tmp_path / "template.jinja", template + TURNS)
    time.sleep(0.06)  # The stamp of a file that was just written is not trusted.
    return ["build", chats, "--as", "chat", "--chat-template", file, "-t", TOKENIZER]


@pytest.mark.parametrize("template", [DATED, "{{ strftime_now('%d %Z%%') }}"], ids=["own", "Jinja2"])
def test_shards_of_two_days_tell_one_date(build, cli, tmp_path, template):
    arguments = dated_build(tmp_path, 4, template)
    for index, zone in enumerate(ZONES):
        cli(*arguments, "--shard", f"{index}/2", "-o", tmp_path / f"shards/{index}", env=zone)
    assert "reused" in cli(*arguments, "--shard", "0/2", "-o", tmp_path / "shards/0", env=ZONES[1]).stderr
    cli("merge", tmp_path / "shards", "-o", tmp_path / "merged")
    cli(*arguments, "-o", build.output, env=ZONES[0])
    assert texts_of(tokenmill.open(tmp_path / "merged")) == texts_of(tokenmill.open(build.output))
    assert "reused" not in cli(*arguments, "-o", build.output, env=ZONES[1]).stderr
    for index in range(2):
        shutil.rmtree(tmp_path / f"shards/{index}")
    cli(*arguments, "--shard", "0/2", "-o", tmp_path / "shards/0", env=ZONES[1])
    assert tokenmill.open(tmp_path / "shards/0").decode(0) == tokenmill.open(build.output).decode(0)


@pytest.mark.parametrize("pinned", [[], ["--template-variable", "date_string=1 May"]])
def test_shards_that_cannot_agree_merge_only_if_the_date_is_fixed(cli, tmp_path, pinned):
    outputs = [tmp_path / f"node{index}/shard" for index in range(2)]
    arguments = dated_build(tmp_path, 4)
    for index, zone in enumerate(ZONES):
        cli(*arguments, *pinned, "--shard", f"{index}/2", "-o", outputs[index], env=zone)
    message = cli("merge", *outputs, "-o", tmp_path / "merged", status=0 if pinned else 1).stderr
    assert pinned or "two dates" in message


def test_a_restart_on_another_day_keeps_the_date(cli, command, tmp_path, monkeypatch):
    arguments = [*dated_build(tmp_path, 4), "-o", tmp_path / "out"]
    arguments.insert(2, last := shutil.copy(arguments[1], tmp_path / "last.jsonl"))
    monkeypatch.setenv("TOKENMILL_CHECKPOINT_SECONDS", "0")
    monkeypatch.setenv("TZ", ZONES[0]["TZ"])
    stop_after_a_checkpoint([command, *arguments], last, signal.SIGKILL)
    assert "resumed" in cli(*arguments, env=ZONES[1]).stderr
    dataset = tokenmill.open(tmp_path / "out")
    assert dataset.decode(0) == dataset.decode(len(dataset) - 1)
