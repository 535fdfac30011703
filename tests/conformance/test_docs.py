"""The docs' commands, with torch, the hub's models and slices of real data."""

import json
import shutil

import pytest

from doc_files import write_inputs, write_qwen_models
from doc_pages import pages_with_commands, run_page


@pytest.fixture(scope="module")
def files(tmp_path_factory, data_file):
    def lines(name):
        return data_file(name).read_bytes().splitlines()

    texts = [json.loads(line)["text"] for line in lines("web/c4-sample.jsonl")]
    chats = [json.loads(line) for line in lines("chat/multiturn-bench.jsonl")[:4]]
    proteins = [line.decode() for line in lines("protein/membrane-val.csv")[1:17]]
    folder = tmp_path_factory.mktemp("docs")
    write_inputs(folder, [max(texts, key=len), *texts[:40]], chats, proteins)
    write_qwen_models(folder)
    return folder


@pytest.mark.parametrize("page", pages_with_commands())
def test_the_commands_run(page, files, tmp_path):
    done = run_page(page, shutil.copytree(files, tmp_path / "page"), with_torch=True)
    assert done.returncode == 0, done.stderr
