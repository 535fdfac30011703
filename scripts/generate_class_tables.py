"""Writes the tables by which AutoTokenizer picks a tokenizer class, and the classes' language codes.

Run it with transformers 5, and give it an interpreter that has transformers 4:

    .venv/bin/python scripts/generate_class_tables.py .venv-transformers4/bin/python
"""

import importlib
import json
import subprocess
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import transformers
from transformers.models.auto import tokenization_auto as auto

TARGET = Path(__file__).parents[1] / "src/tokenizer/loaders/generated/classes.inc"
PLAIN = "TokenizersBackend"
SLOW_CLASSES = """
import json
from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING_NAMES as names
print(json.dumps({model: slow or fast for model, (slow, fast) in names.items()}))
"""


def literal(words: Iterable[str]) -> str:
    lines = textwrap.wrap(" ".join(sorted(words)), 96, break_on_hyphens=False)
    return "\n     ".join(f'" {line}"' for line in lines)[:-1] + ' "'


def table(comment: str, variable: str, names_by_word: Mapping[str, str | None]) -> str:
    words = defaultdict(list)
    for word, name in names_by_word.items():
        if name:
            words[name].append(word)
    rows = "".join(f'    {{"{name}", {literal(words[name])}}},\n' for name in sorted(words))
    return f"/// {comment}\nconstexpr Row {variable}[] = {{\n{rows}}};\n"


def class_behind(name: str) -> str:
    found: str = auto.tokenizer_class_from_name(name).__name__
    return PLAIN if found == "PythonBackend" else found


def language_list(model: str) -> str:
    module = importlib.import_module(getattr(transformers, f"{model}Tokenizer").__module__)
    lines = "\n    ".join(textwrap.wrap(json.dumps(module.FAIRSEQ_LANGUAGE_CODES), 104))
    return f'constexpr std::string_view k{model}Languages = R"(\n    {lines})";\n'


def main() -> None:
    # Without a tekken.json, Mistral's own library is never used.
    by_type = {
        model: name.removesuffix("Fast").replace("MistralCommonBackend", PLAIN)
        for model, name in auto.TOKENIZER_MAPPING_NAMES.items()
        if name
    }
    names = {name for name in dir(transformers) if name.endswith("Tokenizer")} | set(by_type.values())
    names |= {"BloomTokenizer", "ElectraTokenizer", "LongformerTokenizer"}
    slow = json.loads(subprocess.check_output([sys.argv[1], "-c", SLOW_CLASSES]))
    ids = ",\n    ".join(map(json.dumps, auto.MODEL_IDS_TO_TOKENIZERS_BACKEND))
    parts = [
        f"// Made by scripts/generate_class_tables.py from transformers {transformers.__version__}.\n",
        table("Each class, with all its names.", "kClassNames", {name: class_behind(name) for name in names}),
        table("The class of each model type.", "kModelTypes", by_type),
        table("The same in transformers 4, with use_fast=False.", "kSlowModelTypes", slow),
        "/// Model types whose files name a wrong class.\nconstexpr std::string_view kDistrustedTypes =\n"
        f"     {literal(auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS)};\n",
        f"/// Hub models whose files do.\nconstexpr std::string_view kDistrustedIds[] = {{\n    {ids}}};\n",
    ]
    TARGET.parent.mkdir(exist_ok=True)
    TARGET.write_text("\n".join(parts))
    languages = [parts[0], *map(language_list, ["MBart", "MBart50", "Nllb"])]
    TARGET.with_name("languages.inc").write_text("\n".join(languages))


if __name__ == "__main__":
    main()
