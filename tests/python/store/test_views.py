"""Indexing and views. The conformance suite compares them with `datasets`."""

import pickle
import random

import numpy as np
import pytest

import tokenmill
from building import dropped_of, lines_of, many_texts, texts_of
from made_datasets import counting_rows, write_pair
from tokenmill.megatron import GPTDataset, GPTDatasetConfig
from views import plain, some_view

TEXTS = many_texts(120)


@pytest.fixture
def dataset(build, tmp_path):
    """It has two parts."""
    records = [{"text": text, "n": n, "url": f"u{n}"} for n, text in enumerate(TEXTS)]
    build(records[:50], keep=["n:int64", "url:text"])
    return build(records[50:], keep=["n:int64", "url:text"], append=True)


def columns_of(dataset, rows):
    return {name: [plain(dataset[row][name]) for row in rows] for name in dataset.columns}


@pytest.mark.parametrize(
    "index", [slice(10, 20), slice(-3, None), slice(500), slice(9, 2, -3), [1, 5, 1, -1]]
)
def test_slices_and_lists_give_a_dict_of_lists(dataset, index):
    assert plain(dataset[index]) == columns_of(dataset, np.arange(120)[index])


def test_columns_masks_and_mistakes(dataset):
    assert dataset["url"] == [f"u{n}" for n in range(120)]
    assert dataset[np.arange(120) % 50 == 0]["n"] == dataset[range(0, 120, 50)]["n"] == [0, 50, 100]
    assert dataset[np.array(3)]["n"] == dataset[np.int8(3)]["n"] == 3
    assert dataset[5:5] == {"input_ids": [], "n": [], "url": []}
    for index, error in [("URL", KeyError), ([120], IndexError), ([True], IndexError), ([0.5], TypeError)]:
        with pytest.raises(error):
            dataset[index]
    with pytest.raises(TypeError, match="returned None"):
        dataset.filter(lambda row: None)
    assert "3 of 120 rows" in repr(dataset.select([4, 2, 0]))
    assert "columns ['input_ids', 'n', 'url']" in repr(dataset)


@pytest.mark.parametrize("seed", range(15))
def test_a_chain_of_views_serves_as_its_copy_does(dataset, tmp_path, seed):
    view, _ = some_view(dataset, random.Random(seed))
    reference = columns_of(dataset, view["n"])
    assert plain(view[:]) == plain(pickle.loads(pickle.dumps(view))[:]) == reference
    assert np.shares_memory(view[0]["input_ids"], dataset[view[0]["n"]]["input_ids"])
    assert view.tokens == sum(map(len, reference["input_ids"]))
    assert texts_of(view) == [TEXTS[n] for n in reference["n"]]

    saved = view.save(tmp_path / "saved")
    saved.verify()
    assert plain(saved[:]) == reference
    assert lines_of(saved) == lines_of(view) == [n + 1 if n < 50 else n - 49 for n in reference["n"]]
    assert len(dropped_of(saved)) == 120 - len(set(reference["n"]))
    assert saved.manifest["records"]["kept"] == len(view)
    assert tokenmill.diff(view, saved)["equal"]
    assert view.inspect()["lengths"] == saved.inspect()["lengths"]
    for layout in ("windows", "padded", "packed"):
        ours, theirs = (
            tokenmill.Loader(data, batch_size=2, length=200, layout=layout) for data in (view, saved)
        )
        assert [plain(batch["input_ids"]) for batch in ours] == [
            plain(batch["input_ids"]) for batch in theirs
        ]


def test_views_serve_operations(dataset, tmp_path):
    odd, even = dataset.select(range(119, 0, -2)), dataset.select(range(0, 120, 2))
    assert tokenmill.merge([odd, even], tmp_path / "merged")["n"] == odd["n"] + even["n"]
    chosen = tokenmill.select([odd, even], tmp_path / "chosen", rows="58:63", exclude_rows=[61])
    assert chosen["n"] == [3, 1, 0, 4]
    paired = tokenmill.prompts.pair(odd, even, output=tmp_path / "paired")
    assert plain(paired["sw_input_ids"]) == plain(even["input_ids"])
    assert not tokenmill.diff(odd, even)["equal"]
    with pytest.raises(tokenmill.DatasetError, match="would replace the input"):
        tokenmill.merge(odd, dataset.path)


def test_a_saved_view_is_reused_only_for_the_same_rows(dataset, tmp_path):
    for rows in ([0, 2], [2, 0], [0, 3], range(2), range(1, 3)):
        assert dataset.select(rows).save(tmp_path / "out")["n"] == list(rows)


def test_a_loader_tells_one_view_from_another(dataset):
    def loader(view):
        return tokenmill.Loader(view, batch_size=2, length=16)

    state = loader(dataset.shuffle(seed=1)).state_dict()
    loader(dataset.shuffle(seed=1)).load_state_dict(state)
    with pytest.raises(tokenmill.DatasetError, match="other data"):
        loader(dataset.shuffle(seed=2)).load_state_dict(state)


def test_a_view_of_a_bare_pair(tmp_path):
    rows = counting_rows([3, 0, 2, 4])
    view = tokenmill.open(write_pair(tmp_path / "pair", rows)).select([3, 1, 0])
    saved = pickle.loads(pickle.dumps(view)).save(tmp_path / "out")
    assert plain(saved["input_ids"]) == [list(rows[row]) for row in (3, 1, 0)]
    assert [entry["line"] for entry in dropped_of(saved)] == [3]


def test_a_row_that_one_of_several_views_has_is_not_listed_as_dropped(dataset, tmp_path):
    first, second = dataset.select(range(50)), dataset.select(range(119, 59, -1))
    for write in tokenmill.merge, tokenmill.select:
        both = write([first, second], tmp_path / "both")
        assert [entry["line"] for entry in dropped_of(both)] == list(range(1, 11))
        assert both.manifest["records"]["read"] == both.manifest["history"][-1]["rows_in"] == 120
    assert dropped_of(tokenmill.merge([first, dataset.path], tmp_path / "more")) == []


def test_inspect_gives_no_share_of_the_records_of_other_rows(build, tmp_path):
    whole = build(iter(TEXTS), max_length=3)
    assert 0.5 < whole.inspect()["shares"]["cut"] <= 1
    view = whole.select(range(5))
    assert view.inspect()["built"]["records"] is None
    assert view.inspect()["shares"]["dropped"] is None
    for some in view, view.save(tmp_path / "some"):
        assert some.inspect()["shares"]["cut"] is None


def test_megatrons_samples_are_a_views_own_under_the_datasets_tokenizer(dataset, tmp_path):
    def sample(rows):
        config = GPTDatasetConfig(
            random_seed=1,
            sequence_length=8,
            blend=([rows], None),
            split="1,0,0",
            format="numpy",
            path_to_cache=str(tmp_path / "cache"),
            tokenizer=dataset.tokenizer,
            reset_position_ids=False,
            reset_attention_mask=False,
            eod_mask_loss=False,
        )
        return GPTDataset(rows, config)[3]["tokens"].tolist()

    for seed in range(2):
        view = dataset.shuffle(seed)
        assert sample(view) == sample(view.save(tmp_path / str(seed)))


def test_the_path_of_one_side_does_not_lead_to_both(build):
    with pytest.raises(ValueError, match=r"(?s)no folder of its own.*save"):
        _ = build(iter(many_texts(50))).train_test_split(test_size=0.3)["train"].path
