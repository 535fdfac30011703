"""Jobs on conversations."""

from dataclasses import dataclass, replace
from pathlib import Path

import tokenmill
from inputs import ONE_SHORT_DOCUMENT, ROOT, Corpus, model_path
from jobs import SCRIPTS, Build, Job, digest_of, task_of
from process import Command, interpreter

ONE_SHORT_CHAT = Corpus("short-chat", (str(ROOT / "bench/one_chat.jsonl"),))


def chats_of(job: Job) -> Corpus:
    """Start-up is timed on one short document, which is no conversation."""
    return ONE_SHORT_CHAT if job.corpus.source == ONE_SHORT_DOCUMENT.source else job.corpus


def rival_task(job: Job, output: Path, **more: object) -> str:
    (output / "dataset").mkdir()
    ids = len(tokenmill.Tokenizer.load(model_path(job.model)))
    frame: dict[str, object] = {"dtype": "uint16" if ids < 65_500 else "int32", "before": [], "after": []}
    return task_of(replace(job, corpus=chats_of(job)), output / "dataset", **frame, **more)


def digest_with_labels(output: Path) -> str:
    return digest_of([output / "dataset" / name for name in ("input_ids.idx", "input_ids.bin", "labels.bin")])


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
        return [
            interpreter("conformance"),
            SCRIPTS / "chat_template_map.py",
            rival_task(self, output, processes=self.processes),
        ]


@dataclass(frozen=True)
class LabelledChatBuild(ChatBuild):
    def digest(self, output: Path) -> str:
        return digest_with_labels(output)


@dataclass(frozen=True)
class SwiftChats(Job):
    template: str
    processes: int

    def __str__(self) -> str:
        return f"ms-swift {self.corpus} {self.template} processes={self.processes}"

    def command(self, output: Path) -> Command:
        task = rival_task(self, output, template=self.template, processes=self.processes)
        return [interpreter("swift"), SCRIPTS / "swift_encode.py", task]

    def digest(self, output: Path) -> str:
        return digest_with_labels(output)
