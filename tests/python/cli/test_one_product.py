"""All commands and their Python functions share names, defaults, summaries, JSON keys and exit codes."""

import inspect
import json
import re
from collections import defaultdict
from typing import NamedTuple

import pytest

import tokenmill
from building import TOKENIZER, jsonl, write
from public_surface import commands, flags_of_kinds, help_of

WRITES = {"--output", "--threads", "--memory", "--json"}
CURATES = WRITES | {"--dry-run", "--sample", "--shard"}
OF_A_DATASET = {"output", "rows", "tokens", "records", "reused"}


class Case(NamedTuple):
    """`arguments` start with the input. `lines` are the labels that its summary has, in that order."""

    arguments: str
    flags: set
    keys: set
    lines: str


CASES = {
    "build": Case("a.jsonl -t tok", WRITES | {"--shard"}, OF_A_DATASET, "wrote read kept next"),
    "select": Case("data --rows 1:", WRITES, OF_A_DATASET, "wrote read kept dropped listed next"),
    "dedup": Case("data", CURATES, OF_A_DATASET, "wrote read kept dropped listed next"),
    "filter": Case("data --rules fineweb", CURATES, OF_A_DATASET, "wrote read kept dropped listed next"),
    "decontaminate": Case(
        "data --against b.jsonl", CURATES, OF_A_DATASET, "wrote read kept dropped listed next"
    ),
    "merge": Case("data data", WRITES, OF_A_DATASET, "wrote read kept next"),
    "pair": Case("data data", WRITES, OF_A_DATASET - {"records"}, "wrote read kept next"),
    "export": Case("data --to llmc", WRITES - {"--memory"}, {"output", "rows", "tokens"}, "wrote next"),
    "train-tokenizer": Case(
        "a.jsonl --vocab-size 280", WRITES, {"output", "records"}, "wrote read kept next"
    ),
    "count": Case("a.jsonl -t tok", WRITES - {"--output"}, {"rows", "tokens", "records"}, "read kept"),
    "search": Case("data mill", {"--threads", "--json"}, {"row", "origin"}, "found"),
}
# Python's name, where it is not the flag's. None for what only the command has.
KEYWORDS = {
    "--as": "kind",
    "--special-token": "special_tokens",
    "--template-variable": "template_variables",
    "--media-setting": "media_settings",
    **dict.fromkeys(["--json", "--revision", "--pattern"]),
}


def flags_of(command):
    """From the long name to the label and the explanation."""
    flags = help_of(command).flags
    flags = flags + [flag for own in flags_of_kinds().values() for flag in own if command == "build"]
    return {re.search(r"--[\w-]+", flag[0])[0]: flag for flag in flags if flag[0].startswith("-")}


def keyword_of(flag):
    return KEYWORDS.get(flag, flag.removeprefix("--").removeprefix("no-").replace("-", "_"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sample_texts):
    folder = tmp_path_factory.mktemp("product")
    (folder / "tok").symlink_to(TOKENIZER)
    write(folder / "a.jsonl", jsonl([*sample_texts, sample_texts[0], "no sentence"]))
    write(folder / "b.jsonl", jsonl(sample_texts[1:2]))
    tokenmill.build(folder / "a.jsonl", TOKENIZER, folder / "data")
    return folder


@pytest.mark.parametrize("name", CASES)
def test_a_command_reports_and_ends_as_the_others_do(name, cli, folder):
    case = CASES[name]
    assert case.flags <= set(flags_of(name))
    first, *rest = case.arguments.split()
    rest += ["-o", name] if "--output" in case.flags else []

    done = cli(name, first, *rest, "--threads", 2, "--json", cwd=folder)
    result = json.loads(done.stdout)
    assert case.keys <= set(result[0] if isinstance(result, list) else result)
    labels = dict.fromkeys(line.partition(" ")[0] for line in done.stderr.splitlines())
    assert [label for label in labels if label in case.lines.split()] == case.lines.split()
    assert not re.search("[\r\x1b]", done.stderr), "the bar is only for a terminal"

    if "reused" in case.keys:
        written = tokenmill.open(folder / result["output"])
        assert (result["rows"], result["tokens"], result["reused"]) == (len(written), written.tokens, False)
        again = cli(name, first, *rest, cwd=folder)
        assert again.stderr.startswith("reused") and not again.stdout
        assert again.stderr.splitlines()[-1].startswith(f"next     tokenmill inspect {name}")

    for arguments, status in ([first, *rest, "--threads", 1025], 2), (["absent", *rest], 1):
        failed = cli(name, *arguments, "--json", cwd=folder, status=status)
        assert failed.stderr.startswith("error: ") and not failed.stdout


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"pair"}))
def test_its_function_has_its_flags_with_their_defaults(name):
    function = getattr(tokenmill, name.replace("-", "_"))
    parameters = inspect.signature(function).parameters
    assert parameters["progress"].default is True
    if name == "count":  # It takes those of `build`.
        parameters = inspect.signature(tokenmill.build).parameters
    chat_options = {keyword_of(label.split()[0]) for label, _ in flags_of_kinds()["chat"]}
    flags = {keyword_of(flag): text for flag, (_, text) in flags_of(name).items() if keyword_of(flag)}
    assert set(flags) - chat_options <= set(parameters)
    assert parameters["threads"].default is None
    for keyword, one in parameters.items():
        stated = re.search(r"\[default: (\w+)\]", flags.get(keyword, ""))
        assert not stated or one.default is None or str(one.default) == stated[1], keyword
        assert name == "count" or one.kind is not one.KEYWORD_ONLY or keyword in {*flags, "progress"}


def test_a_flag_is_spelled_alike_everywhere():
    ours = [command for command in commands() if not command.startswith("megatron")]
    short, explained = defaultdict(set), defaultdict(set)
    for command in ours:
        for flag, (label, text) in flags_of(command).items():
            short[flag].add(label.partition("--")[0])
            explained[flag].add(text)
    assert {flag: names for flag, names in short.items() if names != {""}} == {
        "--output": {"-o, "},
        "--tokenizer": {"-t, "},
    }
    for flag in ("--threads", "--memory", "--json", "--shard", "--validation-share", "--dry-run"):
        assert len(explained[flag]) == 1, flag
    assert all("[default: 0" in text for text in explained["--seed"])


@pytest.mark.parametrize(
    "function",
    [tokenmill.Loader, tokenmill.Sequences, tokenmill.Dataset.shuffle, tokenmill.Dataset.train_test_split],
)
def test_a_seed_is_0_by_default(function):
    assert inspect.signature(function).parameters["seed"].default == 0


@pytest.mark.parametrize("shard", ["1/2", (1, 2)], ids=str)
def test_an_operation_takes_a_shard_as_a_build_does(shard, folder, tmp_path):
    result = tokenmill.filter(folder / "data", tmp_path / "1", rules="fineweb", shard=shard)
    assert [result.manifest["build"]["shard"][key] for key in ("index", "count")] == [1, 2]
    with pytest.raises(ValueError, match=r"^shard"):
        tokenmill.dedup(folder / "data", tmp_path / "2", shard=(2, 2))


def test_a_summary_does_not_pass_the_builds_counts_off_as_those_of_fewer_rows(cli, tmp_path):
    write(tmp_path / "a.jsonl", jsonl(f"{n} " * 20 for n in range(40)))
    built = cli("build", "a.jsonl", "-t", TOKENIZER, "--max-length", 8, "-o", "all", cwd=tmp_path).stderr
    assert "40 documents cut" in built and "of all rows that were built" not in built

    arguments = ["all", "--rows", "10:", "--validation-share", 0.3, "-o", "some"]
    lines = cli("select", *arguments, cwd=tmp_path).stderr.splitlines()
    sizes = [len(tokenmill.open(tmp_path / "some" / split)) for split in ("train", "validation")]
    assert [line for line in lines if not line.startswith("wrote")] == [
        "read     40 rows",
        "kept     30 rows (75.0%), 240 tokens",
        "dropped  10 rows (25.0%) not_selected",
        "listed   in some/train/dropped.jsonl",
        *(f"holds    {size} rows, {8 * size} tokens" for size in sizes),
        "next     tokenmill inspect some",
    ]
    merged = cli("merge", "some/train", "-o", "merged", cwd=tmp_path).stderr
    assert merged.index("of all rows that were built") < merged.index("40 documents cut")
