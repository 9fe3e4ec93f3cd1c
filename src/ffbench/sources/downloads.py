"""Fetching the real datasets, and finding them afterwards."""

import hashlib
from pathlib import Path

from ffbench.core.errors import FFBenchError, require
from ffbench.core.files import atomic, data_folder, write_text
from ffbench.sources.catalogue import CATALOGUE, HOST, RemoteFile


def local_file(dataset: str, name: str) -> Path:
    """The path of a downloaded file, or an error that says how to get it."""
    path = data_folder() / dataset / name
    require(path.is_file(), f"{path} is missing. Run `ffbench download {dataset}`, or point FFBENCH_DATA at your copy.")
    return path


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
    import pooch
    from tqdm import tqdm

    with atomic(folder / file.name) as scratch:
        try:
            with tqdm(desc=file.name, total=1, unit="B", unit_scale=True) as bar:
                pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16)(url, str(scratch), None)
        except OSError as error:
            raise FFBenchError(
                f"Could not fetch {url} ({type(error).__name__}). Check the connection and run the command again; "
                "finished files are kept."
            ) from error
        require(
            _matches(scratch, file.checksum), f"{url} fails its checksum and was discarded. Try again or use --host."
        )


def _matches(path: Path, checksum: str) -> bool:
    blob = checksum.startswith("git:")
    digest = hashlib.sha1(f"blob {path.stat().st_size}\0".encode()) if blob else hashlib.sha256()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == checksum.removeprefix("git:")
