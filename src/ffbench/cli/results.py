"""The options of ``ffbench download`` and ``ffbench tables``."""

from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    download = commands.add_parser("download", help="fetch real datasets into $FFBENCH_DATA or the user's cache")
    download.add_argument("datasets", nargs="+", metavar="DATASET", help="names such as delhi and croatia, or all")
    download.add_argument("--host", help="a mirror of raw.githubusercontent.com")
    tables = commands.add_parser("tables", help="write tables and figures from run folders")
    tables.add_argument(
        "folders", nargs="*", type=Path, default=[Path("runs")], help="searched for runs (default: runs)"
    )
    tables.add_argument("--out", type=Path, default=Path("tables"), help="where they go (default: tables)")
    tables.add_argument("--no-pdf", dest="with_pdf", action="store_false", help="do not run pdflatex on the tables")
    download.set_defaults(run="ffbench.cli.results:download_all")
    tables.set_defaults(run="ffbench.report.tables:write_tables")


def download_all(datasets: list[str], host: str | None) -> None:
    from ffbench.sources.catalogue import CATALOGUE
    from ffbench.sources.downloads import download

    for dataset in CATALOGUE if "all" in datasets else datasets:
        print(f"{dataset} is in {download(dataset, host)}")
