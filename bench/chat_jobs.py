"""Jobs on conversations."""

from dataclasses import dataclass, replace
from pathlib import Path

import tokenmill
from inputs import ONE_SHORT_DOCUMENT, ROOT, Corpus, model_path
from jobs import SCRIPTS, Build, Job, task_of
from process import Command, interpreter

ONE_SHORT_CHAT = Corpus("short-chat", (str(ROOT / "bench/one_chat.jsonl"),))


def chats_of(job: Job) -> Corpus:
    """Start-up is timed on one short document, which is no conversation."""
    return ONE_SHORT_CHAT if job.corpus == ONE_SHORT_DOCUMENT else job.corpus


@dataclass(frozen=True)
class ChatBuild(Build):
    options: tuple[str, ...] = ("--as", "chat")

    def command(self, output: Path) -> Command:
        return Build.command(replace(self, corpus=chats_of(self)), output)


@dataclass(frozen=True)
class MappedChats(Job):
    # With None, one process whose tokenizer has threads.
    processes: int | None

    def __str__(self) -> str:
        return f"datasets.map {self.corpus} num_proc={self.processes}"

    def command(self, output: Path) -> Command:
        (output / "dataset").mkdir()
        ids = len(tokenmill.Tokenizer.load(model_path(self.model)))
        frame: dict[str, object] = {"dtype": "uint16" if ids < 65_500 else "int32", "before": [], "after": []}
        task = task_of(
            replace(self, corpus=chats_of(self)), output / "dataset", processes=self.processes, **frame
        )
        return [interpreter("conformance"), SCRIPTS / "chat_template_map.py", task]
