"""`dedup --lines`, against a Python set of lines."""

import random

import pytest

import tokenmill
from building import TOKENIZER, dropped_of, jsonl, lines_of, texts_of

FOOTER = "Subscribe to our newsletter for more."
PROGRAMS = [
    '"""Tools for mills.\n\nThey are all free to use.\n"""\nimport os, sys, re\nfrom a import b\n\n'
    "# Licensed under the usual terms\ndef f(a, b):\n    return a + b\nif a in b:\n\tpass on it\n"
    "x = f(1, 2)\nprint(x, y, z)\nassert x is not None",
    "/*\nCopyright the mill's authors\n*/\n#include <sys/types.h>\nstatic inline unsigned int\n"
    "main(int c, char **v)\n{\nint x, y, z;\n}",
    "```\nRun this by hand first\nmake all install\n```",
    "SELECT a, b FROM t\nLEFT JOIN u ON c\nWHERE a IS NULL;",
    "pip install numpy pandas",
    "| Name | Age | Town |\n| --- | --- | --- |",
    "Home\nSee also\n}\n* * *",
]


@pytest.fixture
def remove_lines(build, tmp_path):
    def run(texts, **options):
        return tokenmill.dedup(build.file("in.jsonl", jsonl(texts)), tmp_path / "out", lines=True, **options)

    return run


@pytest.mark.parametrize("seed", range(3))
def test_a_line_goes_if_an_earlier_row_has_it(build, remove_lines, tmp_path, seed):
    draw = random.Random(seed)
    pool = [*(f"Line number {i} is here." for i in range(300)), *["", "Short", "版权所有不得转载"] * 20]
    texts = [
        "\n".join([draw.choice(pool[:300]), *draw.choices(pool, k=draw.randrange(6))]) for _ in range(300)
    ]
    seen, expected = set(), {}
    for number, text in enumerate(texts, 1):
        rest = "\n".join(line for line in text.split("\n") if line not in seen)
        if rest.strip():
            expected[number] = rest
        seen |= set(text.split("\n")) - {"", "Short"}

    result = remove_lines(texts)
    assert dict(zip(lines_of(result), texts_of(result), strict=True)) == expected
    assert {entry["line"] for entry in dropped_of(result)} == set(range(1, 301)) - set(expected)
    rebuilt = build.file("expected.jsonl", jsonl(expected.values()), output=tmp_path / "rebuilt")
    assert (result.path / "input_ids.bin").read_bytes() == (rebuilt.path / "input_ids.bin").read_bytes()


@pytest.mark.parametrize("program", PROGRAMS)
def test_code_stays_and_the_footer_goes(remove_lines, program):
    texts = [f"This is page {page}.\n{program}\n{FOOTER}" for page in range(2)]
    assert texts_of(remove_lines(texts)) == [texts[0], f"This is page 1.\n{program}"]


def test_white_space_around_a_line_does_not_count(remove_lines):
    result = remove_lines([FOOTER, f"One\r\n {FOOTER}  \r\nTwo\r\n{FOOTER}"])
    assert texts_of(result) == [FOOTER, "One\r\nTwo"]
    assert result.manifest["history"][-1]["counts"] == {"lines_removed": 2}


def test_against_has_lines_too(build, remove_lines, tmp_path):
    old = build.file("old.jsonl", jsonl([f"Old\n{FOOTER}"]), output=tmp_path / "old")
    assert texts_of(remove_lines([f"{FOOTER}\nNew"], against=old)) == ["New"]


def test_more_keys_than_memory_holds_are_merged_from_disk(remove_lines):
    # 2 ** 19 keys are sorted at a time.
    rows = [[f"A b {row * 1000 + i}" for i in range(1000)] for row in range(530)]
    repeated = [row[i] for i, row in enumerate(rows)]
    result = remove_lines(map("\n".join, [*rows, [*repeated, "A new line"]]))
    assert result.decode(530) == "A new line"
    assert result.manifest["history"][-1]["counts"] == {"lines_removed": 530}


def test_chats_are_refused(build, tmp_path):
    record = '{"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]}'
    dataset = build.file(
        "chat.jsonl", record, kind="chat", chat_template=TOKENIZER.parent / "chat_template.jinja"
    )
    with pytest.raises(tokenmill.DatasetError, match="no plain documents"):
        tokenmill.dedup(dataset, tmp_path / "out", lines=True)
