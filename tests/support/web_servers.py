"""Servers on loopback: a web server, and as much of the hub and of Google Cloud Storage as fsspec uses."""

import base64
import contextlib
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@contextlib.contextmanager
def serving(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.handle_error = lambda *_: None  # Clients hang up once they have read enough.
    server.files, server.requests = {}, []
    server.knows_ranges = server.tells_size = True
    # Each of the next responses with a body ends after so many bytes, or has this status.
    server.cuts, server.statuses = [], []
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
            return self.reply({}, self.server.statuses.pop(0))
        return self.route(unquote(url.path), dict(parse_qsl(url.query)), body)

    do_GET = do_HEAD = do_POST = do_DELETE = handle_any

    def log_message(self, *_):
        pass

    def route(self, path, query, body):
        self.send_file(path[1:])

    def reply(self, value, status=200, **headers):
        self.send(json.dumps(value).encode(), status, {"Content-Type": "application/json", **headers})

    def send_file(self, name):
        if (content := self.server.files.get(name)) is None:
            return self.reply({}, 404)
        headers = {"ETag": f'"{digest(content)}"'}
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if not (wanted and self.server.knows_ranges):
            return self.send(content, 200, headers)
        start, end = int(wanted[1]), min(int(wanted[2] or len(content)) + 1, len(content))
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(content)}"
        return self.send(content[start:end], 206, headers)

    def send(self, content, status, headers):
        self.send_response(status)
        if self.server.tells_size:
            self.send_header("Content-Length", str(len(content)))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            is_cut = self.server.cuts and len(content) > self.server.cuts[0]
            self.wfile.write(content[: self.server.cuts.pop(0)] if is_cut else content)


class Hub(Files):
    """The one repository datasets/team/corpus."""

    def route(self, path, query, body):
        files = self.server.files
        if path.startswith("/datasets/team/corpus/resolve/"):
            return self.send_file(path.split("/", 6)[6])
        if not path.startswith("/api/datasets/team/corpus"):
            return self.reply({}, 404, **{"X-Error-Code": "RepoNotFound"})
        action, _, folder = [*path.split("/", 7)[5:], "", "", ""][:3]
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

    def describe(self, name):
        content = self.server.files[name]
        return {
            "kind": "storage#object",
            "bucket": "corpus",
            "name": name,
            "size": str(len(content)),
            "etag": digest(content),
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
