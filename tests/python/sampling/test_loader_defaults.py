"""No default loses or garbles a token, and no training batch is without one to train."""

import itertools
import random

import numpy
import pytest

import tokenmill
from made_datasets import counting_rows, write_dataset, write_pair
from proteins import MASK, write_esm
from tokenmill import Loader


def tokens_of(batches):
    return sorted(token for batch in batches for token in batch["input_ids"].ravel().tolist() if token)


def write_chats(folder, lengths, first=1):
    rows = counting_rows(lengths, first)
    return write_dataset(folder, rows, labels=[[-100] * (len(row) - 1) + row[-1:] for row in rows])


@pytest.mark.parametrize(
    "options", [{"layout": "padded"}, {"layout": "packed"}, {"layout": "padded", "max_tokens": 24}]
)
@pytest.mark.parametrize("seed", range(5))
def test_long_text_is_split_and_every_part_trains(tmp_path, options, seed):
    draw = random.Random(seed)
    rows = counting_rows([draw.choice([2, 8, 9, 17, draw.randint(2, 50)]) for _ in range(40)])
    batches = list(Loader(write_pair(tmp_path / "text", rows), 1, 8, seed=seed, **options))
    assert tokens_of(batches) == list(itertools.chain(*rows))
    assert all((batch["labels"][:, 1:] != -100).any() for batch in batches)


@pytest.mark.parametrize("layout", [None, "padded", "packed"])
@pytest.mark.parametrize(
    "use", [len, list, Loader.report, lambda loader: loader.trace(0), lambda loader: loader.seek(1)]
)
def test_long_rows_that_cannot_be_split_are_refused_before_the_first_batch(tmp_path, layout, use):
    chats = write_chats(tmp_path / "chats", [4] * 9000 + [9, 4, 30])
    with pytest.raises(
        ValueError, match=r"2 rows above 8 tokens, out of 9,003.* row 9000\n.*`length` to 30.*drop.*cut"
    ):
        use(Loader(chats, 1, 8, layout, shuffle=False))
    assert Loader(chats, 1, 8, layout, overflow="drop").report()["dropped_rows"] == 2


def test_long_proteins_are_refused_with_their_origin(tmp_path):
    (tmp_path / "in.fasta").write_text(">a\nMKT\n>b\nMKTAYIAKQR\n")
    data = tokenmill.build(
        tmp_path / "in.fasta", write_esm(tmp_path / "esm"), tmp_path / "out", kind="protein"
    )
    with pytest.raises(ValueError, match=r'in.fasta:3\n.*"crop" keeps a random part'):
        list(Loader(data, length=8))
    (batch,) = Loader(data, length=12, shuffle=False)
    assert batch["attention_mask"].sum(axis=1).tolist() == [5, 12]


@pytest.mark.parametrize("layout", [None, "padded", "packed"])
def test_overflow_is_each_datasets_own(tmp_path, layout):
    rows = counting_rows([202] * 10)
    text, chats = write_pair(tmp_path / "text", rows), write_chats(tmp_path / "chats", [30] * 10, first=5000)
    served = tokens_of(Loader({text: 1, chats: 1}, 2, 128, layout, weight_by="rows"))
    assert served == [*itertools.chain(*rows), *range(5000, 5300)]

    longer = write_chats(tmp_path / "longer", [30] * 10 + [200], first=5000)
    with pytest.raises(ValueError, match=r"longer has 1 row above(.|\n)*overflow=\{dataset"):
        len(Loader({text: 1, longer: 1}, 2, 128, layout))
    loader = Loader({text: 1, longer: 1}, 2, 128, layout, weight_by="rows", overflow={str(longer): "drop"})
    assert [own["dropped_rows"] for own in loader.report()["datasets"]] == [0, 1]
    assert tokens_of(loader) == served
    with pytest.raises(tokenmill.DatasetError, match=r"no row is left to serve of .*text"):
        len(Loader({text: 1, longer: 1}, 2, 128, layout, overflow="drop"))
    with pytest.raises(ValueError, match="not in the mix"):
        Loader({text: 1, chats: 1}, 2, 128, "packed", overflow={longer: "drop"})


def test_a_mix_without_a_layout_does_not_need_the_same_kept_fields(tmp_path):
    text = write_dataset(tmp_path / "text", [[1, 2]], url=["a"], score=numpy.array([1]))
    chats = write_dataset(
        tmp_path / "chats", [[3, 4]], labels=[[-100, 4]], sw_input_ids=[[5]], score=numpy.array([2])
    )
    (batch,) = Loader({text: 1, chats: 1}, 2, 2)
    assert (batch["score"].tolist(), "url" in batch) == ([1, 2], False)


@pytest.mark.parametrize("model", ["bert", "roberta"])
@pytest.mark.parametrize(
    "options", [{"kind": "prompt", "prompt": "{a}", "prompt_pair": "{b}"}, {"field": "a"}]
)
def test_a_cut_row_keeps_the_end_token_that_its_model_expects(build, prompt_models, model, options):
    data = build(
        iter([{"a": "the mill turns and turns and the river runs", "b": "yes"}]),
        tokenizer=prompt_models[model],
        **options,
    )
    row = data[0]["input_ids"].tolist()
    if "kind" in options:
        with pytest.raises(ValueError, match="cannot be split"):
            list(Loader(data, length=8))
    (batch,) = Loader(data, length=8, layout="padded", overflow="cut")
    assert batch["input_ids"].tolist() == [row[:7] + row[-1:]]


def test_both_sides_of_a_cut_pair_keep_their_end_token(build, prompt_models, tmp_path):
    texts = ["the mill turns and turns and the river runs", "and the river runs and the mill turns again"]
    sides = [
        build(
            iter([text]),
            tokenizer=prompt_models["bert"],
            output=tmp_path / str(i),
            kind="prompt",
            prompt="{text}",
        )
        for i, text in enumerate(texts)
    ]
    (batch,) = Loader(tokenmill.prompts.pair(*sides), length=6, overflow="cut")
    for name, side in zip(["input_ids", "sw_input_ids"], sides, strict=True):
        row = side[0]["input_ids"].tolist()
        assert batch[name].tolist() == [row[:5] + row[-1:]]


def test_a_cut_document_does_not_end_early(build):
    data = build(iter(["the mill turns and turns and the river runs"]))
    (batch,) = Loader(data, length=4, layout="padded", overflow="cut")
    assert batch["input_ids"].tolist() == [data[0]["input_ids"][:4].tolist()]


@pytest.mark.parametrize(
    "options",
    [{"layout": "padded"}, {"layout": "packed"}, {"layout": "padded", "max_tokens": 5}, {"drop_last": False}],
)
@pytest.mark.parametrize(("rows", "ranks", "batch_size"), [(11, 4, 2), (1, 3, 1), (13, 12, 1), (9, 4, 2)])
def test_every_rank_trains_in_the_last_step(tmp_path, options, rows, ranks, batch_size):
    data = write_pair(tmp_path / "rows", counting_rows([5] * rows))
    loaders = [Loader(data, batch_size, 5, rank=rank, world_size=ranks, **options) for rank in range(ranks)]
    report, last = loaders[0].report(), loaders[0].trace(len(loaders[0]) - 1)
    steps = list(zip(*loaders, strict=True))
    assert all((batch["labels"][:, 1:] != -100).any() for step in steps for batch in step)
    served = tokens_of(itertools.chain(*steps))
    assert sorted(set(served)) == list(range(1, 5 * rows + 1))
    assert (report["served_tokens"], report["repeated_tokens"]) == (5 * rows, len(served) - 5 * rows)
    assert [5 * row["row"] + 1 for row in last] == [
        line[0] for batch in steps[-1] for line in batch["input_ids"]
    ]


def test_training_in_order_repeats_a_row_too(tmp_path):
    data = write_pair(tmp_path / "rows", [[1, 2]])
    (batch,) = Loader(data, 1, 2, "padded", shuffle=False, training=True, rank=1, world_size=2)
    assert batch["labels"].tolist() == [[1, 2]]


def test_a_batch_of_windows_that_hold_only_prompts_gives_way_to_one_that_trains(tmp_path):
    loader = Loader(write_chats(tmp_path / "chats", [32] * 20), 1, 8, "windows")
    report, batches = loader.report(), list(loader)
    assert len(batches) == 80 and all((batch["labels"][:, 1:] != -100).any() for batch in batches)
    assert {batch["labels"].max() for batch in batches} == set(range(32, 641, 32))
    assert (report["served_tokens"], report["dropped_tokens"], report["repeated_tokens"]) == (160, 480, 480)


def test_every_training_batch_has_a_masked_token(tmp_path):
    data = tokenmill.build(iter(["MK"] * 50), write_esm(tmp_path / "esm"), tmp_path / "out", kind="protein")
    options = {"batch_size": 1, "length": 6, "noise": "mlm", "mask_replace_prob": 1, "random_replace_prob": 0}
    assert not all((batch["labels"] != -100).any() for batch in Loader(data, **options, training=False))
    for batch in Loader(data, **options):
        chosen = batch["labels"][0] != -100
        assert chosen[1:3].any() and (batch["input_ids"][0] == MASK).tolist() == chosen.tolist()


@pytest.mark.parametrize("layout", ["padded", "packed"])
def test_nor_do_rows_of_one_token_or_none_make_a_training_batch(tmp_path, layout):
    data = write_dataset(tmp_path, [[1, 2, 3]] * 3 + [[4]] + [[]] * 2)
    assert all((batch["labels"][:, 1:] != -100).any() for batch in Loader(data, 1, 3, layout))


def test_isolated_windows_have_no_mask_that_would_hide_their_rows(build):
    prompts = build(iter(["one two", "three"]), kind="prompt", prompt="{text}")
    (batch,) = Loader(prompts, 1, 24, "windows", isolate_rows=True, shuffle=False)
    assert "attention_mask" in prompts.columns and "attention_mask" not in batch


def test_each_view_of_a_dataset_has_its_own_overflow(tmp_path):
    whole = tokenmill.open(write_pair(tmp_path / "text", counting_rows([30, 200, 30, 200])))
    first, second = whole.select([0, 1]), whole.select([2, 3])
    overflow = {first: "drop", second: "cut"}
    loader = Loader({first: 1, second: 1}, 1, 128, "padded", weight_by="rows", overflow=overflow)
    assert [own["dropped_rows"] > 0 for own in loader.report()["datasets"]] == [True, False]


def test_keep_ends_is_not_ignored_for_text_that_is_split(build):
    with pytest.raises(ValueError, match="keep_ends applies to rows that are cut or cropped"):
        next(iter(tokenmill.Loader(build(iter(["a b c d e f g h"])), 1, 4, "padded", keep_ends=True)))
