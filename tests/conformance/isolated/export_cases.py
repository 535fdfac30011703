"""The real readers get back every token and label, given the lines that `export` prints."""

import bisect
import dataclasses
import glob
import importlib
import json
import logging
import os
import shlex
import subprocess
import sys
import types
import warnings
from pathlib import Path

import datasets
import numpy as np
import pytest
import torch
import transformers
import yaml

import tokenmill
from exporting import build_all, column, joined, lines_for
from made_datasets import write_pair
from trainer_sources import SOURCES, import_streaming, taken_from

SPLITS = ["train", "validation"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_all(tmp_path_factory.mktemp("built"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def tokenizer(built):
    return transformers.AutoTokenizer.from_pretrained(built / "tokenizer", pad_token="<s>")


def run_lines(result, trainer, **names):
    exec(lines_for(result, trainer), names)
    return types.SimpleNamespace(**names)


def clone(name):
    """These trainers are run from their repositories."""
    if not os.environ.get("TOKENMILL_CLONES"):
        pytest.skip(
            "set TOKENMILL_CLONES to a folder with clones of nanoGPT, llm.c, modded-nanogpt and nanotron"
        )
    return Path(os.environ["TOKENMILL_CLONES"], name)


def unpadded(batch, name, prefix=""):
    return [
        row[mask == 1].tolist()
        for row, mask in zip(batch[prefix + name], batch[prefix + "attention_mask"], strict=True)
    ]


@pytest.mark.parametrize("version", ["pinned", "4.0.0"])
@pytest.mark.parametrize(("to", "load"), [("datasets", "load_from_disk"), ("parquet", "load_dataset")])
def test_datasets_reads_the_tables(to, load, version, built, out):
    tokenmill.export(built / "chats", out, to=to, shard_size="8K")
    code = f"""
import json, sys
sys.path[:0] = {[] if version == "pinned" else [str(SOURCES)]}
import datasets
assert {version!r} in ("pinned", datasets.__version__)
print(json.dumps({{name: split.to_dict() for name, split in datasets.{load}({str(out)!r}).items()}}))"""
    found = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    for split in SPLITS:
        ids, labels = (column(built / "chats" / split, name) for name in ("input_ids", "labels"))
        assert found[split] == {
            "input_ids": ids,
            "labels": labels,
            "attention_mask": [[1] * len(row) for row in ids],
        }


@pytest.mark.parametrize(
    ("to", "load"), [("datasets", datasets.load_from_disk), ("parquet", datasets.load_dataset)]
)
def test_no_cache_serves_an_earlier_export(to, load, tmp_path, out):
    for rows in ([[1, 2]], [[3, 4]]):
        tokenmill.export({"train": write_pair(tmp_path / "ids", rows)}, out, to=to)
        assert load(str(out))["train"].map(dict)["input_ids"] == rows


@pytest.mark.parametrize("name", ["text", "chats"])
@pytest.mark.parametrize("to", ["datasets", "parquet"])
def test_axolotl_takes_the_rows_as_tokenized(name, to, built, out):
    config = yaml.safe_load(lines_for(tokenmill.export(built / name, out, to=to), "axolotl"))
    load = taken_from(
        "axolotl/utils/data/shared.py",
        "_load_from_local_path",
        Path=Path,
        **{each: getattr(datasets, each) for each in ("load_dataset", "load_from_disk")},
    )
    check = taken_from(
        "axolotl/utils/data/wrappers.py", "_is_dataset_already_tokenized", Dataset=datasets.Dataset
    )
    for (entry,), split in zip([config["datasets"], config["test_datasets"]], SPLITS, strict=True):
        data = load._load_from_local_path(types.SimpleNamespace(**entry, data_files=None), {})[entry["split"]]
        assert check._is_dataset_already_tokenized(data)
        assert data["input_ids"] == column(built / name / split)
        assert data["labels"] == column(built / name / split, "labels" if name == "chats" else "input_ids")
        assert max(map(len, data["input_ids"])) <= config["sequence_len"]


@pytest.mark.parametrize("name", ["text", "chats"])
def test_unsloth_takes_the_rows_as_tokenized(name, built, out, tokenizer, monkeypatch):
    # The package's own start needs a GPU, and the module that prepares data does not.
    package = types.ModuleType("unsloth_zoo")
    package.__path__ = [str(SOURCES / "unsloth_zoo")]
    monkeypatch.setitem(sys.modules, "unsloth_zoo", package)
    prepare = importlib.import_module("unsloth_zoo.dataset_utils").sft_prepare_dataset
    result = tokenmill.export(built / name, out, to="datasets")
    given = run_lines(result, "TRL and unsloth", datasets=datasets, SFTConfig=types.SimpleNamespace)
    trainer = types.SimpleNamespace()
    rows = list(prepare(trainer, given.data, tokenizer, given.args, False, None, "train"))
    batch = trainer.data_collator(rows)
    assert unpadded(batch, "input_ids") == column(built / name / "train")
    assert unpadded(batch, "labels") == column(
        built / name / "train", "labels" if name == "chats" else "input_ids"
    )


def factory_batch(built, name, out, collator, tokenizer):
    """Its collators' base class, which only adds media, is the one of transformers here."""

    class WithoutMedia(transformers.DataCollatorForSeq2Seq):
        def __post_init__(self):
            pass

        def __call__(self, features):
            media = ("images", "videos", "audios")
            return super().__call__([{k: v for k, v in row.items() if k not in media} for row in features])

    config = yaml.safe_load(lines_for(tokenmill.export(built / name, out, to="datasets"), "LLaMA-Factory"))
    utils = taken_from(
        "llamafactory/data/data_utils.py", "get_dataset_module", DatasetDict=datasets.DatasetDict
    )
    module = utils.get_dataset_module(datasets.load_from_disk(config["tokenized_path"]))
    names = {
        "MultiModalDataCollatorForSeq2Seq": WithoutMedia,
        "dataclass": dataclasses.dataclass,
        "torch": torch,
    }
    collate = getattr(taken_from("llamafactory/data/collator.py", collator, **names), collator)(tokenizer)
    return module, collate(list(module["train_dataset"]))


def test_llama_factory_reads_chats(built, out, tokenizer):
    module, batch = factory_batch(built, "chats", out, "SFTDataCollatorWith4DAttentionMask", tokenizer)
    for name in ("input_ids", "labels"):
        assert unpadded(batch, name) == column(built / "chats/train", name)
        assert module["eval_dataset"][name] == column(built / "chats/validation", name)


def test_llama_factory_reads_pairs(built, out, tokenizer):
    _, batch = factory_batch(built, "pairs", out, "PairwiseDataCollatorWithPadding", tokenizer)
    for name in ("input_ids", "labels"):
        chosen, rejected = (column(built / "pairs", side + name) for side in ("chosen_", "rejected_"))
        assert unpadded(batch, name) == chosen + rejected


def test_llama_factory_reads_labelled_answers(built, out, tokenizer):
    _, batch = factory_batch(built, "unpaired", out, "KTODataCollatorWithPadding", tokenizer)
    ids, labels = (column(built / "unpaired", name) for name in ("input_ids", "labels"))
    assert (unpadded(batch, "input_ids"), unpadded(batch, "labels")) == (ids, labels)
    assert batch["kto_tags"].tolist() == [number % 3 != 0 for number in range(12)]
    starts = [np.argmax(np.array(row) != -100) for row in labels]
    for name, rows in [("input_ids", ids), ("labels", labels)]:
        assert unpadded(batch, name, "kl_") == [
            rows[i][: starts[i]] + rows[i - 1][starts[i - 1] :] for i in range(12)
        ]


def test_nanogpt(built, out):
    source = clone("nanoGPT") / "train.py"
    command = shlex.split(lines_for(tokenmill.export(built / "text", out, to="nanogpt"), "nanoGPT"))
    for split, name in zip(SPLITS, ["train", "val"], strict=True):
        tokens = joined(column(built / "text" / split))
        names = {
            "dataset": command[-1].removeprefix("--dataset="),
            "block_size": len(tokens) - 1,
            "batch_size": 1,
        }
        program = taken_from(
            source,
            "data_dir",
            "get_batch",
            os=os,
            np=np,
            torch=torch,
            device="cpu",
            device_type="cpu",
            **names,
        )
        inputs, targets = program.get_batch(name)
        assert (inputs[0].tolist(), targets[0].tolist()) == (tokens[:-1], tokens[1:])


def test_llmc(built, tmp_path, out):
    (tmp_path / "read.c").write_text(r"""
#include "llmc/dataloader.h"
int main(int count, char** arguments) {
  DataLoader loader;
  dataloader_init(&loader, arguments[1], 1, 1, 0, 1, 0);
  for (size_t i = 0; i < loader.num_tokens - loader.glob_result.gl_pathc; ++i) {
    dataloader_next_batch(&loader);
    if (loader.current_sample_idx == 1) printf("%d ", loader.inputs[0]);
    printf("%d ", loader.targets[0]);
  }
}""")
    subprocess.run(
        ["cc", "-w", "-O2", "-I", clone("llm.c"), "read.c", "-o", "read", "-lm"], cwd=tmp_path, check=True
    )
    command = shlex.split(
        lines_for(tokenmill.export(built / "text", out, to="llmc", shard_size="2K"), "llm.c")
    )
    for split, flag in zip(SPLITS, ["-i", "-j"], strict=True):
        found = subprocess.check_output([tmp_path / "read", command[command.index(flag) + 1]]).split()
        assert list(map(int, found)) == joined(column(built / "text" / split))


def test_llmc_with_llama_3(tmp_path, out):
    program = taken_from(clone("llm.c") / "train_llama3.py", "_load_data_shard", np=np)
    result = tokenmill.export(write_pair(tmp_path / "ids", [[1, 128000], [2]], "i4"), out, to="llmc")
    (file,) = glob.glob(shlex.split(lines_for(result, "llm.c"))[-1])
    assert program._load_data_shard(file).tolist() == [1, 128000, 2]


def test_modded_nanogpt(tmp_path, out):
    def unpinned(size, dtype, pin_memory):
        return torch.empty(size, dtype=dtype)

    on_cpu = types.SimpleNamespace(**vars(torch) | {"empty": unpinned})
    program = taken_from(clone("modded-nanogpt") / "train_gpt.py", "_load_data_shard", torch=on_cpu)
    rows = {"train": [[number] * 40 + [50256] for number in range(60)], "validation": [[7, 50256]]}
    splits = {split: write_pair(tmp_path / split, rows[split]) for split in SPLITS}
    given = run_lines(tokenmill.export(splits, out, to="llmc", shard_size="2K"), "modded-nanogpt")
    for split, pattern in zip(SPLITS, [given.train_files, given.val_files], strict=True):
        shards = [program._load_data_shard(Path(file)).tolist() for file in sorted(glob.glob(pattern))]
        assert joined(shards) == joined(rows[split])


def olmo_datasets(result, tokenizer, folder, **changes):
    import olmo_core.data

    end = tokenizer.convert_tokens_to_ids("<|im_end|>")
    own = olmo_core.data.TokenizerConfig(
        vocab_size=len(tokenizer), eos_token_id=end, pad_token_id=tokenizer.pad_token_id
    )
    names = run_lines(result, "OLMo-core", **vars(olmo_core.data) | {"tokenizer": own})
    for config in (names.dataset, names.eval_dataset):
        data = config.replace(work_dir=str(folder), **changes).build()
        data.prepare()
        yield [data[i] for i in range(len(data))]


def test_olmo_reads_text(built, out, tokenizer, tmp_path):
    result = tokenmill.export(built / "text", out, to="olmo", shard_size="4K")
    for split, items in zip(
        SPLITS, olmo_datasets(result, tokenizer, tmp_path, sequence_length=1), strict=True
    ):
        assert joined(item["input_ids"] for item in items) == joined(column(built / "text" / split))


def test_olmo_packs_whole_chats(built, out, tokenizer, tmp_path):
    """Each has several EOS."""
    result = tokenmill.export(built / "chats", out, to="olmo", shard_size="4K")
    for split, items in zip(SPLITS, olmo_datasets(result, tokenizer, tmp_path), strict=True):
        rows = [
            *zip(*(column(built / "chats" / split, name) for name in ("input_ids", "labels")), strict=True)
        ]
        for item in items:
            ids = [each for each in item["input_ids"].tolist() if each != tokenizer.pad_token_id]
            labels = item["input_ids"].masked_fill(~item["label_mask"], -100).tolist()
            while ids:
                row = max((row for row in rows if row[0] == ids[: len(row[0])]), key=lambda row: len(row[0]))
                assert labels[: len(row[0])] == row[1]
                rows.remove(row)
                ids, labels = ids[len(row[0]) :], labels[len(row[0]) :]
            assert set(labels) <= {-100}
        assert rows == []


def test_datatrove(built, out, tmp_path):
    from datatrove.pipeline.tokens.tokenizer import TokenizedFile
    from datatrove.utils.dataset import DatatroveFolderDataset

    rows = column(built / "text/train")
    result = tokenmill.export(built / "text", out, to="datatrove")
    data = run_lines(result, "datatrove", DatatroveFolderDataset=DatatroveFolderDataset).dataset
    assert data[0]["input_ids"].tolist() == joined(rows)[:2049]
    whole = DatatroveFolderDataset(str(out / "train"), len(joined(rows)) - 1, "*.ds", return_positions=True)[
        0
    ]
    assert whole["input_ids"].tolist() == joined(rows)
    assert whole["positions"].tolist() == joined(range(len(row)) for row in rows)

    name = yaml.safe_load(lines_for(result, "nanotron"))["tokenizer"]["tokenizer_name_or_path"]
    own = TokenizedFile(
        str(tmp_path / "own"), "00000.ds", tokenizer_name_or_path=name, save_final_metadata=True
    )
    for row in rows:
        own.write(row, None)
    own.close()
    for file in (out / "train").iterdir():
        assert file.read_bytes() == (tmp_path / "own" / file.name).read_bytes()


def test_nanotron(built, out, tokenizer):
    source = clone("nanotron") / "src/nanotron"
    names = {"dataclass": dataclasses.dataclass, "os": os, "glob": glob, "np": np, "torch": torch}
    names |= {
        "AutoTokenizer": transformers.AutoTokenizer,
        "Dataset": torch.utils.data.Dataset,
        "human_format": str,
    }
    config = yaml.safe_load(lines_for(tokenmill.export(built / "text", out, to="datatrove"), "nanotron"))
    given = taken_from(source / "config/config.py", "NanosetDatasetsArgs", **names).NanosetDatasetsArgs(
        **config["data_stages"][0]["data"]["dataset"]
    )
    assert given.tokenizer_name == config["tokenizer"]["tokenizer_name_or_path"]
    assert given.vocab_size == len(tokenizer)
    names = vars(taken_from(source / "data/s3_utils.py", "_stream_file", **names))
    wanted = ["TBFileDatasetLog", "TokenizedBytesFileDataset"]
    reader = taken_from(source / "data/tokenized_bytes.py", *wanted, **names).TokenizedBytesFileDataset
    (file,) = glob.glob(f"{given.dataset_folder[0]}/*.ds")
    tokens = joined(column(built / "text/train"))
    data = reader(file, len(tokens) - 1, np.dtype(f"u{given.token_size_in_bytes}"))
    assert data[0]["input_ids"].tolist() == tokens


def foundry_samples(result, key):
    config = yaml.safe_load(lines_for(result, "llm-foundry"))[key]["dataset"]
    data = import_streaming().StreamingDataset(local=config["local"], batch_size=1)
    return config, [data[i] for i in range(len(data))]


def test_mosaic_reads_windows(built, out):
    result = tokenmill.export(built / "text", out, to="mds", length=64, shard_size="4K")
    for split, key in zip(SPLITS, ["train_loader", "eval_loader"], strict=True):
        config, samples = foundry_samples(result, key)
        tokens = joined(column(built / "text" / split))
        assert {len(sample["tokens"]) for sample in samples} == {config["max_seq_len"]} == {64}
        assert joined(sample["tokens"] for sample in samples) == tokens[: len(tokens) // 64 * 64]


def test_mosaic_reads_empty_rows(tmp_path, out):
    rows = [[], [1, 2], [], [3]]
    result = tokenmill.export(write_pair(tmp_path / "ids", rows), out, to="mds", layout="padded")
    assert [sample["tokens"].tolist() for sample in foundry_samples(result, "train_loader")[1]] == rows


def test_mosaics_writer_gives_the_same_files(tmp_path, out):
    rows = [list(range(size)) for size in (1, 255, 256, 65535, 65536)]
    tokenmill.export(write_pair(tmp_path / "ids", rows, "i4"), out, to="mds", layout="padded")
    with import_streaming().MDSWriter(
        out=str(tmp_path / "own"), columns={"tokens": "ndarray:int32"}
    ) as writer:
        for row in rows:
            writer.write({"tokens": np.array(row, np.int32)})
    for name, read in [("shard.00000.mds", bytes), ("index.json", json.loads)]:
        assert read((out / name).read_bytes()) == read((tmp_path / "own" / name).read_bytes())


def test_llm_foundry_trains_our_labels(built, out):
    result = tokenmill.export(built / "chats", out, to="mds", shard_size="4K")
    config, samples = foundry_samples(result, "train_loader")
    options = yaml.safe_load(lines_for(result, "llm-foundry"))["tokenizer"]["kwargs"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(built / "tokenizer", pad_token="<s>", **options)
    wanted = [
        "Seq2SeqFinetuningCollator",
        "stitch_turns_decoder_only",
        "validate_target_settings",
        "ensure_list",
    ]
    wanted += [
        "_TARGET_POLICY_LOOKUP",
        *(f"_sequence_to_labels_{each}" for each in ("all", "none", "last", "cutoff")),
    ]
    source = taken_from(
        "llmfoundry/data/finetuning/collator.py",
        *wanted,
        torch=torch,
        warnings=warnings,
        log=logging.getLogger(),
        CROSS_ENTROPY_IGNORE_INDEX=-100,
    )
    del config["local"]
    batch = source.Seq2SeqFinetuningCollator(tokenizer, **config)(samples)
    suffixes = [sample["turns"][-1]["suffix"] for sample in samples]
    ids = [row + suffix for row, suffix in zip(unpadded(batch, "input_ids"), suffixes, strict=True)]
    labels = [
        row + [-100] * len(suffix) for row, suffix in zip(unpadded(batch, "labels"), suffixes, strict=True)
    ]
    assert (ids, labels) == (column(built / "chats/train"), column(built / "chats/train", "labels"))


def test_litdata_and_litgpt(built, out):
    import litdata

    result = tokenmill.export(built / "text", out, to="litdata", length=33, shard_size="4K")
    tokens = {split: joined(column(built / "text" / split)) for split in SPLITS}
    data = run_lines(result, "litdata", **vars(litdata)).dataset
    assert joined(data) == tokens["train"][: len(tokens["train"]) // 33 * 33]

    config = yaml.safe_load(lines_for(result, "litgpt"))
    names = {"dataclass": dataclasses.dataclass, "field": dataclasses.field, "Path": Path, "os": os}
    base = type("DataModule", (), {})
    module = taken_from("litgpt/data/lit_data.py", "LitData", DataModule=base, **names).LitData
    module = module(**config["data"]["init_args"], num_workers=0)
    module.connect(**config["train"])
    found = joined(batch[0] for batch in module.val_dataloader())
    assert found == tokens["validation"][: len(tokens["validation"]) // 33 * 33]


def test_litdatas_writer_gives_the_same_chunk(built, out, tmp_path):
    import litdata

    rows = column(built / "text/train")
    tokenmill.export(built / "text/train", out, to="litdata")
    cache = litdata.streaming.Cache(str(tmp_path), chunk_size=10**6, item_loader=litdata.TokensLoader())
    for number, row in enumerate(rows):
        cache[number] = torch.tensor(row, dtype=torch.int32)
    cache.done()
    assert (out / "chunk-0-0.bin").read_bytes() == (tmp_path / "chunk-0-0.bin").read_bytes()
    assert joined(litdata.StreamingDataset(str(out), item_loader=litdata.TokensLoader(1))) == joined(rows)


@pytest.mark.parametrize("name", ["text", "chats"])
def test_bridge(name, built, out):
    class Base:
        """What GPTSFTDataset adds to the packed ones."""

        def __init__(self, file_path, tokenizer, **options):
            vars(self).update(options, file_path=file_path, tokenizer=tokenizer, virtual_tokens=0)
            self._load_dataset()
            self._build_samples_mapping()

    result = tokenmill.export(built / name, out, to="bridge", length=400, shard_size="8K")
    specs = run_lines(result, "Megatron-Bridge", PackedSequenceSpecs=types.SimpleNamespace).specs
    folder = "megatron/bridge/data/packing/"
    names = {"np": np, "torch": torch, "os": os, "glob": glob, "Path": Path, "bisect": bisect}
    names |= {
        "logger": logging.getLogger(),
        "MultiStorageClientFeature": types.SimpleNamespace(is_enabled=bool),
    }
    names = vars(taken_from(folder + "paths.py", "_resolve_parquet_paths", "_is_parquet_file", **names))
    names = vars(taken_from(folder + "gpt_sft.py", "GPTSFTPackedDataset", GPTSFTDataset=Base, **names))
    names |= {"resolve_packed_parquet_paths": names["_resolve_parquet_paths"]}
    wanted = ["GPTSFTPackedParquetDataset", "_lazy_import_pyarrow", "REQUIRED_COLUMNS"]
    reader = taken_from(folder + "parquet.py", *wanted, **names).GPTSFTPackedParquetDataset
    reader._collate_item = lambda self, item, max_length, pad_id: np.array(item)
    options = {"answer_only_loss": True, "max_num_samples": None, "enable_global_batch_packing": False}
    options |= {"pad_to_max_length": True, "max_seq_length": specs.packed_sequence_size}
    for split, path in zip(SPLITS, [specs.packed_train_data_path, specs.packed_val_data_path], strict=True):
        data, found = reader(path, types.SimpleNamespace(eos_id=0), **options), []
        for number in range(len(data)):
            batch = data.collate_fn([data[number]])
            starts = torch.nonzero(batch["position_ids"][0] == 0).flatten()[1:].tolist()
            labels = batch["labels"][0].masked_fill(batch["loss_mask"][0] == 0, -100)
            found += zip(
                *(
                    [row.tolist() for row in each.tensor_split(starts)]
                    for each in (batch["tokens"][0], labels)
                ),
                strict=True,
            )
        ids = column(built / name / split)
        labels = column(built / name / split, "labels") if name == "chats" else ids
        assert sorted(found) == sorted((row[:-1], own[1:]) for row, own in zip(ids, labels, strict=True))
