"""`tokenmill snapshot`."""

import gzip
import json
import subprocess

import pyarrow
import pyarrow.parquet
import pytest
from transformers import AutoTokenizer

from building import write
from chats import CHATML, chat, save_tokenizer
from media_cases import save_model

FIRST = chat('A "quote" \\ \x7f\t', "é 你好 🙂 .")
LINES = json.dumps({"messages": FIRST}) + "\nnot JSON\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tokenizer(tmp_path_factory.mktemp("model"), CHATML)


def test_the_file_has_the_bytes_that_python_would_write(cli, model, tmp_path):
    reference = AutoTokenizer.from_pretrained(model)
    ids = reference.apply_chat_template(FIRST)["input_ids"]
    expected = json.dumps({"input_ids": ids, "sent": reference.decode(ids)})
    cli("snapshot", "-t", model, write(tmp_path / "in.jsonl", LINES), "-o", tmp_path / "new_input_ids.txt")
    assert (tmp_path / "new_input_ids.txt").read_text() == expected

    pyarrow.parquet.write_table(pyarrow.table({"messages": [FIRST, chat("a", "b")]}), tmp_path / "in.parquet")
    for source in [
        "-",
        write(tmp_path / "in.jsonl.gz", gzip.compress(LINES.encode())),
        tmp_path / "in.parquet",
    ]:
        assert cli("snapshot", "-t", model, source, input=LINES).stdout == expected + "\n"


def test_the_output_may_be_a_pipe_or_in_a_new_folder(cli, model, tmp_path):
    expected = cli("snapshot", "-t", model).stdout
    assert cli("snapshot", "-t", model, "-o", "-", cwd=tmp_path).stdout == expected
    assert cli("snapshot", "-t", model, "-o", "/dev/stdout").stdout + "\n" == expected
    cli("snapshot", "-t", model, "-o", tmp_path / "new/ids.txt")
    assert (tmp_path / "new/ids.txt").read_text() + "\n" == expected
    cli("snapshot", "-t", model, "-o", "same", "--save-sample", "./same", cwd=tmp_path, status=2)


def test_a_snapshot_equals_the_dataset_of_its_record(cli, model, tmp_path):
    source = write(tmp_path / "in.jsonl", json.dumps({"talk": FIRST}))
    cli("snapshot", source, "-t", model, "--field", "talk", "--labels", "-o", tmp_path / "ids.txt")
    cli("build", source, "-t", model, "--field", "talk", "--as", "chat", "-o", tmp_path / "data")
    assert (
        "equal      1 row, in input_ids, labels"
        in cli("diff", tmp_path / "ids.txt", tmp_path / "data").stdout
    )


def test_labels_show_a_change_that_ids_do_not(cli, model, tmp_path):
    for name, train in [("old", "all"), ("new", "everything")]:
        cli("snapshot", "-t", model, "--labels", "--loss-scale", "--train", train, "-o", tmp_path / name)
    shown = cli("diff", tmp_path / "old", tmp_path / "new", "-t", model, status=1).stdout
    assert "input_ids in 0, sent in 0, labels in 1, loss_scale in 1" in shown and "«<|im_start|>user" in shown


@pytest.mark.parametrize(
    ("model_name", "template", "kind", "token", "count"),
    [
        ("qwen2_vl", None, "image", "<|image_pad|>", 20),
        ("qwen2_vl", "qwen2_5_vl", "image", "<|image_pad|>", 20),
        ("qwen2_vl", "qwen2_5", "text", "five tonnes", 1),
        ("qwen2_vl", "emu3_chat", "text", "five tonnes", 1),
        ("llava1_5_hf", "llava1_5_hf", "image", "<image>", 576),
        ("qwen2_audio", None, "audio", "<|AUDIO|>", 25),
        ("qwen2_audio", "qwen2_audio", "audio", "<|AUDIO|>", 1),
    ],
)
def test_the_template_chooses_the_sample(
    cli, native_command, tmp_path, model_name, template, kind, token, count
):
    command = [
        "snapshot",
        "-t",
        save_model(tmp_path, model_name),
        *(["--chat-template", template] if template else []),
    ]
    saving = [native_command, *command, "--save-sample", tmp_path / "sample.jsonl"]
    done = subprocess.run(saving, capture_output=True, text=True, check=True)
    assert done.stderr.split() == ["sample", kind] and json.loads(done.stdout)["sent"].count(token) == count
    # This time the media libraries read the sample's file.
    assert cli(*command, tmp_path / "sample.jsonl").stdout == done.stdout


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        ("", [], "it has no records"),
        ('\n{"messages": 5}\n' + LINES, [], "in.jsonl:2: "),
        (LINES, ["--max-length", 3], "in.jsonl:1: the record gives no row: too_long"),
    ],
)
def test_without_a_row_no_file_is_written(cli, model, tmp_path, content, flags, words):
    source = write(tmp_path / "in.jsonl", content)
    assert words in cli("snapshot", "-t", model, source, "-o", tmp_path / "out", *flags, status=1).stderr
    assert not (tmp_path / "out").exists()
    assert "replace the input" in cli("snapshot", "-t", model, source, "-o", source, status=2).stderr
