"""Servers on loopback: a web server, and as much of the hub and of Google Cloud Storage as fsspec uses."""

import base64
import contextlib
import gzip
import hashlib
import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


class Server(ThreadingHTTPServer):
    request_queue_size = 512


@contextlib.contextmanager
def serving(handler):
    server = Server(("127.0.0.1", 0), handler)
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.handle_error = lambda *_: None  # Clients hang up once they have read enough.
    server.files, server.requests = {}, []
    server.knows_ranges = server.tells_size = True
    # Each of the next responses with a body ends after so many bytes, or has this status.
    server.cuts, server.statuses = [], []
    # What comes with those statuses, and with files. A header that is None is left out.
    server.status_headers, server.file_headers = {}, {}
    # Gives the range that is sent for the one that was asked for.
    server.bend = lambda start, end: (start, end)
    server.is_chunked, server.sent_bytes, server.commits = False, [], {}
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def digest(content):
    return hashlib.sha1(content).hexdigest()


class Files(BaseHTTPRequestHandler):
    def handle_any(self):
        self.server.requests.append((self.command, self.path, dict(self.headers)))
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.statuses:
            return self.reply({}, self.server.statuses.pop(0), **self.server.status_headers)
        return self.route(unquote(url.path), dict(parse_qsl(url.query)), body)

    do_GET = do_HEAD = do_POST = do_DELETE = handle_any

    def log_message(self, *_):
        pass

    def route(self, path, query, body):
        self.send_file(path[1:])

    def reply(self, value, status=200, **headers):
        self.send(json.dumps(value).encode(), status, {"Content-Type": "application/json", **headers})

    def send_file(self, name):
        self.send_content(self.server.files.get(name))

    def send_content(self, content, **headers):
        if content is None:
            return self.reply({}, 404, **headers)
        headers = {
            "ETag": headers.get("ETag") or f'"{digest(content)}"',
            **headers,
            **self.server.file_headers,
        }
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        status = 200
        if wanted and self.server.knows_ranges:
            if int(wanted[1]) >= len(content):
                return self.reply({}, 416)
            start, end = self.server.bend(int(wanted[1]), int(wanted[2] or len(content)) + 1)
            end = min(end, len(content))
            headers = {"Content-Range": f"bytes {start}-{end - 1}/{len(content)}", **headers}
            content, status = content[start:end], 206
        if self.command == "GET":
            self.server.sent_bytes.append(len(content))
        return self.send(content, status, headers)

    def send(self, content, status, headers):
        self.send_response(status)
        if self.server.is_chunked:
            self.send_header("Transfer-Encoding", "chunked")
            content = b"%x\r\n%s\r\n0\r\n\r\n" % (len(content), content)
        elif self.server.tells_size:
            self.send_header("Content-Length", str(len(content)))
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            is_cut = self.server.cuts and len(content) > self.server.cuts[0]
            self.wfile.write(content[: self.server.cuts.pop(0)] if is_cut else content)


class Hub(Files):
    """The one repository datasets/team/corpus. Its Parquet files lie on another host, as large files do."""

    def at_revision(self, revision):
        """The commit and its files."""
        if revision not in self.server.commits:
            files = dict(self.server.files)
            revision = digest(repr([(name, hash(content)) for name, content in files.items()]).encode())
            self.server.commits[revision] = files
        return revision, self.server.commits[revision]

    def resolve(self, revision, name):
        commit, files = self.at_revision(revision)
        headers = {"X-Repo-Commit": commit}
        if name not in files:
            return self.reply({}, 404, **headers, **{"X-Error-Code": "EntryNotFound"})
        if not name.endswith(".parquet"):
            return self.send_content(files[name], **headers)
        headers["Location"] = f"http://localhost:{self.server.server_port}/storage/{commit}/{name}"
        headers |= {"X-Linked-Etag": digest(files[name]), "X-Linked-Size": str(len(files[name]))}
        return self.send(b"", 302, headers)

    def route(self, path, query, body):
        files = self.server.files
        if path.startswith("/datasets/team/corpus/resolve/"):
            return self.resolve(*path.split("/", 6)[5:])
        if path.startswith("/storage/"):
            commit, name = path.split("/", 3)[2:]
            return self.send_content(self.server.commits[commit][name])
        if not path.startswith("/api/datasets/team/corpus"):
            return self.reply({}, 404, **{"X-Error-Code": "RepoNotFound"})
        action, revision, folder = [*path.split("/", 7)[5:], "", "", ""][:3]
        if action == "tree":
            files = self.at_revision(revision)[1]
        folders = {name[: slash.start()] for name in files for slash in re.finditer("/", name)}
        entries = [{"type": "directory", "path": name, "oid": "0"} for name in folders]
        entries += [
            {"type": "file", "path": name, "size": len(c), "oid": digest(c)} for name, c in files.items()
        ]
        if action == "tree":
            if folder and folder not in folders:
                return self.reply({}, 404, **{"X-Error-Code": "EntryNotFound"})
            below = re.escape(folder and f"{folder}/") + (
                ".+" if query["recursive"].lower() == "true" else "[^/]+"
            )
            return self.reply([entry for entry in entries if re.fullmatch(below, entry["path"])])
        if action == "paths-info":
            paths = [value for name, value in parse_qsl(body.decode()) if name == "paths"]
            return self.reply([entry for entry in entries if entry["path"] in paths])
        if action == "preupload":
            modes = [
                {**file, "uploadMode": "regular", "shouldIgnore": False} for file in json.loads(body)["files"]
            ]
            return self.reply({"files": modes})
        if action == "commit":
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del files[line["value"]["path"]]
            return self.reply(
                {"commitUrl": f"{self.server.url}/datasets/team/corpus/commit/0", "commitOid": "0"}
            )
        return self.reply({"id": "team/corpus", "sha": "0" * 40})


class CloudStorage(Files):
    """The one bucket "corpus", over the JSON API."""

    def send_file(self, name):
        """An object that is stored as gzip is unpacked, whole, for a client that does not accept that."""
        is_packed = self.server.file_headers.get("Content-Encoding") == "gzip"
        if is_packed and "gzip" not in self.headers.get("Accept-Encoding", ""):
            return self.send(gzip.decompress(self.server.files[name]), 200, {})
        return super().send_file(name)

    def describe(self, name):
        content = self.server.files[name]
        return {
            "kind": "storage#object",
            "bucket": "corpus",
            "name": name,
            "size": str(len(content)),
            "etag": digest(content),
            "contentEncoding": self.server.file_headers.get("Content-Encoding"),
        }

    def route(self, path, query, body):
        files = self.server.files
        if path == "/upload/storage/v1/b/corpus/o":
            parts = re.fullmatch(rb"--(\S+)\n.*?\n\n(.*?)\n--\1\n.*?\n\n(.*)\n--\1--", body, re.DOTALL)
            name = json.loads(parts[2])["name"]
            files[name] = parts[3]
            return self.reply(self.describe(name))
        if path.endswith("/b/corpus"):
            return self.reply({"kind": "storage#bucket", "name": "corpus"})
        if path.rstrip("/").endswith("/b/corpus/o"):
            prefix = query.get("prefix", "")
            names = [name for name in sorted(files) if name.startswith(prefix)]
            deeper = [name for name in names if query.get("delimiter") and "/" in name[len(prefix) :]]
            folders = sorted({name[: name.index("/", len(prefix)) + 1] for name in deeper})
            items = [self.describe(name) for name in names if name not in deeper]
            return self.reply({"kind": "storage#objects", "items": items, "prefixes": folders})
        name = path.partition("/b/corpus/o/")[2]
        if name not in files:
            return self.reply({"error": {"code": 404, "message": "No such object"}}, 404)
        if self.command == "DELETE":
            del files[name]
            return self.reply({})
        return self.send_file(name) if query.get("alt") == "media" else self.reply(self.describe(name))


class SimpleStorage(Files):
    """Single objects of the S3 bucket "corpus"."""

    def route(self, path, query, body):
        if "list-type" in query:
            return self.send(b"<ListBucketResult><KeyCount>0</KeyCount></ListBucketResult>", 200, {})
        content = self.server.files.get(path.removeprefix("/corpus/"))
        return self.send_content(content, **{"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"})


class ModelHub(Files):
    """The models org/model and org/private. `server.commits` has the files, `server.branches` the commits."""

    def route(self, path, query, body):
        words = path.removeprefix("/api/models").strip("/").split("/", 4)
        if words[1] == "private" and self.headers["Authorization"] != "Bearer made-up":
            return self.reply({}, 401)
        revision = words[3] if len(words) > 3 else "main"
        commit = self.server.branches.get(revision, revision)
        if words[1] not in ("model", "private") or commit not in self.server.commits:
            return self.reply({}, 404)
        files = self.server.commits[commit]
        if words[4:] and words[4] not in files:
            return self.reply({}, 404, **{"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        if "resolve" in words:
            if words[4] in self.server.forbidden:
                return self.reply({}, 403)
            return self.send_content(files[words[4]], **{"X-Repo-Commit": commit})
        if "tree" in words:
            return self.reply(
                [{"type": "file", "path": n, "size": len(c), "oid": digest(c)} for n, c in files.items()]
            )
        siblings = [{"rfilename": name} for name in files]
        card = {"id": "/".join(words[:2]), "private": False, "downloads": 0, "likes": 0, "tags": []}
        return self.reply({**card, "sha": commit, "siblings": siblings})


def hub_variables(server, home):
    """An environment in which the hub's client knows only this server, and no token."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not re.search("HF_|HUGGINGFACE|TRANSFORMERS|PROXY", name.upper())
    }
    return kept | {
        "HF_HOME": str(home),
        "HF_ENDPOINT": server.url,
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
