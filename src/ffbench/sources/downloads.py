"""Fetching the real datasets, and finding them afterwards."""

import hashlib
import sys
import time
from pathlib import Path

from ffbench.core.errors import FFBenchError, require
from ffbench.core.files import atomic, data_folder, write_text
from ffbench.sources.catalogue import CATALOGUE, HOST, RemoteFile

WAITS = (1, 4, 15)
"""The seconds to wait before each new try at a file."""
TIMEOUT = 30
"""The seconds of silence after which a try has failed."""
PASSING = (408, 429, 500, 502, 503, 504)
"""The HTTP statuses that another try may get past."""


def local_file(dataset: str, name: str) -> Path:
    """The path of a downloaded file, or an error that says how to get it."""
    path = data_folder() / dataset / name
    require(path.is_file(), f"{path} is missing. Run `ffbench download {dataset}`, or point FFBENCH_DATA at your copy.")
    return path


def verified_folder(dataset: str) -> Path:
    """The folder of a dataset whose files are all there, and are the published ones."""
    for file in CATALOGUE[dataset].files:
        path = local_file(dataset, file.name)
        require(
            _matches(path, file.checksum),
            f"{path} is not the published file. Move it away and run `ffbench download {dataset}`.",
        )
    return data_folder() / dataset


def origin_of(dataset: str) -> str:
    """The line in which a dataset's folder says where it came from."""
    path = data_folder() / dataset / "SOURCE.txt"
    return path.read_text(encoding="utf-8").strip() if path.is_file() else "files of unstated origin"


def download(dataset: str, host: str | None = None) -> Path:
    """Fetch the files of ``dataset`` that are not there yet, and return their folder.

    A file takes its name only once it is whole and verified. A file that is there and differs is never replaced.
    """
    require(dataset in CATALOGUE, f"There is no download named '{dataset}'; choose from {', '.join(CATALOGUE)}.")
    folder, entry = data_folder() / dataset, CATALOGUE[dataset]
    for file in entry.files:
        path = folder / file.name
        require(
            not path.exists() or _matches(path, file.checksum),
            f"{path} is not the published file. Move it away, or set FFBENCH_DATA to another folder.",
        )
    folder.mkdir(parents=True, exist_ok=True)
    for file in entry.files:
        if not (folder / file.name).exists():
            _fetch(f"{(host or HOST).rstrip('/')}/{file.path}", file, folder)
    write_text(folder / "SOURCE.txt", entry.credit + "\n")
    return folder


def _fetch(url: str, file: RemoteFile, folder: Path) -> None:
    with atomic(folder / file.name) as scratch:
        fault = _attempt(url, file, scratch)
        for wait in WAITS:
            if fault is None:
                break
            print(f"{file.name}: {fault}; trying again in {wait} s", file=sys.stderr)
            time.sleep(wait)
            fault = _attempt(url, file, scratch)
        require(
            fault is None,
            f"Could not fetch {url} in {len(WAITS) + 1} tries ({fault}). Check the connection and run the command "
            "again, or use --host; finished files are kept.",
        )


def _attempt(url: str, file: RemoteFile, scratch: Path) -> str | None:
    """Fetch once, and return the fault if another try might mend it."""
    import requests
    from tqdm import tqdm

    try:
        with requests.get(url, stream=True, timeout=TIMEOUT) as response, scratch.open("wb") as target:
            if response.status_code in PASSING:
                return f"HTTP {response.status_code}"
            require(response.ok, f"Could not fetch {url} (HTTP {response.status_code}). Try a mirror with --host.")
            # The stated length of a compressed response is not that of the file.
            size = "" if "Content-Encoding" in response.headers else response.headers.get("Content-Length", "")
            with tqdm(desc=file.name, total=int(size) if size.isdecimal() else None, unit="B", unit_scale=True) as bar:
                for chunk in response.iter_content(1 << 16):
                    bar.update(target.write(chunk))
    except ValueError as error:
        raise FFBenchError(f"{url} is not a web address; give --host as https://NAME.") from error
    except requests.RequestException as error:
        return type(error).__name__
    return None if _matches(scratch, file.checksum) else "it fails its checksum"


def _matches(path: Path, checksum: str) -> bool:
    blob = checksum.startswith("git:")
    digest = hashlib.sha1(f"blob {path.stat().st_size}\0".encode()) if blob else hashlib.sha256()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == checksum.removeprefix("git:")
