"""Draws the README's chart from what `run.py --json` wrote: chart.py timings.json > docs/speed.svg"""

import json
import sys
from html import escape
from pathlib import Path

WORKLOADS = {
    "gpt2-plain": "English, GPT-2",
    "qwen3-plain": "English, Qwen3",
    "qwen3-zstd": "The same, from zstd",
    "qwen3-parquet": "The same, from Parquet",
    "qwen3-code": "Source code, Qwen3",
    "qwen3-multilingual": "Many languages, Qwen3",
    "qwen3-rows": "A million short rows, Qwen3",
    "llama2-plain": "English, Llama 2",
    "bert-plain": "English, BERT",
    "t5-plain": "English, T5",
    "gpt2-decode": "Back to JSON Lines, GPT-2",
}
LEFT, BARS, WIDTH, ROW, TOP = 200, 360, 720, 40, 40


def bar(top: int, seconds: float, longest: float, colour: str, name: str) -> str:
    length = BARS * seconds / longest
    return (
        f'<rect x="{LEFT}" y="{top}" width="{length:.1f}" height="14" fill="{colour}"/>'
        f'<text x="{LEFT + length + 6:.1f}" y="{top + 12}">{escape(name)}, {seconds:.2f} s</text>'
    )


def main() -> None:
    results = json.loads(Path(sys.argv[1]).read_text())
    comparisons = []
    for case, label in WORKLOADS.items():
        ours, *peers, _baseline = results[case]["timings"]
        comparisons.append((label, ours, min(peers, key=lambda peer: peer["total"])))
    longest = max(timing["total"] for _, *timings in comparisons for timing in timings)
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {TOP + ROW * len(comparisons)}" '
        f'width="{WIDTH}" font-family="sans-serif" font-size="13" fill="#222">'
        '<rect width="100%" height="100%" fill="#fff"/>'
        '<text x="10" y="22" font-weight="bold">'
        "Seconds for the whole process on two cores, against the fastest peer with the same output</text>"
    )
    for number, (label, ours, peer) in enumerate(comparisons):
        top = TOP + ROW * number
        print(f'<text x="10" y="{top + 20}">{label}</text>')
        print(bar(top, ours["total"], longest, "#1f6feb", "tokenmill"))
        print(bar(top + 16, peer["total"], longest, "#b0b7c0", peer["job"].split()[0]))
    print("</svg>")


if __name__ == "__main__":
    main()
