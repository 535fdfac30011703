"""Runs the comparison of all of ms-swift's templates, and writes its results as docs/swift-templates.md."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/swift-templates.md"
# What each version needs in front of the media environment's packages.
PINS = {
    "4.5.2": ["transformers==5.16.1", "huggingface_hub==1.33.0", "qwen-omni-utils==0.0.9"],
    "3.0.0": [
        "transformers==4.57.6",
        "huggingface_hub==0.36.2",
        "tokenizers==0.22.2",
        "qwen-vl-utils==0.0.8",
    ],
}
KINDS = ("text", "system", "turns", "tools", "image", "video", "audio")
COUNTED_BY = {"": "", "ms-swift": "", "transformers": " (processor)", "stand-in": " (stand-in)"}

START = """\
# ms-swift's templates

`scripts/make_template_table.py` writes this page. It converts each template, and compares tokenmill's ids
and labels with those of ms-swift's own `encode` on seeded records. Weights, length limits and generation
prompts vary too. [Named templates](named-templates.md) tells how to use them.

Both sides use two stand-in tokenizers with the template's markers, one like Qwen's and one like Llama 2's.
An entry lists the kinds of rows that ms-swift takes, all of which are equal. A template is **left** if any
kind is missing.

| Mark | What counts a medium's tokens on ms-swift's side |
| --- | --- |
| none | ms-swift alone. Stubs take the place of the code that makes pixels |
| processor | transformers' processor for the model, with its default or released settings |
| stand-in | A stand-in for code that comes with the model, written after its published source |

ms-swift 4.5.2 runs on transformers 5.16.1, and 3.0.0 on 4.57.6. Where a template needs another release's
processor to work, an adapter in `tests/support/swift_models.py` gives it that form. Rows that [depart on
purpose](departures.md) are not among the records. Version 3.0.0's `florence` loses the answers, so
its rows need `--replica`.
"""


def run_census(version, media_python, swift_python, *names):
    """The media environment has torchvision, and ms-swift's has the rest."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        install = ["install", "-q", "--no-deps", "--no-compile", "--target", folder / "packages"]
        pins = PINS.get(version, PINS["3.0.0"])
        subprocess.run([sys.executable, "-m", "pip", *install, f"ms-swift=={version}", *pins], check=True)
        ask = [swift_python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]
        others = subprocess.run(ask, check=True, capture_output=True, text=True).stdout.strip()
        code = (
            f"import sys; sys.path.append({others!r}); import swift_census; swift_census.main(*sys.argv[1:])"
        )
        paths = os.pathsep.join(map(str, [ROOT / "python", ROOT / "tests/support", folder / "packages"]))
        caches = dict.fromkeys(["HF_HOME", "MODELSCOPE_CACHE"], str(folder / "cache"))
        done = subprocess.run(
            [media_python, "-c", code, folder / "result", *names],
            env={**os.environ, **caches, "PYTHONPATH": paths},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads((folder / "result").read_bytes())


def faults_of(results):
    return {name: one["faults"] for name, one in results.items() if one.get("faults")}


def is_whole(result):
    return "left" not in result and not result["remarks"] and not result["faults"]


def entry_of(result):
    if result is None:
        return ""
    if "left" in result:
        return f"**Left:** {result['left']}"
    kinds = ", ".join(kind for kind in KINDS if kind in result["equal"]) + COUNTED_BY[result["counted_by"]]
    return kinds if is_whole(result) else f"**Left:** {'; '.join(result['remarks'])}. Equal: {kinds}"


def page_of(by_version):
    def row(*cells):
        return f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in cells)} |"

    lines = [
        START,
        row("ms-swift", "Templates", "Equal", "Of those, by a stand-in", "Left", "Of those, equal on text"),
    ]
    lines.append(row(*["---"] * 6))
    for version, results in by_version.items():
        whole = [one for one in results.values() if is_whole(one)]
        stood_in = sum(one["counted_by"] == "stand-in" for one in whole)
        with_text = sum("left" not in one for one in results.values()) - len(whole)
        lines.append(
            row(
                version, *map(str, [len(results), len(whole), stood_in, len(results) - len(whole), with_text])
            )
        )
    lines += ["", row("Template", *by_version), row(*["---"] * (1 + len(by_version)))]
    for name in sorted({name for results in by_version.values() for name in results}):
        lines.append(row(f"`{name}`", *(entry_of(results.get(name)) for results in by_version.values())))
    return "\n".join(lines) + "\n"
