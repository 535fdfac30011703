"""Checks a cell's outputs, times its jobs and judges its targets."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Literal

from inputs import ONE_SHORT_DOCUMENT, Failure
from jobs import Job, Script, scratch_folder
from process import Run, run_measured


@dataclass(frozen=True)
class Timing:
    job: str
    runs: list[float]
    whole: float
    net: float
    peak_mib: float


@dataclass(frozen=True)
class Target:
    """`whole` and `net` bound the fastest rival's time over the subject's; the others, the subject alone."""

    measure: Literal["whole", "net", "seconds", "peak MiB"]
    at_least: float = 0
    at_most: float = math.inf

    def __str__(self) -> str:
        return f"at least {self.at_least:g}" if self.at_least else f"at most {self.at_most:g}"

    def judge(self, timings: Sequence[Timing]) -> tuple[float, bool]:
        """The measured value, and whether it meets the target."""
        subject, *rivals = timings
        if self.measure == "peak MiB":
            value = subject.peak_mib
        elif self.measure == "seconds":
            value = subject.whole
        else:
            fastest = min(getattr(rival, self.measure) for rival in rivals)
            value = ratio(fastest, getattr(subject, self.measure))
        return value, self.at_least <= value <= self.at_most


@dataclass(frozen=True)
class Cell:
    name: str
    subject: Job
    rivals: Sequence[Job] = ()
    targets: Sequence[Target] = ()
    # Jobs that run once, untimed, only to have their output compared.
    witnesses: Sequence[Job] = ()


def ratio(rival: float, subject: float) -> float:
    """NaN where a time is lost in the noise of start-up."""
    return rival / subject if min(rival, subject) > 0 else math.nan


def check_outputs(cell: Cell) -> None:
    """Doubles as the warm-up: afterwards every input and program is in the page cache."""
    first: dict[Hashable, tuple[Job, str]] = {}
    for job in [cell.subject, *cell.rivals, *cell.witnesses]:
        with scratch_folder() as output:
            run_measured(job.command(Path(output)))
            digest = job.digest(Path(output))
        other, expected = first.setdefault(job.product(), (job, digest))
        if digest != expected:
            raise Failure(f"outputs differ between `{other}` and `{job}`")


def time_once(job: Job) -> Run:
    with scratch_folder() as output:
        run = run_measured(job.command(Path(output)))
        if isinstance(job, Script):
            return replace(run, seconds=float(Path(output, "seconds").read_text()))
        return run


def time_start_up(job: Job) -> float:
    return 0 if isinstance(job, Script) else time_once(replace(job, corpus=ONE_SHORT_DOCUMENT)).seconds


def time_jobs(cell: Cell, repeats: int) -> list[Timing]:
    """The subject's timing, then each rival's."""
    jobs = [cell.subject, *cell.rivals]
    runs: dict[Job, list[Run]] = {job: [] for job in jobs}
    start_ups: dict[Job, list[float]] = {job: [] for job in jobs}
    for repeat in range(repeats):
        # Reversed every other round, so that no job always follows the same one.
        for job in jobs[:: -1 if repeat % 2 else 1]:
            start_ups[job].append(time_start_up(job))
            runs[job].append(time_once(job))

    def summed_up(job: Job) -> Timing:
        seconds = [run.seconds for run in runs[job]]
        whole, peak = median(seconds), max(run.peak_mib for run in runs[job])
        return Timing(str(job), seconds, whole, whole - median(start_ups[job]), peak)

    return [summed_up(job) for job in jobs]
