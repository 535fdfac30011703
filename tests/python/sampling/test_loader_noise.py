"""Masking, crops and length groups. tests/conformance compares their draws with torch's."""

import numpy
import pytest

import tokenmill
from made_datasets import counting_rows, write_dataset
from proteins import CLS, EOS, MASK, PAD, RESIDUES, UNK, VOCABULARY, random_sequences, rows_in, write_esm

RANDOM_OPTIONS = [
    {"noise": "mlm", "overflow": "crop"},
    {"noise": "diffusion", "overflow": "crop", "group_by_length": True, "padding": "max_length"},
    {"noise": "mlm", "layout": "packed", "overflow": "split"},
    {"noise": "diffusion", "layout": "windows"},
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proteins")
    sequences = random_sequences(960, 100, RESIDUES + "mktJ")
    return tokenmill.build(
        iter(sequences), write_esm(folder / "esm"), folder / "data", kind="protein", keep_case=True
    )


def loader(data, **options):
    return tokenmill.Loader(data, **{"layout": "padded", "length": 102, "batch_size": 8, **options})


def epoch(batches):
    batches = list(batches)
    return {name: numpy.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def test_mlm_has_berts_shares_and_spares_special_ids(data):
    clean, noised = epoch(loader(data)), epoch(loader(data, noise="mlm"))
    ids, chosen = clean["input_ids"], noised["labels"] != -100
    assert (noised["labels"][chosen] == ids[chosen]).all()
    assert (noised["input_ids"][~chosen] == ids[~chosen]).all()
    assert not chosen[ids <= UNK].any()
    assert chosen[ids > UNK].mean() == pytest.approx(0.15, abs=0.01)
    assert (noised["input_ids"][chosen] == MASK).mean() == pytest.approx(0.8, abs=0.02)
    assert (noised["input_ids"] == ids)[chosen].mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("tokens", [None, RESIDUES])
def test_replacements_come_from_the_given_tokens(data, tokens):
    shares = {"mask_replace_prob": 0, "random_replace_prob": 1}
    noised = epoch(loader(data, noise="mlm", random_tokens=tokens, **shares))
    assert {VOCABULARY[id] for id in noised["input_ids"][noised["labels"] != -100]} == set(
        tokens or VOCABULARY
    )


def test_diffusion_masks_by_each_lines_timestep(data):
    clean, noised = epoch(loader(data)), epoch(loader(data, noise="diffusion", diffusion_steps=4))
    ids, steps, masked = clean["input_ids"], noised["timesteps"], noised["input_ids"] == MASK
    assert (noised["labels"] == numpy.where(ids == PAD, -100, ids)).all()
    assert (noised["input_ids"] == ids)[~masked].all()
    assert masked[ids == UNK].any() and not masked[ids <= EOS].any()
    assert set(steps) == {1, 2, 3, 4}
    for step in range(1, 5):
        assert masked[(steps == step)[:, None] & (ids > EOS)].mean() == pytest.approx(step / 4, abs=0.02)
    assert (noised["loss_weight"] == (5 - steps) / 4).all()
    assert set(epoch(loader(data, noise="diffusion", diffusion_weight="constant"))["loss_weight"]) == {1}


@pytest.mark.parametrize("options", RANDOM_OPTIONS)
def test_draws_depend_on_the_seed_and_the_position_alone(data, options):
    def lines(batch):
        return list(zip(batch["input_ids"].tolist(), batch["labels"].tolist(), strict=True))

    def steps(**more):
        return list(map(lines, loader(data, length=40, **options, **more)))

    whole = steps(threads=0)
    assert steps(threads=3) == whole
    assert steps(seed=1) != whole
    ranks = [steps(batch_size=4, rank=rank, world_size=2) for rank in range(2)]
    assert [first + second for first, second in zip(*ranks, strict=True)][:-1] == whole[:-1]

    stopped, resumed = (loader(data, length=40, **options) for _ in range(2))
    stopped.seek(7)
    resumed.load_state_dict(stopped.state_dict())
    assert list(map(lines, resumed)) == whole[7:]


def test_each_epoch_and_each_line_of_a_budget_has_its_own_mask(tmp_path):
    same = tokenmill.build(iter([RESIDUES * 5] * 12), write_esm(tmp_path), kind="protein")
    batches = loader(same, noise="mlm", max_tokens=400, shuffle=False)
    assert len({line.tobytes() for _ in range(2) for line in epoch(batches)["labels"]}) == 24


@pytest.mark.parametrize("keep_ends", [True, False])
def test_a_crop_starts_anywhere_and_says_where(data, keep_ends):
    batches = loader(data, length=20, overflow="crop", keep_ends=keep_ends, shuffle=False)
    served, places = epoch(batches), []
    for name, pad in [("input_ids", PAD), ("is_upper", 0)]:
        for row, line, start in zip(
            rows_in(data, name), served[name].tolist(), served["crop_start"], strict=True
        ):
            part = [row[0], *row[1:-1][start : start + 18], row[-1]] if keep_ends else row[start : start + 20]
            assert line == part + [pad] * (20 - len(part))
            places += [start / (len(row) - 20)] if len(row) > 20 else []
    assert (min(places), numpy.mean(places), max(places)) == (0, pytest.approx(0.5, abs=0.04), 1)
    assert batches.report()["cut_tokens"] == data.tokens - served["attention_mask"].sum()
    assert (epoch(batches)["crop_start"] != served["crop_start"]).mean() > 0.5


def test_a_cut_protein_keeps_its_end_also_in_shifted_labels(data):
    served = epoch(loader(data, length=5, overflow="cut", shuffle=False, labels="next"))
    for row, ids, labels in zip(
        rows_in(data), served["input_ids"].tolist(), served["labels"].tolist(), strict=True
    ):
        kept = [CLS, *row[1:-1][:3], EOS]
        assert (ids, labels) == ([*kept, PAD, PAD][:5], [*kept[1:], -100, -100, -100][:5])


def test_headers_are_served_only_when_named(data):
    assert "header" not in next(iter(loader(data)))
    assert next(iter(loader(data, columns=["header"])))["header"] == [""] * 8


def test_length_groups_serve_every_row_with_little_padding(data):
    grouped = loader(data, group_by_length=True)
    assert (
        grouped.report()["efficiency"] > 0.95 > 0.7 > loader(data, padding="longest").report()["efficiency"]
    )
    orders = [
        [row["row"] for step in range(120) for row in grouped.trace(first + step)] for first in (0, 120)
    ]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(960))
    assert orders[0] != orders[1]
    with pytest.raises(ValueError, match="grouped_global_batch 8"):
        loader(data, group_by_length=True, batch_size=4).load_state_dict(grouped.state_dict())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": "bert"}, "noise must be one of"),
        ({"noise": "mlm", "labels": "next"}, "aligned labels"),
        ({"noise": "mlm", "mlm_probability": float("nan")}, "from 0 to 1"),
        ({"noise": "mlm", "mask_replace_prob": 0.95}, "at most 1 together"),
        ({"noise": "mlm", "random_tokens": "AJ"}, 'no token "J"'),
        ({"noise": "diffusion", "diffusion_steps": 0}, "1 or more"),
        ({"overflow": "crop", "length": 2}, "no room"),
        ({"overflow": "split", "keep_ends": True}, "cut or cropped"),
        ({"group_by_length": True, "shuffle": False}, "group_by_length needs"),
    ],
)
def test_bad_options_are_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        loader(data, **options)


def test_noise_does_not_write_over_a_kept_field_named_labels(tmp_path):
    records = [{"sequence": "MKTAYIAK", "labels": 1}]
    data = tokenmill.build(
        iter(records), write_esm(tmp_path / "esm"), tmp_path / "data", kind="protein", keep="labels:int64"
    )
    with pytest.raises(ValueError, match="leave it out of `columns`"):
        loader(data, noise="mlm")
    assert epoch(loader(data, noise="mlm", columns=[]))["labels"].shape == (1, 102)


def test_data_that_cannot_take_noise_or_crops_is_refused(build, tmp_path):
    with pytest.raises(ValueError, match="mask token"):
        loader(build(iter(["text"])), noise="mlm")
    rows = counting_rows([4, 5])
    labelled = write_dataset(tmp_path / "labelled", rows, labels=rows)
    for options in [{"noise": "mlm"}, {"overflow": "crop"}]:
        with pytest.raises(ValueError, match="labels"):
            loader(labelled, **options)
