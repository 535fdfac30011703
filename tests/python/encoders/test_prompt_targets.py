"""Prompts with answers. tests/conformance/test_targets.py trains real models on them."""

import random
import shutil

import pytest
import tokenizers

import tokenmill
from building import dropped_of
from small_tokenizers import FAMILIES, write_model_folder

RECORDS = [{"q": "what turns " * n, "a": "the mill " * (4 - n) + "does"} for n in (1, 2, 3)]
OPTIONS = {"kind": "prompt", "prompt": "Q: {q}\nA:", "target": " {a}"}


@pytest.fixture(scope="module")
def models(tmp_path_factory, sample_texts):
    return {name: write_model_folder(name, sample_texts, tmp_path_factory.mktemp(name)) for name in FAMILIES}


def reference_of(folder):
    reference = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    reference.post_processor = None  # It would trim the offsets.
    return reference


def rows_of(dataset):
    return [(row["input_ids"].tolist(), row["labels"].tolist()) for row in dataset]


def trained_text(dataset, row):
    return dataset.tokenizer.decode([label for label in dataset[row]["labels"] if label != -100])


@pytest.mark.parametrize("family", ["roberta", "llama", "t5"])
def test_a_token_is_trained_if_any_of_it_is_answer(build, models, sample_texts, family):
    rng, reference = random.Random(0), reference_of(models[family])
    texts = [text[:150] for text in rng.choices(sample_texts, k=400) if len(text) > 30 and text.isascii()]
    cuts = [rng.randrange(1, len(text) - 10) for text in texts]
    records = [{"q": text[:cut], "a": text[cut:]} for text, cut in zip(texts, cuts, strict=True)]
    dataset = build(records, tokenizer=models[family], kind="prompt", prompt="{q}", target="{a}")
    start = [] if family == "t5" else [1]
    assert len(dataset) > 100
    for (ids, labels), text, cut in zip(rows_of(dataset), texts, cuts, strict=True):
        whole = reference.encode(text)
        if 0 in whole.ids:  # An unknown token may stand for text on both sides.
            continue
        assert ids == [*start, *whole.ids, 2]
        trained = [id if end > cut else -100 for id, (_, end) in zip(whole.ids, whole.offsets, strict=True)]
        assert labels == [*[-100] * len(start), *trained, 2], (text[:cut], text[cut:])


def test_the_ends_are_added_once(build, models):
    plain = rows_of(build(RECORDS, tokenizer=models["roberta"], **OPTIONS))
    spelled = OPTIONS | {"prompt": "<s>Q: {q}\nA:", "target": " {a}</s>"}
    assert rows_of(build(RECORDS, tokenizer=models["roberta"], **spelled)) == plain
    for eod, end in [(True, [2]), (False, []), ("<mask>", [4])]:
        ids, labels = rows_of(build(RECORDS, tokenizer=models["llama"], eod=eod, **OPTIONS))[0]
        assert ids == [
            1,
            *reference_of(models["llama"]).encode("Q: what turns \nA: the mill the mill the mill does").ids,
            *end,
        ]
        assert labels[-2:] == ids[-2:]


def test_a_limit_shortens_the_longest_fields_and_never_the_answer(build):
    record = {"long": "the mill " * 40, "short": "the river " * 6, "a": "it turns all day"}
    options = {"kind": "prompt", "prompt": "A: {long}\nB: {short}\nSo:", "target": " {a}"}
    whole = build([record], **options).tokens
    failed = []
    for limit in range(1, whole + 2):
        try:
            dataset = build([record], max_length=limit, **options)
        except tokenmill.DataError as error:
            assert "never cut" in str(error)
            failed.append(limit)
            continue
        assert dataset.tokens == min(limit, whole)
        assert dataset.manifest["records"]["counts"].get("cut_tokens", 0) == whole - dataset.tokens
        assert trained_text(dataset, 0) == " it turns all day<|endoftext|>"
        first, second, last = dataset.decode(0).split("\n")
        assert f"A: {record['long']}".startswith(first) and f"B: {record['short']}".startswith(second)
        assert min(len(first), len(second)) > 3 and last == "So: it turns all day"
        assert second == f"B: {record['short']}" or len(first) < 2 * len(record["short"])
    assert failed == list(range(1, len(failed) + 1)) and 5 < len(failed) < 30


def test_no_preset_cuts_an_answer(build, models):
    record = {"sentence": "the mill " * 100, "label": 1}
    options = {"kind": "prompt", "task": "glue/sst2", "target": " {label}: {sentence}", "eod": False}
    expected = f" positive: {record['sentence']}"
    assert build([record], **options).decode(0) == record["sentence"] + expected
    assert build([record], max_chars=3, **options).decode(0) == "the" + expected
    assert build([record], tokenizer=models["t5"], seq2seq=True, **options).tokens > 48


def test_a_row_without_an_answer_is_a_bad_record(build):
    records = [*RECORDS, {"q": "a", "a": None}, {"q": "a", "a": " "}, {"q": "a"}]
    dataset = build(records, bad_records="skip", **OPTIONS)
    assert [entry["reason"] for entry in dropped_of(dataset)] == ["null", "empty_answer", "missing_field"]
    kept = build([{"q": "a", "a": ""}], keep_empty=True, **OPTIONS | {"target": "{a}"})
    assert trained_text(kept, 0) == "<|endoftext|>"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": None, "seq2seq": True}, "needs the answer"),
        ({"prompt": "{q} [P]"}, "slots"),
        ({"prompt_pair": "{q}"}, "one text"),
        ({"prompt": None, "task": "glue/rte"}, "one text"),
        ({"kind": "text"}, "options for prompts"),
    ],
)
def test_options_that_do_not_fit_are_refused(build, options, message):
    with pytest.raises(ValueError, match=message):
        build(RECORDS, **OPTIONS | options)


@pytest.fixture
def seq2seq(build, models, tmp_path):
    options = OPTIONS | {"prompt": "{q}", "target": "{a}", "output": tmp_path / "seq2seq"}
    return build(RECORDS, tokenizer=models["t5"], seq2seq=True, **options)


@pytest.mark.parametrize("columns", [None, []])
def test_an_encoder_decoders_labels_are_padded_by_themselves(seq2seq, models, columns):
    reference = tokenizers.Tokenizer.from_file(str(models["t5"] / "tokenizer.json"))
    reference.enable_padding(pad_id=3)
    prompts, answers = (reference.encode_batch([record[key] for record in RECORDS]) for key in "qa")
    expected = {
        "input_ids": [one.ids for one in prompts],
        "attention_mask": [one.attention_mask for one in prompts],
        "labels": [[-100 if id == 3 else id for id in one.ids] for one in answers],
    }
    options = {"length": None, "shuffle": False, "columns": columns, "format": "numpy"}
    lines = tokenmill.Sequences(seq2seq, **options)
    for batch in (*tokenmill.Loader(seq2seq, 3, **options), lines.collate(list(lines))):
        assert {name: values.tolist() for name, values in batch.items()} == expected
    assert "labels" not in next(iter(tokenmill.Loader(seq2seq, labels="none")))


def test_the_loader_never_parts_an_answer(seq2seq, build, models):
    limit = len(seq2seq[2]["labels"])
    loader = tokenmill.Loader(seq2seq, 3, limit, overflow="cut")
    (batch,) = loader
    assert batch["labels"].tolist() == [seq2seq[2]["labels"].tolist()] and batch["input_ids"][0, -1] == 2
    assert loader.report()["dropped_rows"] == 2
    for options in [{"layout": "packed"}, {"layout": "windows"}, {"overflow": "split"}, {"labels": "next"}]:
        with pytest.raises(ValueError, match="encoder-decoder"):
            tokenmill.Loader(seq2seq, **options)
    with pytest.raises(ValueError, match="mixed only"):
        tokenmill.Loader({build(RECORDS, tokenizer=models["t5"], **OPTIONS): 1, seq2seq: 1})
    with pytest.raises(tokenmill.DataError, match="the answer has"):
        build(RECORDS, tokenizer=models["t5"], seq2seq=True, max_length=limit, **OPTIONS)


def test_the_other_commands_take_an_encoder_decoders_rows(seq2seq, cli, tmp_path):
    cli("merge", seq2seq.path, seq2seq.path, "-o", tmp_path / "both")
    for command in (["verify"], ["inspect"], ["inspect", "--column", "labels"], ["diff", tmp_path / "both"]):
        cli(*command, tmp_path / "both")
    (batch,) = tokenmill.Loader(tmp_path / "both", 6, None, shuffle=False)
    assert batch["labels"][3].tolist() == seq2seq[0]["labels"].tolist()


def test_a_classifiers_labels_are_its_classes(build, prompt_models):
    def labels(model, records, **options):
        dataset = build(records, tokenizer=prompt_models[model], kind="prompt")
        return next(iter(tokenmill.Loader(dataset, 3, None, shuffle=False, **options)))["labels"]

    records = [{"text": "a"}, {"text": "the mill", "label": 1}, {"text": "turns", "label": 0}]
    assert labels("bert", records).tolist() == labels("roberta", records, columns=[]).tolist() == [-100, 1, 0]
    # A language model and masking keep a label for each token.
    assert labels("gpt2", records).ndim == labels("bert", records, noise="mlm").ndim == 2
    with pytest.raises(KeyError, match="labels"):
        labels("bert", records[:1])


def test_minus_one_is_not_silently_left_untrained(build, prompt_models):
    def labels(values, **options):
        records = [{"text": "a", "label": value} for value in values]
        dataset = build(records, tokenizer=prompt_models["bert"], kind="prompt", **options)
        return next(iter(tokenmill.Loader(dataset, shuffle=False)))["labels"][: len(values)].tolist()

    with pytest.raises(ValueError, match="may be a class or mean none"):
        labels([1, -1, 1])
    assert labels([1, -1, 1], label_names=["-1", "1"]) == [1, 0, 1]
    assert labels([1, -1, 0], label_names=["0", "1"]) == labels([1, None, 0]) == [1, -100, 0]


def test_minus_one_is_refused_in_both_splits(prompt_models, tmp_path):
    records = [{"text": f"mill {i}", "label": i % 2 * 2 - 1} for i in range(60)]
    tokenmill.build(records, prompt_models["bert"], tmp_path / "out", kind="prompt", validation_share=0.5)
    for split in ("train", "validation"):
        with pytest.raises(ValueError, match="may be a class or mean none"):
            tokenmill.Loader(tmp_path / "out" / split)


def test_the_default_length_fits_a_classifier(build, prompt_models):
    dataset = build([{"text": "the mill", "label": 1}], tokenizer=prompt_models["bert"], kind="prompt")
    for options, width in [({}, len(dataset[0]["input_ids"])), ({"length": 64}, 64)]:
        assert next(iter(tokenmill.Loader(dataset, **options)))["input_ids"].shape[1] == width


def test_an_encoder_decoder_is_not_given_its_answer(build, models, tmp_path):
    folder = shutil.copytree(models["llama"], tmp_path / "model")
    (folder / "config.json").write_text('{"model_type": "longt5"}')
    with pytest.raises(ValueError, match="encoder would read the answer"):
        build(RECORDS, tokenizer=folder, **OPTIONS)
    assert len(build(RECORDS, tokenizer=folder, seq2seq=True, **OPTIONS)) == len(RECORDS)
