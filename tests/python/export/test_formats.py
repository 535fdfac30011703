"""What each format holds. tests/conformance has the real readers; here the files are read with NumPy."""

import gzip
import hashlib
import itertools
import json
import pickle
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tokenmill
from building import write
from exporting import build_all, column, documents, joined, views_of
from made_datasets import counting_rows, write_dataset, write_pair

TOY = [[11, 12, 99], [21, 22, 23, 24, 99], [31, 99], [41, 42, 43, 99]]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_all(tmp_path_factory.mktemp("built"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def numbers_in(folder, pattern, dtype, skip=0):
    return joined(np.fromfile(file, dtype, offset=skip) for file in sorted(folder.glob(pattern)))


def table_in(folder):
    streams = [pa.ipc.open_stream(file).read_all() for file in sorted(folder.glob("*.arrow"))]
    return pa.concat_tables(streams or map(pq.read_table, sorted(folder.glob("*/*.parquet"))))


def samples_in(folder, key):
    """Of MDS or litdata, as bytes."""
    for entry in json.loads((folder / "index.json").read_text())[key]:
        content = (folder / (entry.get("filename") or entry["raw_data"]["basename"])).read_bytes()
        offsets = np.frombuffer(content, "<u4", int.from_bytes(content[:4], "little") + 1, 4)
        assert offsets[-1] == len(content)
        yield from (content[start:end] for start, end in itertools.pairwise(offsets))


def ids_in(folder, to):
    if to in ("datasets", "parquet", "bridge"):
        return joined(table_in(folder)["input_ids"].to_pylist())
    if to == "litdata":
        return joined(np.frombuffer(sample, "<i4") for sample in samples_in(folder, "chunks"))
    if to == "mds":
        return joined(
            np.frombuffer(one[5 + 2 ** (one[4] % 4) :], "<i4") for one in samples_in(folder, "shards")
        )
    pattern = {"nanogpt": "train.bin", "llmc": "train_*", "olmo": "train/*.npy", "datatrove": "train/*.ds"}[
        to
    ]
    return numbers_in(folder, pattern, "<u2", 1024 if to == "llmc" else 0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "to", ["datasets", "parquet", "nanogpt", "llmc", "olmo", "datatrove", "mds", "litdata"]
)
def test_random_rows_arrive_in_order_for_any_shards_and_threads(to, seed, tmp_path):
    draw = random.Random(seed)
    rows = counting_rows([draw.choice([0, 1, 2, 40, 300]) for _ in range(draw.randint(1, 60))] + [3, 0])
    data = write_dataset(tmp_path / "data", rows, cuts=sorted(draw.sample(range(len(rows)), 2)))
    if to not in ("datasets", "parquet", "litdata", "mds"):
        data = write_pair(tmp_path / "pair/ids", rows)
    options = {"layout": "padded"} if to == "mds" else {}
    if to != "nanogpt":
        options["shard_size"] = draw.choice([200, 3000, "1M"])

    def files(threads):
        folder = tmp_path / str(threads)
        tokenmill.export(data, folder, to=to, threads=threads, **options)
        return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.*")}

    assert files(1) == files(5)
    assert ids_in(tmp_path / "1", to) == joined(rows)


@pytest.mark.parametrize("to", ["datasets", "olmo", "datatrove", "mds", "litdata"])
def test_a_shard_of_many_chunks(to, tmp_path, out):
    rows = np.random.default_rng(0).integers(0, 60000, (1500, 700)).tolist()
    options = {"layout": "padded"} if to == "mds" else {}
    tokenmill.export(write_pair(tmp_path / "ids", rows), out, to=to, threads=3, **options)
    assert ids_in(out, to) == joined(rows)
    ends = list(range(700, 1500 * 700 + 1, 700))
    if to == "olmo":
        lines = gzip.decompress((out / "train/tokens-00000.csv.gz").read_bytes()).decode().split()
        assert lines == [f"{end - 700},{end}" for end in ends]
    if to == "datatrove":
        assert numbers_in(out, "train/*.index", "<u8") == ends
        assert (out / "train/00000.ds.metadata").read_text() == "Unknown Tokenizer|2\n1050000\n1.05 MT"


def test_mds_has_the_bytes_of_mosaics_writer(tmp_path, out):
    tokenmill.export(write_pair(tmp_path / "ids", TOY), out, to="mds", layout="padded")
    digest = hashlib.md5((out / "shard.00000.mds").read_bytes()).hexdigest()
    assert digest == "0cf9babb430055d161c7aba483219e9d"


def test_mds_has_only_whole_windows_and_counts_the_rest(tmp_path, out):
    result = tokenmill.export(write_pair(tmp_path / "ids", TOY), out, to="mds", length=4)
    assert [np.frombuffer(sample, "<i4").tolist() for sample in samples_in(out, "shards")] == [
        joined(TOY)[start : start + 4] for start in (0, 4, 8)
    ]
    assert result["splits"] == {"train": {"rows": 4, "samples": 3, "tokens": 12, "left_over_tokens": 2}}


def test_mds_has_a_chat_as_turns(tmp_path, out):
    labels = [[-100, 2, -100, -100, 9, -100], [7, 9]]
    tokenmill.export(
        write_dataset(tmp_path / "data", [[1, 2, 3, 4, 9, 5], [7, 9]], labels=labels), out, to="mds"
    )
    assert [json.loads(sample[4:]) for sample in samples_in(out, "shards")] == [
        [{"input_ids": [1], "labels": [2]}, {"input_ids": [3, 4], "labels": [9], "suffix": [5]}],
        [{"input_ids": [], "labels": [7, 9]}],
    ]


def test_the_sentences_of_a_pair_stay_one_document(tmp_path, out):
    rows = [[], TOY[0], TOY[1], [], [], TOY[2], TOY[3], []]
    tokenmill.export(write_pair(tmp_path / "ids", rows, boundaries=[0, 1, 4, 6, 7, 8]), out, to="datatrove")
    assert numbers_in(out, "train/*.index", "<u8") == [8, 10, 14]


def test_wide_ids_get_wide_files(tmp_path, out):
    data = write_pair(tmp_path / "ids", [[1, 70000], [2]], "i4")
    assert "train_llama3.py" in tokenmill.export(data, out, to="llmc")["configuration"]
    assert numbers_in(out, "*.bin", "<u4") == [20240801, 7, 3, *[0] * 253, 1, 70000, 2]
    assert "uint32" in tokenmill.export(data, out, to="olmo")["configuration"]
    assert numbers_in(out, "train/*.npy", "<u4") == [1, 70000, 2]


def test_nanogpt_is_told_the_vocabulary(built, tmp_path, out):
    tokenmill.export(built / "text", out, to="nanogpt")
    assert numbers_in(out, "val.bin", "<u2") == joined(column(built / "text/validation"))
    size = len(tokenmill.open(built / "text/train").tokenizer)
    assert pickle.loads((out / "meta.pkl").read_bytes()) == {"vocab_size": size}
    result = tokenmill.export(write_pair(tmp_path / "ids", [[5, 60000]], "i4"), out, to="nanogpt")
    assert pickle.loads((out / "meta.pkl").read_bytes()) == {"vocab_size": 60001}
    assert result["notes"] == ["nanoGPT also needs a val.bin: build with a validation_share="]


@pytest.mark.parametrize(
    ("name", "layout", "length"),
    [("text", "windows", 50), ("text", "packed", 50), ("text", "padded", 50), ("chats", "packed", 200)],
)
def test_samples_are_the_loaders_without_padding(name, layout, length, built, out):
    data = built / name / "train"
    tokenmill.export(data, out, to="parquet", layout=layout, length=length, shard_size="10K")
    loader = tokenmill.Loader(data, layout=layout, length=length, batch_size=1, shuffle=False)
    for sample, batch in zip(table_in(out).to_pylist(), loader, strict=True):
        real = batch["segment_ids" if layout == "packed" else "attention_mask"] != 0
        assert sample["input_ids"] == batch["input_ids"][real].tolist()
        assert sample["labels"] == batch["labels"][real].tolist()
        if layout == "packed":
            assert joined(map(range, sample["seq_lengths"])) == batch["position_ids"][real].tolist()
            assert "attention_mask" not in sample


def test_bridge_has_its_mask_shifted_within_each_row(tmp_path, out):
    data = write_dataset(tmp_path / "data", [[1, 2, 3], [4, 5]], labels=[[-100, -100, 3], [4, 5]])
    tokenmill.export(data, out, to="bridge", length=8)
    assert table_in(out).to_pylist() == [
        {"input_ids": [1, 2, 3, 4, 5], "loss_mask": [0, 1, 0, 1, 0], "seq_start_id": [0, 3]}
    ]


@pytest.mark.parametrize("to", ["datasets", "parquet"])
def test_tables_carry_every_column(to, tmp_path, out):
    others = {"url": ["a", "é"], "box": np.arange(12).reshape(2, 2, 3), "scores": [[0.5], []]}
    data = write_dataset(tmp_path / "data", [[1, 2], [3]], cuts=[1], **others)
    tokenmill.export(data, out, to=to)
    assert table_in(out).to_pydict() == {
        "input_ids": [[1, 2], [3]],
        "labels": [[1, 2], [3]],
        **others,
        "box": others["box"].tolist(),
        "attention_mask": [[1, 1], [1]],
    }
    assert "| train | 2 | 3 |" in (out / "README.md").read_text()
    tokenmill.export(data, out, to=to, columns="url")
    assert table_in(out).column_names == ["input_ids", "labels", "url", "attention_mask"]


def test_kept_json_has_one_type_in_all_splits(build, tmp_path, out):
    def scored(name, score):
        return build([{"text": "a", "score": score}], keep="score", output=tmp_path / name)

    tokenmill.export({"train": scored("a", 1), "test": scored("b", 0.5)}, out, to="parquet")
    assert table_in(out)["score"].to_pylist() == [0.5, 1.0]


def test_kto_rows_get_the_answer_of_the_row_before(tmp_path, out):
    rows, labels = [[1, 2, 3], [4, 5, 6, 7]], [[-100, 2, 3], [-100, -100, 6, -100]]
    data = write_dataset(tmp_path / "data", rows, labels=labels, label=np.array([1, 0], "u1"))
    tokenmill.export(data, out, to="datasets")
    table = table_in(out).to_pydict()
    assert table["kl_input_ids"] == [[1, 6, 7], [4, 5, 2, 3]]
    assert table["kl_labels"] == [[-100, 6, -100], [-100, -100, 2, 3]]
    assert table["kto_tags"] == [True, False]


def test_the_chosen_side_alone_is_data_for_fine_tuning(built, out):
    tokenmill.export(built / "pairs", out, to="datasets", columns=[])
    assert table_in(out).column_names == ["input_ids", "labels", "attention_mask"]
    assert table_in(out)["labels"].to_pylist() == column(built / "pairs", "chosen_labels")


@pytest.mark.parametrize("name", ["pairs", "unpaired"])
def test_naming_a_column_keeps_preferences_whole(name, built, tmp_path, out):
    tokenmill.export(built / name, tmp_path / "all", to="datasets")
    for wanted in tokenmill.open(built / name).columns:
        tokenmill.export(built / name, out, to="datasets", columns=wanted)
        assert table_in(out) == table_in(tmp_path / "all")


@pytest.mark.parametrize("to", ["datasets", "olmo", "mds", "bridge"])
def test_bad_answers_never_become_data_for_fine_tuning(to, built, out):
    data = tokenmill.open(built / "unpaired")
    with pytest.raises(tokenmill.Error, match="row 1 is a bad answer"):
        tokenmill.export(data.select([1, 3]), out, to=to, columns=[])
    assert tokenmill.export(data.select([1, 2]), out, to=to, columns=[])["splits"]["train"]["rows"] == 2


def test_weights_that_are_left_out_are_named(tmp_path, out):
    data = write_dataset(tmp_path / "data", [[1, 2]], loss_scale=[[0.5, 1.0]], url=["a"])
    assert tokenmill.export(data, out, to="olmo", columns=[])["notes"] == [
        'these columns say what to train, and are left out as asked: "loss_scale"'
    ]


@pytest.mark.parametrize("options", [{"to": "mds"}, {"to": "nanogpt"}, {"to": "parquet", "layout": "packed"}])
def test_the_classes_of_prompts_are_not_dropped(options, build, out):
    data = build([{"sentence": "good", "label": 1}], kind="prompt", task="glue/sst2")
    with pytest.raises(tokenmill.Error, match='"label", which says what to train'):
        tokenmill.export(data, out, **options)


def test_kept_text_counts_for_the_size_of_files_and_batches(tmp_path, out):
    data = write_dataset(tmp_path / "data", [[1]] * 24, page=["a" * 500_000] * 24)
    tokenmill.export(data, out, to="datasets", shard_size=6_100_000)
    batches = [[len(batch) for batch in pa.ipc.open_stream(file)] for file in out.glob("*.arrow")]
    assert batches == [[5, 5, 2]] * 2


def test_litdata_says_what_its_reader_would_drop(tmp_path, out):
    data = write_pair(tmp_path / "ids", TOY)
    result = tokenmill.export(data, out, to="litdata", length=4)
    assert ids_in(out, "litdata") == joined(TOY)[:12]
    assert (result["splits"]["train"]["left_over_tokens"], result["notes"]) == (2, [])
    assert "the reader drops" in tokenmill.export(data, out, to="litdata")["notes"][0]


@pytest.mark.parametrize("dtype", ["uint16", "int32"])
@pytest.mark.parametrize("to", ["nanogpt", "llmc", "olmo", "datatrove"])
def test_built_rows_arrive_across_parts_and_views(to, dtype, build, tmp_path, out):
    for seed in range(3):
        texts = [{"text": ""}, *documents(20, seed), {"text": ""}]
        corpus = write(tmp_path / f"{seed}.jsonl", "".join(json.dumps(text) + "\n" for text in texts))
        data = build(
            corpus, output=tmp_path / "data", append=seed > 0, dtype=dtype, eod=False, keep_empty=True
        )
    assert len(data) == 66
    for view in [data, data.select(range(3, 20)), *(view for view, _ in views_of(data))]:
        tokenmill.export(view, out, to=to)
        assert ids_in(out, to) == joined(view["input_ids"])


def test_the_card_names_no_local_folder(built, out):
    tokenmill.export(built / "chats", out, to="parquet")
    card = (out / "README.md").read_text()
    assert "`tokenizer`" in card and str(built) not in card


def test_the_card_names_no_folder_that_is_elsewhere_now(built, tmp_path, out, monkeypatch):
    monkeypatch.chdir(built.parent)
    data = tokenmill.build(documents(1), tokenizer=f"./{built.name}/tokenizer", output=tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    tokenmill.export(data, out, to="parquet")
    assert "tokenizer `tokenizer`" in (out / "README.md").read_text()


@pytest.mark.parametrize(
    ("name", "to", "options", "message"),
    [
        *(("chats", to, {}, "take no labels") for to in ("nanogpt", "llmc", "datatrove", "litdata")),
        *((name, "olmo", {}, "cannot hold preference data") for name in ("pairs", "unpaired")),
        ("pairs", "parquet", {"layout": "packed"}, "cannot hold preference data"),
        ("chats", "bridge", {"length": 20}, r"above 20 tokens: the longest has \d+, and the first is row 0"),
        ("pairs", "datasets", {"length": 20}, "above 20 tokens"),
        ("text", "mds", {"length": 10**6}, "fill no window"),
    ],
)
def test_data_that_a_format_cannot_hold_is_refused(name, to, options, message, built, out):
    with pytest.raises(tokenmill.Error, match=message):
        tokenmill.export(built / name, out, to=to, **options)
    assert list(out.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("to", "columns", "message"),
    [
        ("nanogpt", {"input_ids": [[1], [65536]]}, "row 1 of train has the id 65536"),
        ("olmo", {"input_ids": [[1, -100]]}, "has the id -100"),
        ("olmo", {"input_ids": [[1, 2]], "labels": [[2, -100]]}, "a label that is not its token"),
        (
            "bridge",
            {"input_ids": [[1, 2]], "loss_scale": [[0.5, 1.0]]},
            '"loss_scale", which says what to train',
        ),
        ("mds", {"input_ids": [[1, 2], [1, 3]], "labels": [[-100, 2], [-100, 3]]}, "would add an EOS"),
        ("mds", {"input_ids": [[1, 2]], "labels": [[-100, -100]]}, "no trained token"),
        ("parquet", {"input_ids": [[], []]}, "no token to export"),
    ],
)
def test_rows_that_would_change_their_meaning_are_refused(to, columns, message, tmp_path, out):
    with pytest.raises(tokenmill.Error, match=message):
        tokenmill.export(write_dataset(tmp_path / "data", **columns), out, to=to)
    assert not out.exists()


def test_a_vocabulary_too_large_for_nanogpt_is_refused(tmp_path, out):
    data = tokenmill.open(write_pair(tmp_path / "ids", TOY, "i4"), vocab_size=100_000)
    with pytest.raises(tokenmill.Error, match="this tokenizer has 100,000 ids"):
        tokenmill.export(data, out, to="nanogpt")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": "llmc", "length": 8}, "takes no length="),
        ({"to": "bridge", "layout": "windows"}, "the only layout is packed"),
        ({"to": "litdata", "layout": "packed"}, "the only layout is windows"),
        ({"to": "mds", "layout": "packed"}, "no bounds"),
        ({"to": "mds", "shard_size": "3G"}, "2.0 GiB at most"),
        ({"to": "nanogpt", "shard_size": "1G"}, "one file for each split"),
        ({"to": "parquet", "columns": ["title"]}, 'no column "title"'),
        ({"to": "jsonl"}, "to must be one of"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message, built, out):
    with pytest.raises(ValueError, match=message):
        tokenmill.export(built / "text", out, **options)
