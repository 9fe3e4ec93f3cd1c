"""The ``ffbench`` command: parses and dispatches. Heavy libraries are imported only once a command needs them."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ffbench import __version__
from ffbench.core.errors import FFBenchError

JOBS = {
    "fit": "train a model, score it beside the controls and write a run folder",
    "test": "score a checkpoint on the test split",
    "validate": "score a checkpoint on the validation split",
    "predict": "write a checkpoint's predictions",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ffbench",
        description="Fill gaps in sparse sensor networks, and reconstruct the field between sensors.",
        epilog="Start with: ffbench fit --config experiments/swe_fieldformer.yaml",
    )
    parser.add_argument("--version", action="version", version=f"ffbench {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in JOBS.items():
        commands.add_parser(name, help=summary)
    download = commands.add_parser("download", help="fetch real datasets into $FFBENCH_DATA or the user's cache")
    download.add_argument("datasets", nargs="+", metavar="DATASET", help="delhi, aqi36 or beijing")
    download.add_argument("--host", help="a mirror of raw.githubusercontent.com")
    tables = commands.add_parser("tables", help="write tables and figures from run folders")
    tables.add_argument(
        "folders", nargs="*", type=Path, default=[Path("runs")], help="searched for runs (default: runs)"
    )
    tables.add_argument("--out", type=Path, default=Path("tables"), help="where they go (default: tables)")
    return parser


def _dispatch(arguments: list[str]) -> None:
    if arguments and arguments[0] in JOBS:
        from ffbench import runner

        if arguments[0] == "fit":
            runner.fit(arguments[1:])
        else:
            runner.evaluate(arguments[0], arguments[1:])
        return
    options = _parser().parse_args(arguments)
    if options.command == "download":
        from ffbench.sources.downloads import download

        for dataset in options.datasets:
            print(f"{dataset} is in {download(dataset, options.host)}")
    else:
        from ffbench.report.tables import write_tables

        write_tables(options.folders, options.out)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 for a fault that the user can mend."""
    try:
        _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except (FFBenchError, OSError) as error:
        print(f"ffbench: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
