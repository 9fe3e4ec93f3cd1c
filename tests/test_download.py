import gzip
import hashlib
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import needs_download, refusal, run

from ffbench.core.files import data_folder as real_folder
from ffbench.sources import downloads
from ffbench.sources.catalogue import CATALOGUE, Download, RemoteFile

CONTENT = {"/repo/a.csv": b"a,b\n1,2\n" * 50_000, "/repo/b.csv": b"c\n3\n"}


@pytest.fixture
def server(data_folder, monkeypatch):
    """A host on loopback for a catalogue entry named ``sample``."""
    blob = subprocess.run(["git", "hash-object", "--stdin"], input=CONTENT["/repo/b.csv"], capture_output=True).stdout
    files = [
        RemoteFile("a.csv", "repo/a.csv", hashlib.sha256(CONTENT["/repo/a.csv"]).hexdigest()),
        RemoteFile("renamed.csv", "repo/b.csv", f"git:{blob.decode().strip()}"),
    ]
    monkeypatch.setitem(CATALOGUE, "sample", Download("A sample.", files))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "WAITS", (0, 0, 0))
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.requests.append(self.path)
            body, faults = CONTENT[self.path], host.faults.get(self.path)
            fault = faults.pop(0) if faults else None
            if fault == "silent":
                finished.wait()
                return
            self.send_response({"absent": 404, "busy": 503}.get(fault, 200))
            if fault == "compressed":
                body = gzip.compress(body)
                self.send_header("Content-Encoding", "gzip")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with suppress(ConnectionError):  # the client reads no body after a bad status
                self.wfile.write({"cut": body[: len(body) // 2], "altered": body[::-1]}.get(fault, body))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as host:
        host.requests, host.faults = [], {}
        host.command = ["download", "sample", "--host", f"http://127.0.0.1:{host.server_port}"]
        threading.Thread(target=host.serve_forever, args=[0.01], daemon=True).start()
        yield host
        finished.set()
        host.shutdown()


def test_files_arrive_once_with_their_credit(server, data_folder):
    run(*server.command)
    run(*server.command)
    assert server.requests == list(CONTENT)
    assert (data_folder / "sample/renamed.csv").read_bytes() == CONTENT["/repo/b.csv"]
    assert downloads.origin_of("sample") == "A sample."


@pytest.mark.parametrize("path", CONTENT)
@pytest.mark.parametrize(("fault", "message"), [("cut", "again"), ("altered", "checksum"), ("absent", "Could not")])
def test_a_failed_download_leaves_nothing_half_written(server, data_folder, capsys, path, fault, message):
    server.faults[path] = [fault] * 9
    assert message in refusal(capsys, *server.command)
    assert [file.name for file in (data_folder / "sample").iterdir()] == ([] if path == "/repo/a.csv" else ["a.csv"])
    assert server.requests.count(path) == (1 if fault == "absent" else 4)
    server.faults.clear()
    run(*server.command)
    assert (data_folder / "sample/a.csv").read_bytes() == CONTENT["/repo/a.csv"]


def test_passing_faults_are_retried(server, data_folder, capsys, monkeypatch):
    monkeypatch.setattr(downloads, "WAITS", (0,) * 8)
    monkeypatch.setattr(downloads, "TIMEOUT", 1)
    server.faults["/repo/a.csv"] = ["busy", "cut", "silent", "altered"]
    run(*server.command)
    assert (data_folder / "sample/a.csv").read_bytes() == CONTENT["/repo/a.csv"]
    assert "a.csv: HTTP 503; trying again" in capsys.readouterr().err
    assert server.requests.count("/repo/a.csv") >= 5


@pytest.mark.parametrize(("fault", "shown"), [(None, "400k/400k"), ("compressed", "a.csv: 400kB")])
def test_progress_counts_the_files_bytes(server, capsys, fault, shown):
    server.faults["/repo/a.csv"] = [fault]
    run(*server.command)
    assert shown in capsys.readouterr().err


def test_all_fetches_the_whole_catalogue(server, monkeypatch):
    for name in set(CATALOGUE) - {"sample"}:
        monkeypatch.delitem(CATALOGUE, name)
    run("download", "all", *server.command[2:])
    assert server.requests == list(CONTENT)


def test_a_host_without_a_scheme_is_refused_at_once(server, capsys):
    assert "not a web address" in refusal(capsys, *server.command[:3], "127.0.0.1")


def test_a_users_own_file_is_never_replaced(server, data_folder, capsys):
    (data_folder / "sample").mkdir(parents=True)
    (data_folder / "sample/a.csv").write_text("mine")
    assert "Move it away" in refusal(capsys, *server.command)
    assert (data_folder / "sample/a.csv").read_text() == "mine"


def test_an_unknown_name_lists_the_known_ones(server, capsys):
    assert ", ".join(CATALOGUE) in refusal(capsys, "download", "dehli", *server.command[2:])


@pytest.mark.parametrize("name", [pytest.param(name, marks=needs_download(name)) for name in CATALOGUE])
def test_the_catalogue_has_the_real_checksums(name):
    for file in CATALOGUE[name].files:
        if not file.checksum.startswith("git:"):
            assert hashlib.sha256((real_folder() / name / file.name).read_bytes()).hexdigest() == file.checksum
