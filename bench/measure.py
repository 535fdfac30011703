"""Checks a case's outputs, times its jobs and judges its targets."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Literal

from inputs import ONE_SHORT_DOCUMENT, Failure
from jobs import IoBaseline, Job, Script, scratch_folder
from process import Run, run_measured

# A peer whose first run takes this many times as long as the fastest peer's is not timed again.
OUT_OF_THE_RACE = 2


@dataclass(frozen=True)
class Timing:
    job: str
    runs: list[float]
    total: float
    net: float
    peak_mib: float


@dataclass(frozen=True)
class Target:
    """`total` and `net` bound the fastest rival's time over the subject's; the others, the subject alone."""

    measure: Literal["total", "net", "seconds", "peak MiB", "ratio"]
    at_least: float = 0
    at_most: float = math.inf

    def __str__(self) -> str:
        return f"at least {self.at_least:g}" if self.at_least else f"at most {self.at_most:g}"

    def judge(self, timings: Sequence[Timing]) -> tuple[float, bool]:
        """The measured value, and whether it meets the target."""
        subject, *rivals = timings
        if self.measure == "peak MiB":
            value = subject.peak_mib
        elif self.measure in ("seconds", "ratio"):  # A script may report a ratio in place of its time.
            value = subject.total
        else:
            fastest = min(getattr(rival, self.measure) for rival in rivals)
            value = ratio(fastest, getattr(subject, self.measure))
        return value, self.at_least <= value <= self.at_most


@dataclass(frozen=True)
class Case:
    name: str
    subject: Job
    rivals: Sequence[Job] = ()
    targets: Sequence[Target] = ()
    # Jobs that run once, untimed, only to have their output compared.
    witnesses: Sequence[Job] = ()
    baseline: IoBaseline | None = None
    # Whether the rivals are peers. One that fails or gives other output is left out, and so is a slow one.
    compares_peers: bool = False


def ratio(rival: float, subject: float) -> float:
    """NaN where a time is lost in the noise of start-up."""
    return rival / subject if min(rival, subject) > 0 else math.nan


def check_outputs(case: Case) -> tuple[Case, list[str]]:
    """The case with the rivals that are worth timing, and a note on each of the others.

    Doubles as the warm-up: afterwards every input and program is in the page cache.
    """
    first: dict[Hashable, tuple[Job, str]] = {}
    seconds: dict[Job, float] = {}
    notes = []
    for job in [case.subject, *case.rivals, *case.witnesses]:
        try:
            with scratch_folder() as output:
                run = run_in(job, Path(output))
                digest = job.digest(Path(output))
            other, expected = first.setdefault(job.product(), (job, digest))
            if digest != expected:
                raise Failure(f"outputs differ between `{other}` and `{job}`")
            seconds[job] = run.seconds
        except Failure as failure:
            if not case.compares_peers or job not in case.rivals:
                raise
            notes.append(f"{job}: {str(failure).strip().splitlines()[-1]}")
    rivals = [job for job in case.rivals if job in seconds]
    if not case.compares_peers or not case.rivals:
        return case, notes
    if not rivals:
        raise Failure("no peer gives the same output:\n" + "\n".join(notes))
    bound = OUT_OF_THE_RACE * min(seconds[job] for job in rivals)
    notes += [f"{job}: {seconds[job]:.2f} s, once" for job in rivals if seconds[job] > bound]
    return replace(case, rivals=[job for job in rivals if seconds[job] <= bound]), notes


def run_in(job: Job, output: Path) -> Run:
    run = run_measured(job.command(output))
    return replace(run, seconds=float((output / "seconds").read_text())) if times_itself(job) else run


def times_itself(job: Job) -> bool:
    return isinstance(job, Script | IoBaseline)


def time_once(job: Job) -> Run:
    with scratch_folder() as output:
        return run_in(job, Path(output))


def time_start_up(job: Job) -> float:
    short = replace(ONE_SHORT_DOCUMENT, form=job.corpus.form)
    return 0 if times_itself(job) else time_once(replace(job, corpus=short)).seconds


def time_jobs(case: Case, repeats: int) -> list[Timing]:
    """The subject's timing, then each rival's, then the baseline's."""
    jobs = [case.subject, *case.rivals, *filter(None, [case.baseline])]
    runs: dict[Job, list[Run]] = {job: [] for job in jobs}
    start_ups: dict[Job, list[float]] = {job: [] for job in jobs}
    for repeat in range(repeats):
        # Reversed every other round, so that no job always follows the same one.
        for job in jobs[:: -1 if repeat % 2 else 1]:
            start_ups[job].append(time_start_up(job))
            runs[job].append(time_once(job))

    def summed_up(job: Job) -> Timing:
        seconds = [run.seconds for run in runs[job]]
        total, peak = median(seconds), max(run.peak_mib for run in runs[job])
        return Timing(str(job), seconds, total, total - median(start_ups[job]), peak)

    return [summed_up(job) for job in jobs]
