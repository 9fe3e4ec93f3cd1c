"""The options of ``ffbench sweep`` and ``ffbench wandb``."""

from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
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
    actions = board.add_subparsers(required=True, metavar="ACTION")
    upload = actions.add_parser("upload", help="send finished runs' settings, curves, scores and pictures")
    upload.add_argument("--offline", action="store_true", help="write them under RUN/wandb for `wandb sync` instead")
    workspace = actions.add_parser("workspace", help="save a view with a leaderboard per dataset and regime")
    workspace.add_argument("--entity", help="the team or user (default: WANDB_ENTITY, or the account's own)")
    workspace.add_argument("--dry-run", action="store_true", help="print the view's panels, and send nothing")
    for each in (upload, workspace):
        each.add_argument("folders", nargs="*", type=Path, default=[Path("runs")], help="searched for runs")
    sweep.set_defaults(run="ffbench.workflows.sweep.command:sweep")
    upload.set_defaults(run="ffbench.workflows.dashboard.command:upload")
    workspace.set_defaults(run="ffbench.workflows.dashboard.command:workspace")
