"""A fake Hugging Face Hub, with the endpoints needed to publish and load one dataset."""

import json
import socket
from base64 import b64decode
from hashlib import sha1, sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

REPO_ID = "example-org/gaslight-eval"
ENTRY_NOT_FOUND = (404, {}, {"X-Error-Code": "EntryNotFound"})


class FakeHubServer(ThreadingHTTPServer):
    token = "hf_fake_token"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), HubRequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commits, self.tags, self.lfs_objects, self.requests = {}, {}, {}, []
        self.head = self.private = self.failing_endpoint = None

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception_info):
        self.shutdown()
        self.server_close()

    def create_commit(self, files):
        """`files` maps each path to its content, or to None to delete it."""
        tree = self.commits.get(self.head, {}) | files
        self.head = sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[self.head] = {name: data for name, data in tree.items() if data is not None}
        return self.head

    def resolve_revision(self, revision):
        return self.head if revision == "main" else self.tags.get(revision, revision)

    def describe_entry(self, commit, name):
        data = self.commits[commit].get(name)
        if data is None:
            return {"type": "directory", "path": name, "oid": commit}
        return {"type": "file", "path": name, "size": len(data), "oid": sha1(data).hexdigest()}

    def list_paths(self, commit):
        files = self.commits[commit]
        return sorted({*files, *(name.rpartition("/")[0] for name in files)} - {""})

    def handle_read(self, parts, query, body):
        match parts:
            case ["api", "datasets", _, _, "refs"]:
                tags = [
                    {"name": tag, "ref": f"refs/tags/{tag}", "targetCommit": commit}
                    for tag, commit in self.tags.items()
                ]
                return 200, {"branches": [], "converts": [], "tags": tags}
            case ["api", "datasets", _, _]:
                return 200, {"id": REPO_ID, "sha": self.head}
            case ["api", "datasets", _, _, "revision", revision]:
                return 200, {"id": REPO_ID, "sha": self.resolve_revision(revision)}
            case ["api", "datasets", _, _, "tree", revision, *directory]:
                commit, directory = self.resolve_revision(revision), "/".join(directory)
                if directory and (
                    directory not in self.list_paths(commit) or directory in self.commits[commit]
                ):
                    return ENTRY_NOT_FOUND
                is_recursive = query.get("recursive", [""])[0].lower() == "true"
                names = (
                    name
                    for name in self.list_paths(commit)
                    if name.startswith(directory) and name != directory
                )
                return 200, [
                    self.describe_entry(commit, name)
                    for name in names
                    if is_recursive or name.rpartition("/")[0] == directory
                ]
            case ["api", "datasets", _, _, "paths-info", revision]:
                commit, requested_paths = self.resolve_revision(revision), parse_qs(body.decode())["paths"]
                return 200, [
                    self.describe_entry(commit, name)
                    for name in requested_paths
                    if name in self.list_paths(commit)
                ]
            case ["datasets", _, _, "resolve", revision, *name]:
                commit = self.resolve_revision(revision)
                if (data := self.commits[commit].get("/".join(name))) is not None:
                    return 200, data, {"X-Repo-Commit": commit, "ETag": f'"{sha1(data).hexdigest()}"'}
        return ENTRY_NOT_FOUND

    def handle_write(self, parts, body):
        match parts:
            case ["api", "repos", "create"]:
                if self.head:
                    return 409, {"url": f"{self.url}/datasets/{REPO_ID}"}
                self.private = json.loads(body).get("visibility") == "private"
                self.create_commit({".gitattributes": b""})
                return 200, {"url": f"{self.url}/datasets/{REPO_ID}"}
            case ["api", "validate-yaml"]:
                return 200, {}
            case ["api", "datasets", _, _, "preupload", _]:
                return 200, {
                    "files": [self.get_upload_mode(file["path"]) for file in json.loads(body)["files"]]
                }
            case ["datasets", _, _, "info", "lfs", "objects", "batch"]:
                upload = {"actions": {"upload": {"href": f"{self.url}/storage"}}}
                return 200, {"objects": [item | upload for item in json.loads(body)["objects"]]}
            case ["api", "datasets", _, _, "commit", _]:
                _, *operations = map(json.loads, body.splitlines())
                commit = self.create_commit(
                    {operation["value"]["path"]: self.get_content(operation) for operation in operations}
                )
                return 200, {
                    "commitOid": commit,
                    "commitUrl": f"{self.url}/datasets/{REPO_ID}/commit/{commit}",
                }
            case ["api", "datasets", _, _, "tag", revision]:
                if (tag := json.loads(body)["tag"]) in self.tags:
                    return 409, {}
                self.tags[tag] = self.resolve_revision(revision)
                return 200, {}
        return ENTRY_NOT_FOUND

    def get_content(self, operation):
        if operation["key"] == "deletedFile":
            return None
        file = operation["value"]
        return self.lfs_objects[file["oid"]] if "oid" in file else b64decode(file["content"])

    def get_upload_mode(self, name):
        """Includes the stored file's oid, which the client uses to skip unchanged files."""
        is_lfs, data = name.endswith((".parquet", ".gz", ".zst")), self.commits[self.head].get(name)
        mode = {"path": name, "uploadMode": "lfs" if is_lfs else "regular", "shouldIgnore": False}
        if data is not None:
            mode["oid"] = (sha256(data) if is_lfs else sha1(b"blob %d\0" % len(data) + data)).hexdigest()
        return mode


class HubRequestHandler(BaseHTTPRequestHandler):
    def handle_request(self):
        hub, url = self.server, urlsplit(self.path)
        parts = unquote(url.path).strip("/").split("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hub.requests.append(url.path)
        if self.command == "PUT":
            hub.lfs_objects[sha256(body).hexdigest()] = body
            self.send_content(200, {})
        elif self.command != "POST" or "paths-info" in parts:
            self.send_content(*hub.handle_read(parts, parse_qs(url.query), body))
        elif self.headers.get("Authorization") != f"Bearer {hub.token}":
            self.send_content(401, {"error": "Invalid credentials"})
        elif hub.failing_endpoint in parts:
            self.send_content(500, {"error": "Internal server error"})
        else:
            self.send_content(*hub.handle_write(parts, body))

    do_GET = do_HEAD = do_POST = do_PUT = handle_request

    def send_content(self, status, content, headers=None):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        if byte_range := self.headers.get("Range"):
            first, last = byte_range.removeprefix("bytes=").split("-")
            status, data = 206, data[int(first) : int(last) + 1 if last else None]
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A fake Hub on the loopback interface, with the client configured to use it and its token."""
    from huggingface_hub import constants

    original_getaddrinfo = socket.getaddrinfo

    def resolve_loopback_only(host, *args, **kwargs):
        if host != "127.0.0.1":
            pytest.fail(f"the client tried to reach {host}")
        return original_getaddrinfo(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback_only)
    with FakeHubServer() as server:
        url_template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", server.token)
        # The client reads these from the environment only on import.
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url_template)
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no-token"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield server
