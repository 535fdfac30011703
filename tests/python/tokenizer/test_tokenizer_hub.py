"""Hub ids, through the real client and a mock hub on the loopback interface."""

import json
import os
import pwd
import runpy
import shutil
import subprocess
import sys
import types

import pytest

import tokenmill
from building import write
from web_servers import ModelHub, hub_variables, serving

COMMITS = {"main": "a" * 40, "v2": "b" * 40}
SCRIPT = """
import json, sys, time, tokenmill
pauses = []
time.sleep = pauses.append
try:
    result = tokenmill.Tokenizer.load(sys.argv[1], **json.loads(sys.argv[2])).eos_token
except tokenmill.TokenizerError as error:
    result = str(error)
print(json.dumps([result, "huggingface_hub" in sys.modules, pauses]))
"""
OFFLINE = {"HF_HUB_OFFLINE": "1"}


@pytest.fixture
def hub(sample_tokenizer, tmp_path):
    with serving(ModelHub) as server:
        server.branches, server.forbidden = dict(COMMITS), []
        for commit in COMMITS.values():
            server.commits[commit] = {
                "config.json": b"{}",
                "model.bin": b"0",
                "special_tokens_map.json": json.dumps({"eos_token": f"<{commit[0]}>"}).encode(),
                "tokenizer.json": (sample_tokenizer / "tokenizer.json").read_bytes(),
                "tokenizer_config.json": b'{"tokenizer_class": "PreTrainedTokenizerFast"}',
            }
        server.cache = tmp_path / "hub/models--org--model"
        server.snapshot = server.cache / "snapshots" / COMMITS["main"]
        server.variables = hub_variables(server, tmp_path)

        def run(script, *arguments, variables=()):
            command = [sys.executable, "-c", script, *arguments]
            return subprocess.check_output(command, env=server.variables | dict(variables), cwd=tmp_path)

        def load(name="org/model", variables=(), **options):
            """Returns the EOS or the error, and whether the client was imported."""
            *result, server.pauses = json.loads(run(SCRIPT, name, json.dumps(options), variables=variables))
            return result

        server.run, server.load = run, load
        yield server


def cache_by_hand(hub, *names):
    write(hub.cache / "refs/main", COMMITS["main"])
    for name in names:
        write(hub.snapshot / name, hub.commits[COMMITS["main"]][name])


def test_only_tokenizer_files_are_downloaded_and_then_come_from_the_cache(hub, native_command):
    assert hub.load() == ["<a>", True]
    assert not [path for _, path, _ in hub.requests if "model.bin" in path]
    hub.requests.clear()
    assert hub.load() == ["<a>", False]
    subprocess.run([native_command, "encode", "-t", "org/model", "a"], env=hub.variables, check=True)
    assert not hub.requests
    assert hub.load(revision="v2") == ["<b>", True]
    assert "no such model or revision" in hub.load(revision="v3")[0]


def test_an_old_copy_is_checked_again_and_serves_without_a_network(hub):
    assert "HF_HUB_OFFLINE" in hub.load(variables=OFFLINE)[0]
    assert not hub.requests
    hub.load()
    os.utime(hub.cache / "tokenmill/main", (0, 0))
    assert hub.load(variables=OFFLINE) == ["<a>", False]
    hub.shutdown()
    hub.server_close()
    assert (hub.load(), hub.pauses) == (["<a>", True], [])
    (hub.snapshot / "tokenizer_config.json").unlink()
    assert "lacks tokenizer_config.json" in hub.load(variables=OFFLINE)[0]


def test_a_private_model_needs_a_token(hub):
    assert "HF_TOKEN" in hub.load("org/private")[0]
    assert hub.load("org/private", token="made-up")[0] == "<a>"
    assert hub.load("org/private", revision="v2", variables={"HF_TOKEN": "made-up"})[0] == "<b>"


@pytest.mark.parametrize(
    ("status", "headers", "pause"),
    [
        (429, {"Retry-After": "7"}, 8),
        (429, {"RateLimit": '"api";r=0;t=55', "Retry-After": "7"}, 56),
        (503, {"RateLimit": '"api";r=9;t=55'}, 0.1),
    ],
)
def test_a_busy_hub_is_waited_for(hub, status, headers, pause):
    cache_by_hand(hub, "tokenizer.json")
    hub.statuses, hub.status_headers = [status], headers
    assert (hub.load()[0], hub.pauses) == ("<a>", [pause])


def test_half_a_model_is_never_loaded(hub):
    hub.statuses = [429] * 99
    cache_by_hand(hub, "tokenizer.json")
    assert "lacks tokenizer_config.json" in hub.load()[0]
    assert len(hub.requests) == 6
    assert "lacks tokenizer_config.json" in hub.load(variables=OFFLINE)[0]
    # This is also all that transformers leaves of a smaller model, from a mirror that causes no marks.
    cache_by_hand(hub, "tokenizer_config.json", "config.json")
    assert "set HF_HUB_OFFLINE=1" in hub.load()[0]
    assert hub.load(variables=OFFLINE)[0] is None


def test_a_broken_update_leaves_the_old_model_whole(hub):
    hub.load()
    os.utime(hub.cache / "tokenmill/main", (0, 0))
    hub.branches["main"], hub.forbidden = COMMITS["v2"], ["tokenizer_config.json"]
    assert hub.load()[0] == "<a>"
    assert "lacks tokenizer_config.json" in hub.load(revision=COMMITS["v2"], variables=OFFLINE)[0]
    hub.forbidden = []
    assert hub.load()[0] == "<b>"


def test_a_cache_that_transformers_filled_serves_if_it_is_whole(hub):
    hub.run("import transformers; transformers.AutoTokenizer.from_pretrained('org/model')")
    hub.statuses = [503] * 99
    assert hub.load(variables=OFFLINE)[0] == hub.load()[0] == "<a>"
    for name in ("special_tokens_map.json", "tokenizer.json", "tokenizer_config.json"):
        (hub.snapshot / name).unlink()
        assert f"lacks {name}" in hub.load(variables=OFFLINE)[0]


@pytest.mark.parametrize("is_up", [True, False])
def test_tasks_that_start_together_ask_once(hub, is_up):
    hub.statuses = [] if is_up else [503] * 99
    script = """
import threading, time, concurrent.futures, huggingface_hub, tokenmill
from tokenmill._io import retry
from tokenmill._io import turns
retry._PAUSES = (0, 0)
# Each has found no receipt, and then no note of a failure.
together, read_note, waited = threading.Barrier(8), turns.read_note, threading.local()
def read_together(path):
    note = read_note(path)
    if not vars(waited):
        waited.once = together.wait()
    return note
turns.read_note = read_together
with concurrent.futures.ThreadPoolExecutor(8) as tasks:
    loads = [tasks.submit(tokenmill.Tokenizer.load, "org/model") for _ in range(8)]
print(sum(load.exception() is None for load in loads))
"""
    assert int(hub.run(script)) == 8 * is_up
    # The listing, and two for each of four files.
    assert len(hub.requests) == (9 if is_up else 3)


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"HF_HOME": "$X/a b"},
        {"HF_HOME": "${X}1/$UNSET/${UNSET}/$/${X"},
        {"HF_HOME": "~"},
        {"HF_HOME": ""},
        {"HF_HOME": "$Y", "Y": "$X"},
        {"HF_HOME": "~no-such-user/a"},
        {"HF_HOME": f"~{pwd.getpwuid(os.getuid()).pw_name}/../../../../..$X"},
        {"XDG_CACHE_HOME": "~/$X"},
        {"HF_HOME": "a", "HUGGINGFACE_HUB_CACHE": "~/b"},
        {"HUGGINGFACE_HUB_CACHE": "b", "HF_HUB_CACHE": "$X/c"},
    ],
)
def test_the_cache_is_where_the_client_has_it(hub, tmp_path, monkeypatch, variables):
    from huggingface_hub import constants

    monkeypatch.chdir(tmp_path)
    for name in ("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"HOME": f"{tmp_path}/home", "X": f"{tmp_path}/x", **variables}.items():
        monkeypatch.setenv(name, value)
    cache = tmp_path / runpy.run_path(constants.__file__)["HF_HUB_CACHE"]
    assert cache.resolve().is_relative_to(tmp_path)
    hub.cache = cache / "models--org--model"
    hub.snapshot = hub.cache / "snapshots" / COMMITS["main"]
    cache_by_hand(hub, *hub.commits[COMMITS["main"]])
    assert tokenmill.Tokenizer.load("org/model").eos_token == "<a>"


def test_modelscope_serves_only_a_whole_copy(sample_tokenizer, tmp_path, monkeypatch, native_command):
    folder = shutil.copytree(sample_tokenizer, tmp_path / "models/org--model/snapshots/v2")
    monkeypatch.setenv("MODELSCOPE_CACHE", str(tmp_path))
    client = types.SimpleNamespace(is_up=False)

    def snapshot_download(model, revision, allow_patterns, local_files_only=False):
        assert (model, revision, "tokenizer.json" in allow_patterns) == ("org/model", "v2", True)
        if not (client.is_up or local_files_only):
            raise ConnectionError
        return folder

    def load():
        return tokenmill.Tokenizer.load("modelscope:org/model", revision="v2").eos_token

    client.snapshot_download = snapshot_download
    monkeypatch.setitem(sys.modules, "modelscope", client)
    native = [native_command, "encode", "-t", "modelscope:org/model", "--revision", "v2", "a"]
    with pytest.raises(tokenmill.TokenizerError, match="may be partial"):
        load()
    assert subprocess.run(native).returncode == 1
    for client.is_up in (True, False):
        assert load() == "<|endoftext|>"
    assert subprocess.run(native).returncode == 0
    write(folder / "tokenizer_config.json", "{}")
    with pytest.raises(tokenmill.TokenizerError, match="may be partial"):
        load()
    monkeypatch.setitem(sys.modules, "modelscope", None)
    with pytest.raises(tokenmill.TokenizerError, match="pip install modelscope"):
        load()


def test_the_command_starts_python_only_to_ask_the_hub(hub, cli):
    def starts_python(*flags):
        variables = hub.variables | {"PYTHONPATH": "", "PYTHONPROFILEIMPORTTIME": "1"}
        return "import time:" in cli("encode", "-t", "org/model", "a", *flags, env=variables).stderr

    assert [starts_python(), starts_python(), starts_python("--revision", "v2")] == [True, False, True]
