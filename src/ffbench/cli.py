"""The ``ffbench`` command: parses and dispatches. Heavy libraries are imported only once a command needs them."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import ffbench
from ffbench.core.errors import FFBenchError

JOBS = {
    "fit": "train a model, score it beside the controls and write a run folder",
    "test": "score a checkpoint on the test split",
    "validate": "score a checkpoint on the validation split",
    "predict": "write a checkpoint's predictions",
}
READING = {
    "time": ("+", "COLUMN", "the times: one column, a date and a time, or year, month, day and hour"),
    "sensor": ("+", "COLUMN", "what names the station; 'file' for the file's name, 'none' for a single station"),
    "variables": ("+", "NAME", "the columns or parameters to use; for a wide table, the name of its variable"),
    "parameter": (None, "COLUMN", "the column that names each row's variable"),
    "value": (None, "COLUMN", "the column that holds its reading"),
    "coordinates": (2, ("X", "Y"), "the columns of longitude and latitude, or of planar x and y"),
    "layout": (None, "long|wide", "whether each column is a variable (long) or a station (wide)"),
    "missing": ("+", "CODE", "numbers and words that mean no reading, beside -999, NA and their like"),
    "angles": ("+", "NAME", "the variables that are directions, or 'none'"),
    "step": (None, "LENGTH", "the time step, such as 10min, 1h, 1D or 1month"),
    "dates": (None, "dayfirst|monthfirst", "how to read 01/02/2024"),
    "timezone": (None, "ZONE", "the zone of times without an offset, such as Europe/Berlin"),
    "decimal": (None, ".|,", "the decimal mark"),
    "separator": (None, "CHARACTER", "the field separator, or 'tab' or 'space'"),
    "encoding": (None, "NAME", "the encoding of text files (default: utf-8)"),
    "sheet": (None, "NAME", "the sheet of an Excel file (default: all that have dated rows)"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise FFBenchError(f"{message}. See `{self.prog} --help`.")


def _station_command(commands: Any, name: str, summary: str, example: str) -> argparse.ArgumentParser:
    """A command whose options, where given, are the keywords of its Python function."""
    parser = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
    parser.add_argument("readings", nargs="+", metavar="FILE", help="CSV, Excel, Parquet or NetCDF files, or folders")
    parser.add_argument("--sensors", metavar="FILE", help="a table of the stations' coordinates")
    parser.add_argument("-o", "--out", required=True, metavar="FILE", help=f"the output, such as {example}")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier outputs")
    parser.add_argument("--quiet", action="store_true", help="print nothing but errors")
    reading = parser.add_argument_group("reading the files", "What you leave out is worked out from the files.")
    for flag, (count, placeholder, meaning) in READING.items():
        action = "extend" if count == "+" else "store"
        reading.add_argument(f"--{flag}", action=action, nargs=count, metavar=placeholder, help=meaning)
    return parser


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ffbench",
        description="Fill gaps in sparse sensor networks, and reconstruct the field between sensors.",
        epilog="Start with: ffbench impute readings.csv -o filled.csv, or ffbench fit --config swe_fieldformer",
    )
    parser.add_argument("--version", action="version", version=f"ffbench {ffbench.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    impute = _station_command(commands, "impute", "fill the gaps in your station files", "filled.csv")
    impute.add_argument("--minutes", type=float, help="the longest that training may take (default: 3)")
    impute.add_argument("--model", metavar="NAME", help="use only linear, smoother, mean, idw, kriging or hybrid")
    impute.add_argument("--fitted", metavar="FILE", help="apply the .ckpt of an earlier run, without training")

    field = _station_command(commands, "map", "estimate the field between your stations", "field.nc")
    field.add_argument("--resolution", type=int, metavar="N", help="nodes along the longer side (default: 50)")
    field.add_argument("--bounds", type=float, nargs=4, metavar=("WEST", "SOUTH", "EAST", "NORTH"), help="the area")
    field.add_argument("--points", metavar="FILE", help="a table of places to estimate, in place of a grid")
    field.add_argument("--start", metavar="TIME", help="the first time to write, such as 2024-01-31")
    field.add_argument("--end", metavar="TIME", help="the last")
    field.add_argument("--every", metavar="LENGTH", help="map means over this length of time, such as 1D")
    field.add_argument("--model", metavar="NAME", help="use only mean, idw or kriging")

    for name, summary in JOBS.items():
        commands.add_parser(name, help=summary)
    sweep = commands.add_parser("sweep", help="run a matrix of experiments, skipping those that are finished")
    sweep.add_argument("file", help="a sweep file, such as experiments/paper.yaml")
    sweep.add_argument("--budget", help="one of the file's budgets (default: its first)")
    sweep.add_argument("--out", type=Path, help="where the run folders go (default: runs/FILE/BUDGET)")
    sweep.add_argument("--only", nargs="+", default=[], metavar="PATTERN", help="run names, such as 'swe_*'")
    sweep.add_argument("--list", action="store_true", dest="listing", help="show each run and its state, and run none")
    sweep.add_argument("--jobs", type=int, help="runs at a time (default: one per GPU, or one on the CPU)")
    sweep.add_argument("--slurm", nargs="*", metavar="KEY=VALUE", help="submit to Slurm, with submitit's settings")
    sweep.add_argument("--keep", type=Path, metavar="DIR", help="copy finished runs' small files here, and skip those")
    sweep.add_argument("--wandb", choices=["online", "offline"], help="also log to Weights & Biases")

    board = commands.add_parser("wandb", help="upload finished runs, or build the comparison workspace")
    actions = board.add_subparsers(dest="action", required=True, metavar="ACTION")
    upload = actions.add_parser("upload", help="send finished runs' settings, curves, scores and pictures")
    upload.add_argument("--offline", action="store_true", help="write them under RUN/wandb for `wandb sync` instead")
    workspace = actions.add_parser("workspace", help="save a view with a leaderboard per dataset and regime")
    workspace.add_argument("--entity", help="the team or user (default: WANDB_ENTITY, or the account's own)")
    workspace.add_argument("--dry-run", action="store_true", help="print the view's panels, and send nothing")
    for each in (upload, workspace):
        each.add_argument("folders", nargs="*", type=Path, default=[Path("runs")], help="searched for runs")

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
    options = vars(_parser().parse_args(arguments))
    match options.pop("command"):
        case "impute":
            ffbench.impute(**options)
        case "map":
            ffbench.map_field(**options)
        case "sweep":
            from ffbench.workflows.sweep import sweep

            sweep(**options)
        case "wandb":
            from ffbench.workflows import dashboard

            getattr(dashboard, options.pop("action"))(**options)
        case "download":
            from ffbench.sources.downloads import download

            for dataset in options["datasets"]:
                print(f"{dataset} is in {download(dataset, options['host'])}")
        case "tables":
            from ffbench.report.tables import write_tables

            write_tables(**options)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 for a fault that the user can mend."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names may be beyond the terminal's encoding
    try:
        _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except (FFBenchError, OSError) as error:
        print(f"ffbench: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
