"""Inputs, summaries, limits and refusals of train-tokenizer."""

import json
import os
import pty
import random
import shutil
import signal
import subprocess
import sys
from collections import Counter

import pytest
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from transformers import AutoTokenizer

import tokenmill
from bpe_training import assert_same_model, reference_model, reference_tokenizer, summary_of
from small_tokenizers import write_model_folder

SIZE = ("--vocab-size", 400)


def write_texts(file, texts, field="text"):
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join(json.dumps({field: text}) + "\n" for text in texts))
    return file


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_the_folder_serves_transformers_and_build(cli, sample_corpus, sample_texts, out, tmp_path):
    special = ["--special-token", "<pad>", "--special-token", "<|endoftext|>"]
    done = cli("train-tokenizer", sample_corpus, "-o", out, *SIZE, *special, "--json")
    assert json.loads(done.stdout) == summary_of(out) | {"output": str(out)}
    assert "bytes per token on held-out text" in done.stderr
    theirs = AutoTokenizer.from_pretrained(out)
    assert (theirs.pad_token_id, theirs.eos_token_id, len(theirs)) == (0, 1, 400)
    rows = tokenmill.build(sample_corpus, out, tmp_path / "rows")
    assert [row["input_ids"].tolist() for row in rows] == [[*theirs.encode(text), 1] for text in sample_texts]
    assert theirs.decode(theirs.encode(" né 中\n")) == " né 中\n"


@pytest.mark.parametrize("kind", ["dataset", "pipe", "field", "table"])
def test_it_reads_what_build_reads(kind, cli, build, sample_corpus, sample_texts, out, tmp_path):
    if kind == "dataset":
        tokenmill.train_tokenizer(build(sample_corpus), out, 400)
    elif kind == "pipe":
        cli("train-tokenizer", "-", "-o", out, *SIZE, input=sample_corpus.read_text())
    elif kind == "field":
        corpus = write_texts(tmp_path / "a.jsonl", sample_texts, "x")
        cli("train-tokenizer", corpus, "-o", out, *SIZE, "--field", "x")
    else:
        import pyarrow

        tokenmill.train_tokenizer(pyarrow.table({"text": sample_texts}), out, 400)
    assert_same_model(out, reference_model(sample_texts, 400))


def test_a_datasets_own_special_tokens_are_not_learned(sample_texts, sample_tokenizer, out, tmp_path):
    texts = [f"<|endoftext|>{text}<|endoftext|>" for text in sample_texts]
    rows = tokenmill.build(iter(texts), sample_tokenizer, tmp_path / "rows")
    tokenmill.train_tokenizer(rows, out, 400)
    assert_same_model(out, reference_model(sample_texts, 400))
    with pytest.raises(ValueError, match="as rendered text"):
        tokenmill.train_tokenizer(rows, out, 400, kind="chat")


def test_a_view_gives_only_its_rows(sample_texts, sample_tokenizer, out, tmp_path):
    rows = tokenmill.build(iter(["zq " * 500, *sample_texts]), sample_tokenizer, tmp_path / "rows")
    tokenmill.train_tokenizer(rows.select(range(1, len(rows))), out, 400)
    assert_same_model(out, reference_model(sample_texts, 400))


def test_chats_of_any_layout_give_what_they_say(cli, sample_texts, out, tmp_path):
    first, second, third, *rest = (text.strip() for text in sample_texts)
    tool = {"name": "weather", "description": "Tells the weather"}
    call = {"type": "function", "function": {"name": "weather", "arguments": {"city": "Zürich"}}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": first}, {"type": "image", "image": "a.png"}]},
        {"role": "assistant", "reasoning_content": "Ask for it", "tool_calls": [call]},
        {"role": "tool", "content": "sunny"},
        {"role": "assistant", "content": "It is sunny"},
    ]
    records = [
        {"messages": messages, "tools": [{"type": "function", "function": tool}], "source": 1},
        {"prompt": second, "chosen": third, "rejected": "no no no"},
        {"segments": [{"text": "a segment", "label": True}]},
        *({"ask": "Go on", "output": text} for text in rest),
    ]
    (corpus := tmp_path / "a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    said = [first, json.dumps(records[0]["tools"][0]), "Ask for it", "weather", '{"city": "Zürich"}', "sunny"]
    said += ["It is sunny", second, third, "no no no", "a segment", *rest, *["Go on"] * len(rest)]
    done = cli("train-tokenizer", corpus, "--as", "chat", "--rename", "ask=query", "-o", out, *SIZE)
    assert_same_model(out, reference_model(said, 400))
    assert summary_of(out)["records"]["text_bytes"] == len("".join(said).encode())
    assert 'the field "source"' in done.stderr
    with pytest.raises(tokenmill.DataError, match="<list_iterator>:1"):
        tokenmill.train_tokenizer(iter([{"messages": [{"content": "x"}]}]), out, 400, kind="chat")


@pytest.mark.parametrize("given", ["flag", "split", "built split"])
def test_held_out_text_is_scored_beside_the_base(given, cli, sample_texts, sample_tokenizer, out, tmp_path):
    train = write_texts(tmp_path / "in/train.jsonl", sample_texts[:-3])
    rest = write_texts(tmp_path / "in/validation.jsonl", sample_texts[-3:])
    tokenmill.build(train.parent, sample_tokenizer, tmp_path / "built")
    inputs = {
        "flag": [train, "--held-out", rest],
        "split": [train.parent],
        "built split": [tmp_path / "built"],
    }
    done = cli("train-tokenizer", *inputs[given], "-o", out, *SIZE, "--like", sample_tokenizer)
    assert_same_model(out, reference_model(sample_texts[:-3], 400, ["<|endoftext|>"]))
    size = len("".join(sample_texts[-3:]).encode())
    new, old = (
        size / sum(map(len, AutoTokenizer.from_pretrained(folder)(sample_texts[-3:]).input_ids))
        for folder in (out, sample_tokenizer)
    )
    assert f"{new:.3f} bytes per token on held-out text; the base has {old:.3f}" in done.stderr
    held_out = rest if given == "flag" else None
    tokenmill.train_tokenizer(inputs[given][0], out, 400, like=sample_tokenizer, held_out=held_out)
    assert summary_of(out)["held_out"]["bytes_per_token"] == new


def test_only_splits_named_for_evaluation_are_held_out(sample_texts, out, tmp_path):
    splits = {"devanagari": sample_texts[:3], "values": sample_texts[3:], "test_sft": ["held out"]}
    (tmp_path / "in").mkdir()
    for name, texts in splits.items():
        write_texts(tmp_path / f"in/data/{name}-00000-of-00001.jsonl", texts)
    (tmp_path / "in/LICENSE").write_text("not data")
    tokenmill.train_tokenizer(tmp_path / "in", out, 400)
    assert_same_model(out, reference_model(sample_texts, 400))
    assert summary_of(out)["held_out"]["bytes"] == len("held out")
    assert summary_of(out)["passed_over"] == [str(tmp_path / "in/LICENSE")]


def test_a_sample_is_whole_documents_where_tokens_span_words(out, tmp_path):
    Tokenizer(models.BPE()).save(str(base := tmp_path / "tokenizer.json"))
    rng = random.Random(0)
    texts = ["".join(rng.choices("abcdefgh  ", k=40_000 + number)) for number in range(3)]
    tokenmill.train_tokenizer(iter(texts), out, 60, like=base, split_at_spaces=False)
    score = summary_of(out)["held_out"]
    held = texts.pop(score["bytes"] - 40_000)
    twin = reference_tokenizer(texts, 60, base=json.loads(base.read_text()))
    assert score["tokens"] == len(twin.encode(held))


@pytest.mark.parametrize(("letters", "is_scored"), [("ACGT", False), ("ACGT,", True)])
def test_a_part_of_a_word_is_no_held_out_text(letters, is_scored, out):
    tokenmill.train_tokenizer(iter(["".join(random.Random(0).choices(letters, k=200_000))]), out, 300)
    assert (summary_of(out)["held_out"] is not None) == is_scored


def test_a_sample_is_scored_by_a_training_that_lacks_it(out):
    rng = random.Random(0)
    texts = ["".join(rng.choices("abcdefgh  ", k=900 + number)) for number in range(10)]
    tokenmill.train_tokenizer(iter([*texts, *texts]), out, 700)
    score = summary_of(out)["held_out"]
    held = texts.pop(score["bytes"] - 900)
    assert score["is_sample"] and score["tokens"] == len(reference_tokenizer(texts, 700).encode(held))


def test_bad_records_stop_it_or_are_listed(cli, sample_texts, out, tmp_path):
    corpus = write_texts(tmp_path / "a.jsonl", [*sample_texts[:2], 7, "", *sample_texts[2:]])
    assert "a.jsonl:3" in cli("train-tokenizer", corpus, "-o", out, *SIZE, status=1).stderr
    assert os.listdir(tmp_path) == ["a.jsonl"]
    cli("train-tokenizer", corpus, "-o", out, *SIZE, "--bad-records", "skip")
    assert [json.loads(line)["line"] for line in (out / "dropped.jsonl").read_text().splitlines()] == [3, 4]
    assert_same_model(out, reference_model(sample_texts, 400))


def test_too_little_text_gives_the_size_reached_and_keeps_the_old_result(sample_texts, out):
    reached = len(reference_model(sample_texts, 10**5)["vocab"])
    tokenmill.train_tokenizer(iter(sample_texts), out, reached)
    with pytest.raises(tokenmill.DataError, match=f"no pair is left to merge at {reached:,}\n"):
        tokenmill.train_tokenizer(iter(sample_texts), out, reached + 1)
    assert len(tokenmill.Tokenizer.load(out)) == reached


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"vocab_size": 256, "special_tokens": "<s>"}, "at least 257"),
        ({"vocab_size": 2**22}, "at most 2,097,152"),
        ({"vocab_size": -1}, "vocab_size must be"),
        ({"special_tokens": [""]}, "not empty"),
        ({"special_tokens": "é"}, "stands for a byte"),
        ({"like": True, "extend": True}, "exclude each other"),
        ({"extend": True}, "the size of the whole result"),
        ({"kind": "prompt"}, "reads text or chats"),
        ({"rename": {"a": "query"}}, "need"),
        ({"memory": "10M"}, "needs at least"),
        ({"output": "s3://bucket/x"}, "is a URL"),
        ({"output": ""}, "is empty"),
    ],
    ids=str,
)
def test_bad_options_are_refused(options, words, sample_corpus, sample_tokenizer, out):
    options = {name: sample_tokenizer if value is True else value for name, value in options.items()}
    with pytest.raises(ValueError, match=words):
        tokenmill.train_tokenizer(sample_corpus, **{"output": out, "vocab_size": 300} | options)
    assert not out.exists()


@pytest.mark.parametrize("flag", ["--like", "--extend"])
@pytest.mark.parametrize("kind", ["WordPiece", "Unigram", "SuperBPE", "end_of_word_suffix"])
def test_other_kinds_are_refused_by_name(kind, flag, cli, sample_corpus, sample_texts, out, tmp_path):
    if family := {"WordPiece": "bert", "Unigram": "t5"}.get(kind):
        write_model_folder(family, sample_texts, tmp_path)
    else:
        suffix = {} if kind == "SuperBPE" else {kind: "</w>"}
        base = Tokenizer(models.BPE({"a": 0, "Ġ": 1, "aĠ": 2}, [] if suffix else [("a", "Ġ")], **suffix))
        digits = pre_tokenizers.Split(Regex(r"\p{N}{1,3}| +(?!\S)"), "isolated")
        base.pre_tokenizer = pre_tokenizers.Sequence(
            [digits, pre_tokenizers.ByteLevel(False, use_regex=False)]
        )
        base.save(str(tmp_path / "tokenizer.json"))
    done = cli("train-tokenizer", sample_corpus, "-o", out, "--vocab-size", 600, flag, tmp_path, status=1)
    assert f" {kind}, which tokenmill cannot train" in done.stderr


@pytest.mark.parametrize("holds", ["a model", "a dataset", "weights", "the base"])
def test_nothing_but_an_earlier_result_is_replaced(holds, sample_corpus, sample_tokenizer, out):
    if holds == "a model":
        shutil.copytree(sample_tokenizer, out)
    elif holds == "a dataset":
        tokenmill.build(sample_corpus, sample_tokenizer, out)
    else:
        tokenmill.train_tokenizer(sample_corpus, out, 300)
    if holds == "weights":
        (out / "model.safetensors").write_text("precious")
    before = {file: file.read_bytes() for file in out.rglob("*.*")}
    with pytest.raises(tokenmill.DatasetError):
        # The input is bad too, but the output is looked at first.
        tokenmill.train_tokenizer(iter([{}]), out, 400, extend=out if holds == "the base" else None)
    assert {file: file.read_bytes() for file in out.rglob("*.*")} == before


def test_a_build_does_not_replace_a_trained_tokenizer(sample_corpus, out):
    tokenmill.train_tokenizer(sample_corpus, out, 300, special_tokens="</s>")
    with pytest.raises(tokenmill.DatasetError, match="holds a trained tokenizer"):
        tokenmill.build(sample_corpus, out, out)
    with pytest.raises(tokenmill.DatasetError, match="describes a trained tokenizer"):
        tokenmill.open(out)


@pytest.fixture(scope="module")
def many_words(tmp_path_factory):
    """A corpus with 900,000 words that come once, and its words that come more often."""
    rng = random.Random(0)
    letters = bytes(97 + byte % 26 for byte in range(256))
    words = [" " + rng.randbytes(rng.choice([9, 20])).translate(letters).decode() for _ in range(903_000)]
    repeated = words[:3000] + rng.choices(words[:3000], k=20_000) + words[:3000]
    words = words[3000:] + repeated
    rng.shuffle(words)
    texts = ["".join(words[at : at + 100]) for at in range(0, len(words), 100)]
    return write_texts(tmp_path_factory.mktemp("words") / "words.jsonl", texts), repeated


@pytest.mark.unsanitized
def test_rare_words_are_given_up_only_if_allowed(cli, command, repository, many_words, out):
    corpus, repeated = many_words
    arguments = ["train-tokenizer", corpus, "-o", out, "--vocab-size", "2000", "--memory", "80M"]
    assert "--drop-rare-words" in cli(*arguments, status=1).stderr
    expected = reference_model(repeated, 2000)
    for threads in "13":
        stopwatch = [sys.executable, "-S", repository / "bench/stopwatch.py", command]
        report = subprocess.check_output([*stopwatch, *arguments, "--drop-rare-words", "--threads", threads])
        assert float(report.split()[1]) <= 80
        summary = summary_of(out)
        assert (summary["min_word_count"], summary["rare_words"]) == (2, 900_000)
        assert summary["distinct_words"] == 900_000 + len(Counter(repeated))
        assert_same_model(out, expected)


def test_a_terminal_shows_progress_and_ctrl_c_stops_it(command, many_words, tmp_path):
    terminal, inner = pty.openpty()
    arguments = [command, "train-tokenizer", many_words[0], "-o", tmp_path / "out", "--vocab-size", "1000000"]
    with subprocess.Popen(arguments, stderr=inner) as process:
        os.close(inner)
        shown = b""
        while b"of 1,000,000 entries" not in shown:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=20) == -signal.SIGINT
    os.close(terminal)
    assert not (tmp_path / "out").exists()
