"""An output keeps its access rights, is found unusable before the work, and is left old or new."""

import json
import os
import resource
import signal
import stat
import struct
import subprocess

import pytest

import tokenmill
from building import TOKENIZER, jsonl, many_texts, texts_of, write


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o700, 0o2770])
def test_a_folder_keeps_its_mode_and_group_and_so_does_the_work(build, mode):
    group = 4242 if os.geteuid() == 0 else os.getgroups()[-1]
    build.output.mkdir()
    os.chown(build.output, -1, group)
    build.output.chmod(mode)

    def texts(text):
        yield text
        assert mode_of(build.folder / ".dataset.tokenmill-new") == mode

    for text in ("one", "two"):
        build(texts(text))
        assert (mode_of(build.output), build.output.stat().st_gid) == (mode, group)
    assert mode == 0o700 or (build.output / "input_ids.bin").stat().st_gid == group


def test_so_does_what_is_in_it_and_a_link_may_lead_to_it(build, tmp_path):
    (tmp_path / "link").symlink_to(build.output.name)
    build(iter(["one"]), output=tmp_path / "link")
    modes = {build.output / "tokenizer": 0o700, build.output / "input_ids.bin": 0o600}
    for path, mode in modes.items():
        path.chmod(mode)
    build(iter(["two"]))
    assert {path: mode_of(path) for path in modes} == modes


def test_and_its_access_control_list(build):
    owner, user, group, mask, others = 1, 2, 4, 0x10, 0x20
    entries = [(owner, 7, -1), (user, 5, 4242), (group, 0, -1), (mask, 5, -1), (others, 0, -1)]
    rights = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    build(iter(["one"]))
    try:
        os.setxattr(build.output, "system.posix_acl_access", rights)
    except OSError:
        pytest.skip("this file system has no access control lists")
    build(iter(["two"]))
    assert os.getxattr(build.output, "system.posix_acl_access") == rights


@pytest.mark.parametrize(("name", "flag"), [("decode", "-o"), ("inspect", "--html")])
def test_a_file_keeps_its_mode(build, cli, tmp_path, name, flag):
    (file := write(tmp_path / "private", "old")).chmod(0o600)
    cli(name, build(iter(["one"])).path, flag, file)
    assert mode_of(file) == 0o600 and "one" in file.read_text()


def test_a_template_in_the_outputs_tokenizer_folder_is_not_deleted(build, repository):
    chats = repository / "examples/sample/chats.jsonl"
    build(iter(["one"]))
    template = write(
        build.output / "tokenizer/mine.jinja", (chats.parent / "chat_template.jinja").read_text()
    )
    with pytest.raises(tokenmill.DatasetError, match=r"mine\.jinja is no part of the dataset"):
        build(chats, kind="chat", chat_template=template)
    assert template.exists()


def test_the_current_folder_is_an_output(build, monkeypatch):
    build.output.mkdir()
    monkeypatch.chdir(build.output)
    old = build(iter([{"text": "one", "n": 1}]), output=".", keep="n")
    build(map(str, range(20)), output=".", validation_share=0.5)
    assert sorted(os.listdir()) == ["manifest.json", "train", "validation"]
    new = build(iter(["four"]), output=".")
    assert (old[0]["n"], texts_of(new)) == (1, ["four"])
    assert sorted(os.listdir()) == sorted(os.listdir(build(iter(["four"]), output="../other").path))


def test_a_mount_point_is_an_output(command, tmp_path):
    if subprocess.run(["unshare", "-rm", "true"]).returncode != 0:
        pytest.skip("mount namespaces are forbidden here")
    for name in ("one", "two"):
        write(tmp_path / f"{name}.jsonl", jsonl([name]))
    for name in ("volume/lost+found/x", "file", "mounted", "out/hidden by the mount"):
        write(tmp_path / name, "")
    script = """mount --bind volume out && mount --bind file mounted
        for name in one two; do "$0" build $name.jsonl -t "$1" -o out; done
        "$0" build one.jsonl -t "$1" -o more && "$0" merge out more -o out && "$0" decode out -o mounted"""
    subprocess.run(["unshare", "-rm", "sh", "-ec", script, command, TOKENIZER], cwd=tmp_path, check=True)
    assert texts_of(tokenmill.open(tmp_path / "volume")) == ["two", "one"]
    assert (tmp_path / "file").read_bytes().count(b"\n") == 2 and (tmp_path / "volume/lost+found/x").exists()


@pytest.mark.parametrize("inside", [False, True])
def test_builds_that_no_lock_keeps_apart_leave_one_whole_result(build, command, tmp_path, inside):
    """Without its lock file, a process is as one on a node that the lock does not reach."""
    build.output.mkdir()
    lock = build.output / ".tokenmill-lock" if inside else tmp_path / ".dataset.tokenmill-lock"
    texts = [[f"{number} {text}" for text in many_texts(3000)] for number in range(3)]
    arguments = [command, "build", "-", "-t", TOKENIZER, "-o", build.output]
    processes = []
    for own in texts:
        processes.append(subprocess.Popen(arguments, stdin=subprocess.PIPE, cwd=lock.parent))
        processes[-1].stdin.write(jsonl(own))  # More than a pipe holds, so the build has begun.
        lock.unlink()
    for process in processes:
        process.stdin.close()
    assert [process.wait() for process in processes] == [0] * 3
    dataset = tokenmill.open(build.output)
    dataset.verify()
    assert texts_of(dataset) in texts and not list(lock.parent.glob(".*"))


def test_a_dataset_that_is_taken_from_under_its_reader_is_an_error(build):
    """An NFS client loses a file's pages in the same way when another one deletes it."""
    for name in ("input_ids.bin", "input_ids.idx", "blocks.xxh3"):
        dataset = build(iter(many_texts(3000)))
        loader = tokenmill.Loader(dataset, batch_size=2, length=16, shuffle=False)
        next(iter(loader))
        os.truncate(dataset.path / name, 0)
        with pytest.raises(tokenmill.DatasetError, match="replaced or cut short"):
            dataset[2999]
        with pytest.raises(tokenmill.DatasetError, match="replaced or cut short"):
            list(loader)


def test_a_finished_dataset_is_reused_there(build, monkeypatch, tmp_path):
    source = write(tmp_path / "in.jsonl", jsonl(["one"]))
    monkeypatch.chdir(build(source).path)
    assert len(build(source, output=".")) == 1


def with_a_full_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))


def test_a_full_disk_leaves_the_old_page_and_all_the_old_splits(build, cli, tmp_path):
    data = build.file("in.jsonl", jsonl(many_texts(300))).path
    old = [write(tmp_path / name, "old") for name in ("page.html", "out/train.jsonl", "out/validation.jsonl")]
    cli("inspect", data, "--html", old[0], status=1, preexec_fn=with_a_full_disk)
    cli("decode", data, "--split", "1,99", "-o", tmp_path / "out", status=1, preexec_fn=with_a_full_disk)
    assert [file.read_text() for file in old] == ["old"] * 3


def test_decode_keeps_a_column_that_is_named_text(build, cli):
    data = build(iter([{"body": "one", "text": "kept"}]), field="body", keep=["text"])
    assert json.loads(cli("decode", data.path).stdout) == {"text": "one", "text_column": "kept"}
