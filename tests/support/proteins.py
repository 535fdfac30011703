"""ESM's tokenizer, and sequences for it."""

import json
import random

RESIDUES = "LAGVSERTIDPKQNFYMHWC"
VOCABULARY = ["<cls>", "<pad>", "<eos>", "<unk>", *RESIDUES, *"XBUZO.-", "<null_1>", "<mask>"]
CLS, PAD, EOS, UNK, MASK = 0, 1, 2, 3, 32


def write_esm(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY))
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "EsmTokenizer"}))
    return folder


def random_sequences(count, longest=60, symbols=RESIDUES, seed=0):
    draw = random.Random(seed)
    return ["".join(draw.choices(symbols, k=draw.randint(1, longest))) for _ in range(count)]


def write_csv(path, sequences):
    path.write_text("".join(f"{line}\n" for line in ["Sequence", *sequences]))
    return path


def rows_in(dataset, column="input_ids"):
    return [row[column].tolist() for row in dataset]
