"""Templates, against the plain transformers reference."""

import json
import random

import pytest
from transformers import AutoTokenizer

import prompt_reference as reference
import tokenmill
from prompt_tokenizers import MODELS
from random_texts import random_text

TEMPLATE = "{a} [K] [K] [T] [T] [P]"
TRAPS = ["[T]", "[K] ", "[P]", "[X]", "[Y]", "[t]", "{a}", "{", "<mask>", "[MASK]", "<|endoftext|>"]
PIECES = [
    "{a}",
    "{b}",
    " {a} ",
    "[K] ",
    "[K]",
    "[T]",
    " [T] ",
    "[Y]",
    " ",
    "?",
    "the",
    "{{",
    "}}",
    "</s>",
    "\n",
    "é",
]


@pytest.fixture
def rows(prompt_models):
    def build(records, prompt=TEMPLATE, model="roberta", **options):
        return tokenmill.build(records, prompt_models[model], kind="prompt", prompt=prompt, **options)

    return build


def counts(dataset):
    return dataset.manifest["records"]["counts"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("order", "prefix_space"), [("PTKY", True), ("KTPY", False)])
def test_random_templates_and_texts(rows, prompt_models, model, order, prefix_space):
    rng = random.Random(model + order)
    tokenizer = reference.slot_tokenizer(prompt_models[model], order, prefix_space)
    for _ in range(10):
        pieces = ["[P]", *rng.choices(PIECES, k=rng.randrange(9))]
        template = "".join(rng.sample(pieces, len(pieces)))
        records = [{name: random_text(rng, TRAPS, 6) for name in "ab"} | {"label": i % 3} for i in range(30)]
        built = rows(records, template, model, task_token_order=order, prefix_space=prefix_space)
        reference.assert_rows(built, reference.slot_rows(records, tokenizer, template))
    assert built.tokenizer.encode("a[T]a [K]") == tokenizer.encode("a[T]a [K]")


def test_spaces_between_slots_are_tokens(rows):
    built = rows([{"a": "a", "label": 1, "idx": 7}], "{a} [K] [T] [P]")
    row = built[0]
    tokens = built.tokenizer.convert_ids_to_tokens(row["key_input_ids"])
    assert tokens == ["Ġa", "Ġ", "[K]", "Ġ", "[T]", "Ġ", "<mask>"]
    assert [row[f"key_{name}_mask"].argmax() for name in ("trigger", "prompt", "predict")] == [2, 4, 6]
    assert (row["label"], row["idx"], row["a"], row["text"]) == (1, 7, "a", "a [T] [P]")
    assert built.decode(0) == " a [T] <mask>"


@pytest.mark.parametrize("ascii_only", [True, False])
def test_other_values_print_as_in_python(rows, tmp_path, ascii_only):
    rng = random.Random(1)
    numbers = [rng.uniform(-9, 9) * 10.0 ** rng.randrange(-30, 30) for _ in range(200)]
    values = [
        *numbers,
        1e15,
        1e16,
        1e-4,
        1e-5,
        -0.0,
        100.0,
        10**30,
        True,
        False,
        -float("inf"),
    ]
    values += [
        [],
        {},
        ["it's", 'a "b"', "'\"\\", "\t\n\x00\x7f\xa0é\u2028🙂\U000e0001"],
        {"k:": [1.5, None, "[T]"]},
    ]
    file = tmp_path / "values.jsonl"
    lines = [json.dumps({"a": value}, ensure_ascii=ascii_only) for value in values]
    file.write_text("\n".join([*lines, '{"a": [1E2 , -0,1e999, 1e-999]}']))
    built = rows(file, "{a}[P]")
    expected = [f"{reference.cleaned(value, None)}[P]" for value in values] + ["[100.0, 0, inf, 0.0][P]"]
    assert [row["text"] for row in built] == expected


@pytest.mark.parametrize("missing", [None, float("nan")])
@pytest.mark.parametrize("template", ["{a} {b} [P]", "{a} {b}"])
def test_a_missing_value_is_not_trained_as_a_word(rows, tmp_path, missing, template):
    file = tmp_path / "values.jsonl"
    file.write_text(f"{json.dumps({'a': 'x', 'b': 'y'})}\n{json.dumps({'a': 'x', 'b': missing})}\n")
    with pytest.raises(tokenmill.DataError, match=r'values\.jsonl:2: the field "b" is null'):
        rows(file, template)


@pytest.mark.parametrize(
    ("record", "template", "slot"),
    [
        ({"a": "[[T]]"}, TEMPLATE, "T"),
        ({"a": "x [[K]] y"}, TEMPLATE, "K"),
        ({"a": "[[Y]]"}, TEMPLATE, "Y"),
        ({"a": "[", "b": "P]"}, "{a}{b} [P]", "P"),
        ({"a": "T"}, "[{a}] [P]", "T"),
    ],
)
def test_text_never_makes_a_slot(rows, record, template, slot):
    records = [{"a": "fine", "b": "too"}, record, {"a": "also", "b": "fine"}]
    with pytest.raises(tokenmill.DataError, match=rf":2: .* would make the slot \[{slot}\]"):
        rows(records, template)
    built = rows(records, template, bad_records="skip")
    assert [(row["a"], row["idx"]) for row in built] == [("fine", 0), ("also", 1)]
    assert built.manifest["records"]["dropped"] == {"slot_in_text": 1}


@pytest.mark.parametrize("model", MODELS)
def test_a_limit_shortens_only_the_fields_and_the_longer_first(rows, prompt_models, sample_texts, model):
    tokenizer = reference.slot_tokenizer(prompt_models[model])
    ids_of = lambda text: tokenizer.encode(text, add_special_tokens=False)  # noqa: E731
    # A space that is a token by itself would count as the template's.
    words = [
        word for word in " ".join(sample_texts).split() if word.isalpha() and ids_of(word)[:1] != ids_of(" ")
    ]
    rng = random.Random(2)
    records = [
        {name: " ".join(rng.choices(words, k=rng.randrange(1, 25))) for name in "ab"} for _ in range(60)
    ]
    limit, lost = 40, 0
    built = rows(records, "Q {a}? A {b}. [K] [T] [P]", model, max_length=limit)
    for row, record in zip(built, records, strict=True):
        a, b = ids_of(" " + record["a"]), ids_of(" " + record["b"])
        q, middle = ids_of("Q"), ids_of("Q? A")[len(ids_of("Q")) :]
        key, plain = (
            [*ids_of(f"Q. {slots} [P]")[len(q) : -1], tokenizer.mask_token_id] for slots in ("[K] [T]", "[T]")
        )
        while len(q + a + middle + b + key) > limit:
            (a if len(a) > len(b) else b).pop()
            lost += 1
        assert row["key_input_ids"].tolist() == q + a + middle + b + key
        assert row["input_ids"].tolist() == q + a + middle + b + plain
        assert [int(row[name].sum()) for name in built.columns if name.endswith("t_mask")] == [1, 1, 1, 1]
    assert counts(built)["cut_tokens"] == lost > 0


@pytest.mark.parametrize("model", MODELS)
def test_any_limit_keeps_every_slot(rows, model):
    rng = random.Random(3)
    records = [{name: random_text(rng, TRAPS) for name in "ab"} for _ in range(200)]
    template = "{a}{b}[K] [T]{a} [P] {b}"
    whole = rows(records, template, model)
    for limit in (9, 16, 50):
        for row, full in zip(rows(records, template, model, max_length=limit), whole, strict=True):
            assert len(row["input_ids"]) <= limit
            assert len(row["key_input_ids"]) == min(limit, len(full["key_input_ids"]))
            for name in (
                "prompt_mask",
                "predict_mask",
                "key_prompt_mask",
                "key_predict_mask",
                "key_trigger_mask",
            ):
                assert row[name].sum() == 1


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("limit", [None, 12, 13])
def test_without_slots_it_is_a_text_or_a_pair(rows, prompt_models, model, limit):
    rng = random.Random(4)
    tokenizer = AutoTokenizer.from_pretrained(prompt_models[model])
    records = [
        {name: random_text(rng, TRAPS) for name in ("premise", "hypothesis", "text")} for _ in range(100)
    ]
    pairs = rows(records, "{premise}", model, prompt_pair="{hypothesis}", max_length=limit)
    reference.assert_rows(pairs, reference.plain_rows(records, tokenizer, "superglue/rte", max_length=limit))
    texts = rows(records, None, model, max_length=limit)
    reference.assert_rows(texts, reference.plain_rows(records, tokenizer, "imdb", max_length=limit))


def test_rows_are_numbered_through_files_and_threads(rows, tmp_path):
    files = [tmp_path / f"{name}.tsv" for name in "ab"]
    for file in files:
        file.write_text("a\tlabel\n" + f"{'some words ' * 9}\t1\n\n" * 12_000)
    one, four = (rows(files, output=tmp_path / f"out{threads}", threads=threads) for threads in (1, 4))
    assert memoryview((one.path / "idx.bin").read_bytes()).cast("q").tolist() == list(range(24_000))
    for file in one.path.glob("*.bin"):
        assert file.read_bytes() == (four.path / file.name).read_bytes()


def test_labels(rows):
    def labels(values, field="label", **options):
        return [row["label"] for row in rows([{"a": "x", field: value} for value in values], **options)]

    assert labels([2, "1", " 3 ", "4.00E+00", True, "FALSE", None, "", -1]) == [2, 1, 3, 4, 1, 0, -1, -1, -1]
    assert labels(["no", "yes", 1], label_names=["no", "yes"]) == [0, 1, 1]
    assert labels([1, 3], label_names="1,2,3") == [0, 2]
    assert labels([5], "stars", label_field="stars") == [5]
    assert labels(["yes", 0.5], keep="label") == ["yes", 0.5]
    assert labels(["2.5", 1, None], task="glue/stsb") == [2.5, 1, -1]
    with pytest.raises(tokenmill.DataError, match=r'the label "yes" is no whole number\n.*label_names='):
        labels(["yes"])
    with pytest.raises(tokenmill.DataError, match='"2" is none of the classes "negative", "positive"'):
        labels([2], task="glue/sst2")
    with pytest.raises(tokenmill.DataError, match='no field "stars"'):
        labels([2], label_field="stars")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt": "{a[0]} [P]"}, "indexing"),
        ({"prompt": "{a.b} [P]"}, "indexing"),
        ({"prompt": "{a!r} [P]"}, "a conversion"),
        ({"prompt": "{a:>9}"}, "a format specification"),
        ({"prompt": "{} [P]"}, "no column's name"),
        ({"prompt": "{0} [P]"}, "no column's name"),
        ({"prompt": "{a [P]"}, "unmatched {"),
        ({"prompt": "a} [P]"}, "unmatched }"),
        ({"prompt": "{a} [T]"}, r"exactly one \[P\], but has 0"),
        ({"prompt": "{a} [P] [P]"}, r"exactly one \[P\], but has 2"),
        ({"max_length": 5}, "takes 10 tokens by itself"),
        ({"prompt": "{a}", "max_length": 2}, "leaves no room"),
        ({"prompt_pair": "{a}"}, "without slots"),
        ({"task": "rte"}, "glue/rte or superglue/rte"),
        ({"task_token_order": "PT"}, '"PTKY", "KTPY"'),
        ({"first_entity": True}, "superglue/record"),
        ({"eod": "</s>"}, "spell it in the template"),
        ({"dtype": "uint8"}, "cannot hold"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(ValueError, match=message):
        rows([{"a": "x"}], **options)


def test_an_unknown_column_is_an_error(rows):
    with pytest.raises(tokenmill.DataError, match=r'no field "a"; this record has "b"\n.* in the template'):
        rows([{"b": "x"}])


def test_the_cache_is_keyed_on_data_tokenizer_template_and_options(rows, tmp_path):
    file = tmp_path / "rows.jsonl"
    file.write_text('{"a": "one two three four five six", "label": 1}\n')
    first = rows(file)
    written = (first.path / "manifest.json").stat().st_mtime_ns
    assert (rows(file, threads=3).path / "manifest.json").stat().st_mtime_ns == written
    changes = [{"prompt": TEMPLATE + "."}, {"model": "gpt2"}, {"max_length": 12}, {"max_chars": 5}]
    changes += [{"task_token_order": "KTPY"}, {"prefix_space": False}, {"label_names": ["1", "0"]}]
    others = [rows(file, **options) for options in changes]
    file.write_text(file.read_text().replace("one", "ten"))
    assert len({str(dataset[0]) for dataset in [first, *others, rows(file)]}) == len(changes) + 2


def test_the_command(cli, prompt_models, tmp_path):
    (tmp_path / "sst2.tsv").write_text("sentence\tlabel\nit is fine . \t1\n" + "a" * 300 + "\t0\n")
    arguments = ["build", tmp_path / "sst2.tsv", "-t", prompt_models["roberta"], "-o", tmp_path / "out"]
    template = "{sentence} [K] [K] [T] [T] [P]"
    done = cli(*arguments, "--as", "prompt", "--prompt", template, "--task", "glue/sst2")
    assert "1 field cut" in done.stderr
    records = [{"sentence": "it is fine . ", "label": 1}, {"sentence": "a" * 300, "label": 0}]
    expected = reference.slot_rows(
        records, reference.slot_tokenizer(prompt_models["roberta"]), template, "glue/sst2"
    )
    reference.assert_rows(tokenmill.open(tmp_path / "out"), expected)
    cli("verify", tmp_path / "out")
    assert "--as prompt" in cli(*arguments, "--prompt", template, status=2).stderr
