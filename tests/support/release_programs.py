"""Programs that were written for release 0.1.0, and that run under it and under today's code.

    release_programs.py PROGRAM [ARGUMENT]

Each works in the current folder, and leaves what it saw in seen.json. It uses that release's test helpers.
"""

import ast
import contextlib
import hashlib
import itertools
import json
import os
import random
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy

import tokenmill

RELEASE = Path(os.environ["RELEASE_FOLDER"])
SAMPLE = RELEASE / "examples/sample"
QWEN, VISION = "Qwen/Qwen2.5-7B-Instruct", "Qwen/Qwen2.5-VL-7B-Instruct"

COMMANDS = f"""
build corpus/ -t sample -o data/web
build books.jsonl -t sample -o data/books --dtype int32
build kept.jsonl -t sample -o data/kept --keep id:text --keep n:int64 --keep x:float32 --keep meta --bad-records skip
build corpus/ -t sample -o data/split --validation-share 0.2
build many.jsonl -t sample -o data/many
build many.jsonl -t sample -o data/shards/0 --shard 0/2
build many.jsonl -t sample -o data/shards/1 --shard 1/2
merge data/shards --in-place
merge data/web data/many -o data/merged
build talks.jsonl --as chat -t {QWEN} -o data/chats
build talks.jsonl --as chat -t {QWEN} -o data/named --chat-template qwen2_5 --loss-scale --row-per-answer
build pairs.jsonl --as chat -t {QWEN} -o data/pairs --pairs
build images.jsonl --as chat -t {VISION} -o data/vision --media-dir pictures
build clean.jsonl --as prompt --task glue/sst2 -t roberta -o data/clean
build marked.jsonl --as prompt --task glue/sst2 -t roberta -o data/marked
pair data/clean data/marked -o data/paired
build sst2.tsv --as prompt --prompt {{sentence}}[K][T][T][P] -t roberta -o data/keyed
build proteome.fasta.gz --as protein -t esm -o data/proteins --keep-case
calibrate documents books.jsonl -t sample -o data/calibration --samples 8 --length 16
megatron preprocess --input books.jsonl --output-prefix data/pair --append-eod --workers 1 \
    --tokenizer-type GPT2BPETokenizer --vocab-file vocab.json --merge-file merges.txt
"""  # noqa: E501

PADDED, PACKED = {"layout": "padded", "length": 32}, {"layout": "packed", "length": 32}
LOADERS = {
    "windows": ("web", {}),
    "windows in order, with the next token": ("web", {"shuffle": False, "labels": "next"}),
    "isolated windows": ("many", {"isolate_rows": True}),
    "a bare pair": ("pair_text_document", {}),
    "shards": ("shards", PACKED),
    "a merge": ("merged", PADDED),
    "a split": ("split/train", PADDED | {"overflow": "split"}),
    "kept columns": ("kept", PADDED),
    "chats without a layout": ("chats", {}),
    "isolated chats": ("chats", {"isolate_rows": True}),
    "padded chats": ("chats", {"layout": "padded", "length": 96}),
    "packed chats": ("named", {"layout": "packed", "length": 160}),
    "a budget": ("chats", {"layout": "padded", "length": None, "max_tokens": 400, "batch_size": None}),
    "length groups": ("chats", {"layout": "padded", "length": None, "group_by_length": True}),
    "preference pairs": ("pairs", {"layout": "padded", "length": None}),
    "images": ("vision", {"layout": "padded", "length": None}),
    "paired prompts": ("paired", {"layout": "padded", "length": None}),
    "cut prompts": ("clean", PADDED),
    "prompts with slots": ("keyed", {"layout": "padded", "length": 48}),
    "masked proteins": ("proteins", PADDED | {"overflow": "crop", "noise": "mlm"}),
    "diffused proteins": ("proteins", PADDED | {"noise": "diffusion"}),
    "calibration samples": ("calibration/calibration", {"layout": "padded", "length": 16}),
    "a mix": ({"web": 0.7, "books": 0.3}, {}),
    "a packed mix": ({"many": 1, "web": 2}, PACKED),
    "a padded mix of chats": ({"chats": 1, "named": 3}, {**PADDED, "length": 96, "columns": ["labels"]}),
}


def plain(value):
    """Whatever has no plain form is None, and so is not compared."""
    if hasattr(value, "tolist"):
        value = value.tolist()
        # Whether a mask holds booleans or numbers is told by the changelog, and `==` does not see it.
        return value if numpy.size(value) <= 4096 else digest(numpy.asarray(value, float).tobytes())
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items() if isinstance(key, str)}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, str):
        return value.replace(os.getcwd(), ".")
    return value if isinstance(value, int | float) else None


def digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def inputs():
    from doc_files import jsonl, write, write_inputs, write_qwen_models
    from prompt_tokenizers import write_models
    from proteins import random_sequences, write_esm

    here, draw = Path(), random.Random(0)
    texts = [json.loads(line)["text"] for line in (SAMPLE / "corpus.jsonl").read_bytes().splitlines()]
    chats = [json.loads(line) for line in (SAMPLE / "chats.jsonl").read_bytes().splitlines()]
    write_inputs(here, [*texts, " ".join(texts) * 4] * 4, chats[:3], random_sequences(40, 200))
    write_qwen_models(here)
    write_esm(here / "esm")
    Path("sample").symlink_to(SAMPLE / "tokenizer")
    Path("models").mkdir()
    write_models(here / "models", SAMPLE / "tokenizer", texts)["roberta"].rename("roberta")

    def words():
        return " ".join(draw.choices(" ".join(texts).split(), k=draw.randint(1, 12)))

    def chat(turns, start=""):
        roles = ["user", "assistant"] * turns
        return [{"role": role, "content": start * (role == "user") + words()} for role in roles]

    kept = [{"text": words(), "id": f"é{n}", "n": -n, "x": n / 8, "meta": {"k": [n]}} for n in range(40)]
    write(here / "kept.jsonl", jsonl([*kept[:20], {**kept[0], "text": ""}]) + "{\n" + jsonl(kept[20:]))
    write(here / "many.jsonl", jsonl({"text": words()} for _ in range(1500)))
    write(here / "talks.jsonl", jsonl({"messages": chat(draw.randint(1, 3))} for _ in range(40)))
    write(
        here / "pairs.jsonl",
        jsonl({"prompt": words(), "chosen": words(), "rejected": "no"} for _ in range(20)),
    )
    write(
        here / "images.jsonl",
        jsonl({"messages": chat(1, "<image>"), "images": ["mill.jpg"]} for _ in range(9)),
    )


def build():
    for line in COMMANDS.strip().splitlines():
        extra = ["--max-bad-share", "0.5"] * ("--bad-records" in line)
        subprocess.run(["tokenmill", *line.split(), *extra], check=True)


def read():
    """Every dataset below this folder."""
    found = {}
    manifests = [file for file in Path().rglob("manifest.json") if file.parts[0] != "cache"]
    paths = [file.parent for file in manifests if "rows" in json.loads(file.read_text())]
    paths += [file.with_suffix("") for file in Path().rglob("*_document.idx")]
    for path in paths:
        data = tokenmill.open(path)
        rows = range(len(data))
        found[str(path)] = {name: plain([data[row][name] for row in rows]) for name in data.columns}
        found[str(path)] |= {"origins": plain([data.origin(row) for row in rows]), "tokens": data.tokens}
        if path.is_dir() and data.manifest.get("tokenizer"):
            found[str(path)]["texts"] = [data.decode(row) for row in rows]
            found[str(path)]["ids of its tokenizer"] = data.tokenizer.encode("A mill, LAGV 中")
            found[str(path)]["dropped"] = (data.manifest["records"] or {}).get("dropped")
    return found


def open_loader(name, rank, ranks):
    names, options = LOADERS[name]
    mix = f"data/{names}" if isinstance(names, str) else {f"data/{key}": names[key] for key in names}
    options = {"batch_size": 4 // ranks, "length": 64, "seed": 3, **options}
    return tokenmill.Loader(mix, rank=rank, world_size=ranks, **options)


def batches(loader, count):
    return plain(list(itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), count)))


def save_loaders():
    """At the start, near an epoch's end, at its end, and in the next with steps left out."""
    states = {}
    for name in LOADERS:
        loader = open_loader(name, 0, 1)
        steps, states[name] = len(loader), [loader.state_dict()]
        for count in (steps - 1, 1, 1):
            batches(loader, count)
            states[name].append(loader.state_dict())
        loader.skip(loader.step + 1, loader.step + 3)
        states[name].append(loader.state_dict())
    Path("loaders.json").write_text(json.dumps(states))


def resume_loaders():
    """On as many ranks as before and on more, and then again from the state that this gives."""
    found = {}
    for name, states in json.loads(Path("loaders.json").read_text()).items():
        for (number, state), place in itertools.product(enumerate(states), [(0, 1), (1, 2)]):
            served = found.setdefault(name, {})[f"state {number} on rank {place}"] = []
            for _ in range(2):
                loader = open_loader(name, *place)
                loader.load_state_dict(state)
                served += batches(loader, 4)
                state = loader.state_dict()
    return found


def megatron():
    """Its state is the count of consumed samples, and the indices in its cache."""
    from tokenmill import megatron

    blend = ["data/web", "data/shards/0", "data/pair_text_document"], [0.5, 0.2, 0.3]
    config = megatron.GPTDatasetConfig(1234, 32, blend, split="8,1,1", path_to_cache="indices")
    builder = megatron.BlendedMegatronDatasetBuilder(megatron.GPTDataset, [300, 20, 20], lambda: True, config)
    found = {}
    for split, data in zip(("train", "valid", "test"), builder.build(), strict=True):
        consumed = len(data) // 8 * 4
        for sampler in (
            megatron.MegatronPretrainingSampler(len(data), consumed, 2, 1, 2),
            megatron.MegatronPretrainingRandomSampler(data, len(data), consumed, 2, 1, 2, True),
        ):
            found[f"{split} {type(sampler).__name__}"] = plain(list(data.batches(sampler)))
    return found


def lightning(steps):
    """Trains each data module up to that step, from its checkpoint if there is one."""
    from lightning import LightningModule, Trainer
    from torch import nn, optim

    from lightning_run import QUIET
    from tokenmill.lightning import DataModule
    from tokenmill.protein import ProteinDataModule, get_datasets

    class Recorder(LightningModule):
        def __init__(self):
            super().__init__()
            self.layer, self.seen = nn.Linear(1, 1), []

        def training_step(self, batch):
            self.seen.append(plain(batch))
            return self.layer.bias.sum()

        def configure_optimizers(self):
            return optim.SGD(self.parameters(), 0.1)

    files = {split: f"{split}.csv" for split in ("train", "val", "test")}
    config = {"lm": {"pretrained_evoflow": "esm"}, "data": {"max_seq_len": 64, "batch_size": 3, **files}}
    noisy = {"length": 32, "overflow": "crop", "noise": "mlm"}
    modules = {
        "built text": DataModule("data/web", batch_size=64, length=128),
        "raw text": DataModule("corpus/*.zst", tokenizer="sample", batch_size=64, length=128),
        "raw chats": DataModule("talks.jsonl", tokenizer=QWEN, kind="chat", batch_size=4, length=96),
        "raw proteins": DataModule(
            "proteome.fasta.gz", tokenizer="esm", kind="protein", batch_size=8, **noisy
        ),
        "a mix": DataModule({"data/web": 1, "data/many": 1}, batch_size=8, **PACKED),
        "the drop-in": ProteinDataModule(config, *get_datasets(config).values(), shuffle=True),
    }
    found = {}
    for name, module in modules.items():
        model, file = Recorder(), Path(f"{name}.ckpt")
        trainer = Trainer(max_steps=int(steps), enable_checkpointing=False, **QUIET)
        trainer.fit(model, module, ckpt_path=file if file.exists() else None)
        trainer.save_checkpoint(file)
        found[name] = model.seen
    return found


def page(name):
    """The datasets and data files that a page leaves, and the values in its Python blocks."""
    from doc_pages import blocks_of, run_shell

    found, names, before = {}, {"__name__": "page"}, set(Path().rglob("*"))
    blocks = [block for block in blocks_of(name) if block.mark != "not run"]
    if any(block.mark == "needs torch" and block.language == "python" for block in blocks):
        import torch

        torch.manual_seed(0)
    for block in blocks:
        if block.mark == "file":
            Path(block.note).write_text(block.text)
        elif block.language == "sh":
            with open("printed", "w+") as printed, redirected(printed):
                run_shell(block)
            # Other commands print reports, whose wording may change.
            lines = Path("printed").read_text().splitlines()
            is_data = ('{"text"', "[", ">", *"0123456789")
            found[f"printed at line {block.line}"] = [line for line in lines if line.startswith(is_data)]
        elif block.language == "python":
            for statement in ast.parse("\n" * (block.line - 1) + block.text).body:
                found[f"line {statement.lineno}"] = plain(run_statement(statement, name, names))
    for file in set(Path().rglob("*")) - before:
        is_in_dataset = any((folder / "manifest.json").exists() for folder in file.parents)
        if file.suffix in (".jsonl", ".txt") and file.parts[0] != "cache" and not is_in_dataset:
            found[str(file)] = digest(file.read_bytes())
    return found | read()


def run_statement(statement, file, names):
    """Gives an expression's value, or those of the names that it sets."""
    if isinstance(statement, ast.Expr):
        return eval(compile(ast.Expression(statement.value), file, "eval"), names)
    exec(compile(ast.Module([statement], []), file, "exec"), names)
    stored = [node for node in ast.walk(statement) if isinstance(getattr(node, "ctx", None), ast.Store)]
    return {node.id: names.get(node.id) for node in stored if isinstance(node, ast.Name)}


@contextlib.contextmanager
def redirected(file):
    saved = os.dup(1)
    os.dup2(file.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)


if __name__ == "__main__":
    assert tokenmill.__file__.startswith(os.environ["PYTHONPATH"]), tokenmill.__file__
    sys.path[0] = str(RELEASE / "tests/support")
    Path("seen.json").write_text(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
