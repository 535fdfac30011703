"""The cases for `search` and `count`."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import tokenmill
from inputs import Failure, Model, corpus_files, model_path
from jobs import TOKENMILL, Build, Job, Script, built
from measure import Case, Target
from process import Command
from subjects import GPT2, QWEN3, SHORT_ROWS, WEB

MEMORY = Target("peak MiB", at_most=256)
TENFOLD = replace(WEB, copies=10)
# Every word of it is common, so no rare token gives it away.
SENTENCE = "It is one of the most important"


@dataclass(frozen=True)
class Count(Job):
    def __str__(self) -> str:
        return f"tokenmill count {self.corpus}"

    def command(self, output: Path) -> Command:
        options: Command = [
            "-t",
            model_path(self.model),
            *(["--eod", self.model.eod] if self.model.eod else []),
        ]
        count: Command = [TOKENMILL, "count", *corpus_files(self.corpus), *options, "--json"]
        return ["sh", "-c", 'exec "$@" > "$0"', output / "count.json", *count]

    def digest(self, output: Path) -> str:
        """That of the dataset, if the count is of its rows and tokens."""
        dataset = tokenmill.open(folder := built(self.corpus, self.model))
        (counted,) = json.loads((output / "count.json").read_bytes())
        if (counted["rows"], counted["tokens"]) != (len(dataset), dataset.tokens):
            raise Failure(f"{self} did not count what a build stores")
        return super().digest(folder.parent)


def searching(model: Model) -> Case:
    ours = Script(TENFOLD, model, "search", options=(("phrase", SENTENCE),), reads_dataset=True)
    targets = [Target("seconds", at_most=1), MEMORY]
    return Case(f"{model.name}-search", ours, targets=targets, witnesses=[replace(ours, side="texts")])


SEARCH_CASES = [
    *map(searching, [GPT2, QWEN3]),
    *(
        Case(
            f"gpt2-count-{corpus.name}",
            Count(corpus, GPT2),
            [Build(corpus, GPT2)],
            [Target("total", at_least=1)],
        )
        for corpus in (WEB, SHORT_ROWS)
    ),
    Case("gpt2-count-tenfold", Count(TENFOLD, GPT2), targets=[MEMORY]),
]
