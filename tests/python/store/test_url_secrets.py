"""No spelling of a URL gets its secret printed or stored."""

import base64
import functools
import random
import signal
import socket
import subprocess
import traceback
from pathlib import Path
from urllib.parse import quote

import fsspec
import pytest

import tokenmill
from building import TOKENIZER, jsonl, texts_of, write
from tokenmill import _core
from tokenmill._io import remote, retry
from web_servers import Files, serving

# Each piece of a secret has this in it.
MARK = "zq9"
SIGNS = [*"@:/?#% '\"&=\\[]*+;,\t", "%2F", "%40", "::", "://", "é"]


@pytest.fixture
def web(monkeypatch):
    """Clients other than those of the web and of memory repeat what they are given, and reach nothing."""
    resolve, url_to_fs = socket.getaddrinfo, fsspec.core.url_to_fs

    def only_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(f"no host {host}")
        return resolve(host, *arguments, **options)

    def repeating(url, **options):
        if not url.startswith("memory://"):
            raise ValueError(f"cannot use {url} or {url!r}")
        return url_to_fs(url, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(fsspec.core, "url_to_fs", repeating)
    monkeypatch.setattr(retry, "_PAUSES", ())
    monkeypatch.setenv("no_proxy", "*")
    with serving(Files) as server:
        server.files = {"a.jsonl": jsonl(["one"]) + b"{\n"}
        yield server
    fsspec.filesystem("memory").store.clear()
    fsspec.filesystem("memory").pseudo_dirs[:] = [""]


def spellings(count, port):
    pick = random.Random(23).choice
    for _ in range(count):
        secret = pick(["", "", "7/", "7?", "7#", "/"]) + MARK
        secret += "".join(pick(SIGNS) + MARK for _ in range(pick([0, 1, 1, 2, 3])))
        secret = pick([secret, secret, quote(secret, safe="")])
        scheme = pick(["http"] * 5 + ["HTTP", "https", "s3", "S3", "s3a", "gs", "az", "sftp", "memory"])
        host = pick([f"127.0.0.1:{port}"] * 4 + [f"[::1]:{port}", "host", "host.invalid:8"])
        path = pick(["a.jsonl"] * 4 + ["absent", "a@b/c", "*.jsonl", "a b/"])
        login, query = pick(
            [
                (f"{pick(['me', 'me@mail', 'first.last', ''])}:{secret}@", ""),
                (f"me:{secret}@", f"?sig={secret}"),
                ("", f"?{pick(['X-Amz-Signature', 'a=1&sig', 'token'])}={secret}"),
            ]
        )
        chain = pick([""] * 9 + ["simplecache::", "zip://a::", " "])
        yield f"{chain}{scheme}://{login}{host}/{path}{query}"


def test_no_spelling_shows_or_stores_a_secret(build, web, cache, capfd, monkeypatch):
    monkeypatch.chdir(build.folder)
    built = 0
    for url in spellings(600, web.server_port):
        said = [_core.shown_location(url)]
        as_path = [Path(url)] if url.lower().startswith(("http", "s3", "gs")) else []
        calls = [(build, source, {"bad_records": "skip", "max_bad_share": 1}) for source in [url, *as_path]]
        calls += [(build, iter(["one"]), {"output": output}) for output in [url, *as_path]]
        for call, given, options in [*calls, (tokenmill.open, url, {}), (tokenmill.Tokenizer.load, url, {})]:
            try:
                said.append(repr(call(given, **options).origin(0)))
            except (tokenmill.Error, OSError, ValueError) as error:
                said += traceback.format_exception(error)
            else:
                built += 1
                files = [path for top in (build.folder, cache) for path in top.rglob("*") if path.is_file()]
                said += [f"{path} {path.read_bytes()}" for path in files]
        assert MARK not in "".join([*said, *capfd.readouterr()]).lower(), url
    assert built > 20


def test_no_command_repeats_a_secret(web, native_command, tmp_path, capfd, monkeypatch, request):
    # A command that runs in this process takes over these signals.
    for number in (signal.SIGINT, signal.SIGTERM):
        request.addfinalizer(functools.partial(signal.signal, number, signal.getsignal(number)))
    monkeypatch.chdir(tmp_path)
    flags = ["-t", str(TOKENIZER), "-o", "out"]
    for number, url in enumerate(spellings(200, web.server_port)):
        command = [
            ["build", url, *flags],
            ["build", "a", "-t", url, "-o", "out"],
            ["build", "a", *flags, f"--no-such-flag={url}"],
            ["build", "a", *flags, "--shard", url],
            ["verify", url],
            ["merge", url, "--in-place"],
            [url],
        ][number % 7]
        subprocess.run([native_command, *command])
        _core.run_cli([word.encode() for word in command])
        assert MARK not in "".join(capfd.readouterr()).lower(), command
    assert not [path for path in tmp_path.rglob("*") if MARK in path.name]


def test_a_password_does_not_follow_a_redirect_to_another_server(build, web):
    web.files = {"a.jsonl": jsonl(["one"])}
    with serving(Files) as first:
        first.statuses, first.status_headers = [302] * 9, {"Location": f"{web.url}/a.jsonl"}
        assert texts_of(build(first.url.replace("//", "//me:secret@") + "/a.jsonl")) == ["one"]
    assert not [headers for _, _, headers in web.requests if "Authorization" in headers]


def test_a_password_reaches_the_server_as_it_was_meant(build, web, monkeypatch):
    netrc = write(build.folder / "netrc", "machine 127.0.0.1 login other password other")
    monkeypatch.setenv("NETRC", str(netrc))
    web.files, password = {"a.jsonl": jsonl(["one"])}, "".join(filter(str.isascii, SIGNS))
    assert texts_of(build(web.url.replace("//", f"//me:{quote(password, safe='')}@") + "/a.jsonl")) == ["one"]
    sent = {headers["Authorization"] for _, _, headers in web.requests}
    assert sent == {f"Basic {base64.b64encode(f'me:{password}'.encode()).decode()}"}


def test_names_below_a_folder_with_keys_are_never_taken_for_a_part_of_them(monkeypatch):
    monkeypatch.setattr(fsspec.core, "url_to_fs", lambda url, **options: (options, url))
    for name in ("a@b", "a%40b", "a%2540b", "a%3Ab"):
        options, path = remote.locate(tokenmill._io.urls.join("s3://KEY:se/c@ret@bucket/in", name))
        assert (options["key"], options["secret"], path) == ("KEY", "se/c@ret", f"s3://bucket/in/{name}")
