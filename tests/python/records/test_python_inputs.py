"""Records that come from Python objects."""

import itertools
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import types

import numpy
import pyarrow
import pytest

import tokenmill
from building import dropped_of, many_texts, texts_of

TEXTS = many_texts(5000)
TABLE = pyarrow.table({"n": range(len(TEXTS)), "text": TEXTS})


@pytest.mark.parametrize(
    "make",
    [
        lambda: iter(TEXTS),
        lambda: (text.encode() for text in TEXTS),
        lambda: [{"text": text} for text in TEXTS],
        lambda: (types.MappingProxyType({"text": text}) for text in TEXTS),
        lambda: numpy.array(TEXTS),
        lambda: TABLE,
        lambda: TABLE["text"],
        lambda: TABLE.to_reader(max_chunksize=7),
        lambda: [TABLE.slice(0, 13), TABLE.slice(13)],
    ],
)
def test_records_come_from_any_iterable_or_arrow_stream(build, make):
    assert texts_of(build(make(), threads=3)) == TEXTS


def test_nested_and_kept_fields_of_mappings(build):
    items = [{"turns": [{"say": "hi"}], "n": numpy.int64(3), "v": numpy.arange(2)}]
    dataset = build(items, field="turns.0.say", keep=["n:int8", "v"])
    assert (texts_of(dataset), dataset[0]["n"], dataset[0]["v"]) == (["hi"], 3, [0, 1])


def test_bad_items_are_counted_by_their_number(build):
    items = ["a", None, 5, {"body": "x"}, "x\ud800", object(), b"\xff", *"bcdefg"]
    with pytest.raises(tokenmill.DataError, match='<list_iterator>:2: the field "text" is null'):
        build(iter(items))
    dataset = build(iter(items), bad_records="skip")
    reasons = ["null", "wrong_type", "missing_field", "lone_surrogate", "wrong_type", "invalid_utf8"]
    assert [(entry["line"], entry["reason"]) for entry in dropped_of(dataset)] == list(enumerate(reasons, 2))
    assert texts_of(dataset) == list("abcdefg")


def test_an_iterator_runs_on_the_calling_thread(build):
    database = sqlite3.connect(":memory:")
    database.execute("create table documents (text)")
    database.executemany("insert into documents values (?)", zip(TEXTS))
    assert (
        texts_of(build((text for (text,) in database.execute("select text from documents")), threads=4))
        == TEXTS
    )


def test_an_iterators_own_error_arrives_as_it_is(build, tmp_path):
    def failing():
        yield from TEXTS
        raise ZeroDivisionError("mine")

    with pytest.raises(ZeroDivisionError, match="mine"):
        build(failing(), bad_records="skip")
    assert not list(tmp_path.iterdir())


def test_ctrl_c_stops_a_build_that_waits_or_never_ends(build, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for endless in (tmp_path / "pipe", itertools.repeat("a")):
        # The timer's thread runs only if the build lets go of the GIL.
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            build(endless)
    assert os.listdir(tmp_path) == ["pipe"]


@pytest.mark.parametrize(
    ("inputs", "options", "error", "message"),
    [
        (["Some text."], {}, FileNotFoundError, r"pass iter\(texts\)"),
        ({"train": [], "test": []}, {}, TypeError, "'train', 'test'"),
        (5, {}, TypeError, "not int"),
        ([], {}, ValueError, "no inputs"),
        (TABLE, {"bad_records": "ignore"}, ValueError, '"fail", "skip"'),
        (TABLE, {"kind": "poem"}, ValueError, "unknown kind"),
        (TABLE, {"input_format": "xml"}, ValueError, "unknown input format"),
        (TABLE, {"threads": -1}, ValueError, "threads must be from 0"),
        (TABLE, {"memory": "lots"}, ValueError, "not a size"),
        (TABLE, {"memory": "1M"}, ValueError, "too little"),
        (TABLE, {"dtype": "float32"}, ValueError, "cannot hold"),
    ],
)
def test_wrong_arguments_raise_pythons_usual_errors(build, tmp_path, inputs, options, error, message):
    with pytest.raises(error, match=message):
        build(inputs, **options)
    assert not list(tmp_path.iterdir())


def test_building_from_files_imports_no_heavy_module(sample_corpus, sample_tokenizer):
    code = (
        "import sys, tokenmill; tokenmill.build(*sys.argv[1:]); print({'numpy', 'pyarrow'} & {*sys.modules})"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code, sample_corpus, sample_tokenizer]) == b"set()\n"
    )
