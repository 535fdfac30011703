"""A pytest plugin that leaves out what has passed at the same sources, and ends with a tally.

Each outcome is appended to a file that is named by a hash of the sources. A pytest that a test starts joins
in, so a long inner run resumes too, and its skips are not hidden behind an outer pass. No file of tests
imports another, so an edit to one undoes only its own passes.
"""

import collections
import contextlib
import functools
import hashlib
import json
import os
import subprocess
import uuid
from pathlib import Path

import pytest

# A test that needs one of these is skipped without it. So setting one undoes no pass, but changing one does.
DATA = ("TOKENMILL_DATA", "TOKENMILL_CLONES", "TOKENMILL_TEMPLATES")
OUTER = "PYTEST_RESUMING"
# pytest escapes this character in the names of tests.
WITHIN = " › "


@functools.cache
def hash_of_tests(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16] if file.is_file() else ""


def hash_of_sources(root):
    """Of every other file that git does not ignore, and of the variables that change what is tested."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    digest = hashlib.sha256()
    for name in sorted(set(subprocess.check_output(listing, cwd=root, text=True).split("\0"))):
        if (file := root / name).is_file() and not file.match("test_*.py"):
            digest.update(f"{name}\0{os.access(file, os.X_OK)}\0".encode())
            digest.update(hashlib.sha256(file.read_bytes()).digest())
    for name in sorted(os.environ.keys() - DATA):
        if name.startswith(("TOKENMILL_", "CXX")) or name.endswith("_PYTHON"):
            digest.update(f"{name}={os.environ[name]}\0".encode())
    return digest.hexdigest()[:16]


class Ledger:
    """One JSON line for each outcome. All processes of a run append to it."""

    def __init__(self, file, run):
        self.file, self.run = Path(file), run
        self.data = {name: os.environ[name] for name in DATA if os.environ.get(name)}

    def add(self, tests, outcome, **details):
        entries = (
            {"outcome": outcome, "run": self.run, "test": test, "data": self.data, **details}
            for test in tests
        )
        # The newline comes first, to end a line that a kill has cut short.
        with open(self.file, "ab", buffering=0) as file:
            file.write("".join("\n" + json.dumps(entry) for entry in entries).encode())

    def entries(self):
        for line in self.file.read_text().splitlines():
            with contextlib.suppress(json.JSONDecodeError):
                yield json.loads(line)

    def passed_earlier(self):
        """The hash of each one's file. A test that starts others is left out, as those may have changed."""
        latest = {
            entry["test"]: entry
            for entry in self.entries()
            if entry["run"] != self.run and entry["outcome"] not in ("not run", "passed earlier")
        }
        outer = {test.rpartition(WITHIN)[0] for test in latest}
        return {
            test: entry["file"]
            for test, entry in latest.items()
            if entry["outcome"] == "passed"
            and entry["data"].items() <= self.data.items()
            and test not in outer
        }

    def of_this_run(self):
        found = {}
        for entry in self.entries():
            if entry["run"] == self.run and (entry["outcome"] != "not run" or entry["test"] not in found):
                found[entry["test"]] = entry
        return found

    def has_skip_within(self, test):
        """Only searches, since it is asked about every test."""
        start = json.dumps({"outcome": "skipped", "run": self.run, "test": test + WITHIN}).removesuffix('"}')
        return start.encode() in self.file.read_bytes()


class Resumer:
    def __init__(self, config, ledger, prefix):
        self.ledger, self.prefix, self.root = ledger, prefix, config.rootpath
        # The workers of pytest-xdist hand their reports to the process that started them.
        self.records = not hasattr(config, "workerinput")
        self.reports = collections.defaultdict(list)
        # Now, so that an edit during the run is not taken for what has run.
        for file in self.root.glob("tests/**/test_*.py"):
            hash_of_tests(file)

    def pass_on(self, prefix):
        os.environ[OUTER] = json.dumps([str(self.ledger.file), self.ledger.run, prefix])

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config, items):
        passed = self.ledger.passed_earlier()
        is_done = {item: passed.get(self.prefix + item.nodeid) == hash_of_tests(item.path) for item in items}
        done = [item for item in items if is_done[item]]
        items[:] = [item for item in items if not is_done[item]]
        config.hook.pytest_deselected(items=done)
        self.ledger.add((self.prefix + item.nodeid for item in done), "passed earlier")
        self.ledger.add((self.prefix + item.nodeid for item in items), "not run")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item):
        self.pass_on(self.prefix + item.nodeid + WITHIN)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.record(report.nodeid, [report])

    def pytest_runtest_logreport(self, report):
        self.reports[report.nodeid].append(report)
        if self.records and report.when not in ("setup", "call"):
            self.record(report.nodeid, self.reports.pop(report.nodeid))

    def record(self, nodeid, reports):
        test = self.prefix + nodeid
        details = {"file": hash_of_tests(self.root / nodeid.partition("::")[0])}
        if any(report.failed for report in reports):
            outcome = "failed"
        elif skip := next((report for report in reports if report.skipped), None):
            outcome = "skipped"
            reason = skip.longrepr[2] if isinstance(skip.longrepr, tuple) else "it is expected to fail"
            details["reason"] = reason.removeprefix("Skipped: ")
        elif not any(report.when == "call" for report in reports):
            return
        else:
            outcome = "passed in part" if self.ledger.has_skip_within(test) else "passed"
        seconds = sum(getattr(report, "duration", 0) for report in reports)
        self.ledger.add([test], outcome, seconds=round(seconds, 1), **details)

    def pytest_sessionfinish(self, session):
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and any(
            entry["outcome"] == "passed earlier" and test.startswith(self.prefix)
            for test, entry in self.ledger.of_this_run().items()
        ):
            session.exitstatus = pytest.ExitCode.OK


class Tally:
    def __init__(self, ledger):
        self.ledger = ledger

    def lines(self):
        entries = self.ledger.of_this_run()
        skipped = collections.defaultdict(list)
        for test, entry in entries.items():
            if entry["outcome"] == "skipped":
                skipped[entry["reason"]].append(test)
        for reason, tests in skipped.items():
            yield f"skipped: {reason}"
            for function, count in collections.Counter(map(without_parameters, tests)).items():
                yield f"  {function}" + (f" ({count} cases)" if count > 1 else "")
        yield from (f"failed: {test}" for test, entry in entries.items() if entry["outcome"] == "failed")
        for is_inner, title in [(False, "tests"), (True, "tests that those started")]:
            outcomes = [entry["outcome"] for test, entry in entries.items() if is_inner == (WITHIN in test)]
            counts = sorted(collections.Counter(outcomes).items())
            if counts:
                yield f"{title}: " + ", ".join(f"{count} {outcome}" for outcome, count in counts)

    def pytest_unconfigure(self, config):
        """This comes after pytest's own last line."""
        print("", *self.lines(), sep="\n")
        if hash_of_sources(config.rootpath) != self.ledger.file.stem:
            self.ledger.file.replace(self.ledger.file.with_suffix(".stale"))
            print("The sources changed during this run, so the next one starts anew.")


def without_parameters(test):
    outer, within, own = test.rpartition(WITHIN)
    return outer + within + own.partition("[")[0]


def pytest_configure(config):
    if OUTER in os.environ:
        file, run, prefix = json.loads(os.environ[OUTER])
        ledger = Ledger(file, run)
    else:
        file = config.rootpath / f"build/conformance/{hash_of_sources(config.rootpath)}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        ledger, prefix = Ledger(file, uuid.uuid4().hex), ""
        config.pluginmanager.register(Tally(ledger))
        os.environ["PYTEST_PLUGINS"] = __name__
    resumer = Resumer(config, ledger, prefix)
    resumer.pass_on(prefix)
    config.pluginmanager.register(resumer)
