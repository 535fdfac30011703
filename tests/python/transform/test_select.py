"""`select`, against plain Python over the same records."""

import json
import operator
import random

import fsspec
import pytest

import tokenmill
from building import column_files, dropped_of, jsonl, lines_of, many_texts, texts_of, write
from chats import CHATML
from made_datasets import counting_rows, write_pair

OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def lengths_of(dataset):
    return [len(ids) for ids in dataset["input_ids"]]


@pytest.mark.parametrize("seed", range(30))
def test_it_keeps_the_rows_that_python_would_and_lists_all_others(build, tmp_path, seed):
    draw = random.Random(seed)
    texts = iter(many_texts(200))
    inputs, records = [], []
    for name in "abc"[: draw.randint(1, 3)]:
        own = [
            {
                "text": next(texts),
                "n": draw.randint(-3, 3),
                "meta": {"lang": draw.choice(["en", "de", "é f"])},
            }
            for _ in range(draw.randint(20, 60))
        ]
        keep = ["n:int8" if seed % 2 else "n", "meta"]
        inputs.append(build.file(f"{name}.jsonl", lines(own), keep=keep, output=tmp_path / name))
        for row, (record, length) in enumerate(zip(own, lengths_of(inputs[-1]), strict=True)):
            records.append({**record, "length": length, "origin": (str(tmp_path / f"{name}.jsonl"), row + 1)})
    first, sign, language = draw.randint(0, 5), draw.choice(list(OPERATORS)), draw.choice(["en", "é f"])
    excluded = draw.sample(range(len(records)), 3)
    options = {
        "rows": slice(first, len(records) - 2),
        "exclude_rows": excluded,
        "min_length": 12,
        "max_length": 150,
        "where": [f"n {sign} 0", f"meta.lang != {language}"] if seed % 3 else [],
        **({"shuffle": True, "seed": seed} if draw.random() < 0.5 else {}),
    }
    expected = [
        record
        for row, record in enumerate(records)
        if first <= row < len(records) - 2
        and row not in excluded
        and 12 <= record["length"] <= 150
        and (seed % 3 == 0 or (OPERATORS[sign](record["n"], 0) and record["meta"]["lang"] != language))
    ]
    if not expected:
        with pytest.raises(tokenmill.DatasetError, match="no row would be left"):
            tokenmill.select(inputs, tmp_path / "out", **options)
        return

    result = tokenmill.select(inputs, tmp_path / "out", **options)
    result.verify()
    found = [(result.origin(i), result.decode(i), row["n"], row["meta"]) for i, row in enumerate(result)]
    wanted = [(record["origin"], record["text"], record["n"], record["meta"]) for record in expected]
    assert (sorted(found, key=lambda row: row[0]) if "shuffle" in options else found) == wanted
    listed = [(entry["file"], entry["line"]) for entry in dropped_of(result)]
    assert listed == [record["origin"] for record in records if record not in expected]
    account = result.manifest["records"]
    assert (account["read"], account["kept"], account["tokens"]) == (len(records), len(wanted), result.tokens)

    # A budget gives the longest start of that result which fits it.
    count = draw.randint(1, len(result))
    budget = sum(lengths_of(result)[:count]) + draw.choice([0, 11])
    start = tokenmill.select(inputs, tmp_path / "start", max_tokens=budget, **options)
    assert texts_of(start) == texts_of(result)[:count]


def test_a_budget_ends_at_the_right_row_among_more_rows_than_one_pass_can_place(tmp_path):
    pair = write_pair(tmp_path / "pair", [[row % 1000] * (1 + row % 2) for row in range(600_001)])
    assert len(tokenmill.select(pair, tmp_path / "out", max_tokens=600_002)) == 400_001


@pytest.mark.unsanitized
def test_a_shuffle_depends_on_its_seed_and_not_on_memory_or_threads(cli, tmp_path):
    pair = write_pair(tmp_path / "pair", [[row] * 9000 for row in range(3000)])
    cli("select", pair, "--shuffle", "-o", tmp_path / "in-memory")
    cli("select", pair, "--shuffle", "-o", tmp_path / "on-disk", "--memory", "64M", "--threads", 1)
    assert column_files(tmp_path / "on-disk") == column_files(tmp_path / "in-memory")
    order = [int(ids[-1]) for ids in tokenmill.open(tmp_path / "on-disk")["input_ids"]]
    assert sorted(order) == list(range(3000))
    assert 1400 < sum(a < b for a, b in zip(order, order[1:], strict=False)) < 1600  # noqa: RUF007
    other = tokenmill.select(pair, tmp_path / "other", shuffle=True, seed=1, max_tokens="90k")
    assert len(other) == 10
    assert [int(ids[0]) for ids in other["input_ids"]] != order[:10]


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("score > 9", [1, 2]),
        ("score=0.1", [0]),
        ("score == null", [3]),
        ("small == 0.1", [0]),
        ("small in [0.1, 3]", [0, 3]),
        ("url contains .org/a=b", [1]),
        ("url == 'x and y'", [2]),
        ("url == 007", [3]),
        ("url in x.com, 007", [0, 3]),
        ("url >= x", [0, 1, 2]),
        ("tags contains red", [0, 2]),
        ("good == True", [0, 3]),
        ("id == 9007199254740993", [1]),
    ],
)
def test_conditions(build, tmp_path, condition, rows):
    columns = {
        "text": "abcd",
        "score": [0.1, 10, "11.5", None],
        "small": [0.1, 1, 2, 3],
        "url": ["x.com", "y.org/a=b", "x and y", "007"],
        "tags": [["red"], [], ["blue", "red"], ["reddish"]],
        "good": [True, False, False, True],
        "id": [2**53, 2**53 + 1, 0, 0],
    }
    records = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    keep = ["score?", "small:float32", "url:text", "tags", "good", "id:int64"]
    dataset = build.file("a.jsonl", lines(records), keep=keep)
    assert lines_of(tokenmill.select(dataset, tmp_path / "out", where=condition)) == [row + 1 for row in rows]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--where", "lang"], 2, "is not COLUMN OP VALUE"),
        (["--where", "lang === en"], 2, "is not COLUMN OP VALUE"),
        (["--where", "lang == en and n > 1"], 2, "several conditions"),
        (["--where", "language == en"], 2, 'no column "language" among "input_ids", "lang"'),
        (["--where", "input_ids > 1"], 2, "a list of numbers"),
        (["--where", "lang > 1"], 1, "a.jsonl:1: --where"),
        (["--where", "lang == fr"], 1, "no row would be left: 5 not_matching"),
        (["--rows", "5:"], 2, "no row 5 among 5 rows"),
        (["--max-tokens", "1X"], 2, "such as 250000, 10M or 1.5B"),
        (["--seed", "1"], 2, "--seed needs --shuffle"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(build, cli, tmp_path, arguments, status, message):
    dataset = build.file("a.jsonl", jsonl(many_texts(5), lang="en"), keep="lang")
    assert message in cli("select", dataset.path, "-o", tmp_path / "out", *arguments, status=status).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jsonl", "dataset"]


@pytest.mark.parametrize(
    "content",
    [b"1\n3\n", b"[3, 1, 1]", b"\xef\xbb\xbf1\r\n\r\n3 # a spike\r\n", b"1\r3\r", "1\n3\n".encode("utf-16")],
)
def test_a_file_of_rows_as_people_save_it(build, cli, tmp_path, content):
    dataset = build(iter(many_texts(5)))
    cli("select", dataset.path, "--exclude-rows", write(tmp_path / "rows", content), "-o", tmp_path / "out")
    assert lines_of(tokenmill.open(tmp_path / "out")) == [1, 3, 5]


@pytest.mark.parametrize(
    ("text", "message"), [("1\nrow\n", "<stdin>:2: "), ("1\n\n5", ":3: there is no row 5")]
)
def test_a_bad_line_of_rows_is_named(build, cli, tmp_path, text, message):
    arguments = ["select", build(iter(many_texts(5))).path, "--exclude-rows", "-", "-o", tmp_path / "out"]
    assert message in cli(*arguments, input=text, status=1).stderr


def test_it_is_reused_until_an_option_changes_and_never_replaces_its_input(build, cli, tmp_path):
    dataset = build(iter(many_texts(9)))
    for rows, reused in [("2:", False), ("2:", True), ("3:", False)]:
        done = cli("select", dataset.path, "--rows", rows, "-o", tmp_path / "out", "--json")
        assert json.loads(done.stdout)["reused"] == reused
    assert "would replace the input" in cli("select", dataset.path, "-o", dataset.path, status=1).stderr


def test_records_of_several_rows_are_counted_once_after_any_shuffles(build, tmp_path):
    turns = [{"role": role, "content": role} for role in ["user", "assistant"] * 3]
    options = {
        "kind": "chat",
        "chat_template": CHATML,
        "row_per_answer": True,
        "end_of_turn": "<|endoftext|>",
    }
    dataset = build.file("a.jsonl", lines([{"messages": turns}] * 20), **options)
    once = tokenmill.select(dataset, tmp_path / "once", shuffle=True)
    account = tokenmill.select(once, tmp_path / "twice", rows=range(30)).manifest["records"]
    assert account["read"] == 20
    assert account["kept"] == len(set(lines_of(once)[:30]))


def test_sentences_are_not_torn_from_their_documents(tmp_path):
    pair = write_pair(tmp_path / "pair", counting_rows([1, 2, 3]), boundaries=[0, 2, 3])
    with pytest.raises(tokenmill.DatasetError, match="documents of several rows"):
        tokenmill.select(pair, tmp_path / "out", shuffle=True)


def test_from_a_url_to_a_url(build):
    texts = many_texts(100)
    try:
        build(iter(texts), output="memory://in", validation_share=0.3)
        train = tokenmill.select("memory://in", "memory://out", shuffle=True)
        assert sorted(texts_of(train) + texts_of(tokenmill.open("memory://out/validation"))) == sorted(texts)
    finally:
        fsspec.filesystem("memory").store.clear()


@pytest.mark.parametrize("content", ["1.000000000000000000e+00\n3.0\n", '"1";"3"\r\n'])
def test_rows_as_numpy_and_spreadsheets_write_them(build, tmp_path, content):
    file = write(tmp_path / "rows", content.encode())
    assert lines_of(tokenmill.select(build(iter(many_texts(5))), tmp_path / "x", exclude_rows=file)) == [
        1,
        3,
        5,
    ]


@pytest.mark.parametrize("word", ["1.5", "1.000", "-1", "nan", "1e30"])
def test_a_number_that_is_no_row_is_refused(build, tmp_path, word):
    file = write(tmp_path / "rows", word.encode())
    with pytest.raises(tokenmill.DataError, match="is not a row's number"):
        tokenmill.select(build(iter(many_texts(5))), tmp_path / "x", exclude_rows=file)


def test_a_record_that_has_lost_its_first_row_is_not_counted_again(build, tmp_path):
    turn = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]
    options = {"chat_template": CHATML, "row_per_answer": True, "end_of_turn": "<|endoftext|>"}
    chats = build([{"messages": turn * 3}] * 4, kind="chat", **options)
    for n in range(5):
        chats = tokenmill.select(chats, tmp_path / str(n), rows="1:")
        assert chats.manifest["records"]["read"] == 4


@pytest.mark.parametrize(
    "condition", ["meta.lnag != de", "meta.lnag == null", "meta.lang.code != de", "meta.tags.2 != a"]
)
def test_a_key_that_no_row_has_is_refused(build, tmp_path, condition):
    data = build(
        [{"text": "a", "meta": {"lang": lang, "tags": ["a", "b"]}} for lang in ("en", "de")], keep="meta"
    )
    with pytest.raises(ValueError, match="no row has that key"):
        tokenmill.select(data, tmp_path / "out", where=condition)


def test_one_row_of_any_split_may_have_the_key(build, tmp_path):
    records = [{"text": text, "meta": {}} for text in many_texts(50)]
    records[-1]["meta"] = {"tags": ["spam"]}
    build(records, keep="meta", validation_share=0.5)
    tokenmill.select(build.output, tmp_path / "out", where="meta.tags.0 != spam")
    kept = [
        text for side in ("train", "validation") for text in texts_of(tokenmill.open(tmp_path / "out" / side))
    ]
    assert sorted(kept) == sorted(many_texts(49))
