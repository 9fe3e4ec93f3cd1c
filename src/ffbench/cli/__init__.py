"""The ``ffbench`` command: parses and dispatches. Heavy libraries are imported only once a command needs them."""

import argparse
import atexit
import gc
import io
import os
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import NoReturn

import ffbench
from ffbench.core.errors import FFBenchError
from ffbench.core.stopping import Stopped, stoppable
from ffbench.core.threads import share_processor

JOBS = {
    "fit": "train a model, score it beside the controls and write a run folder",
    "test": "score a checkpoint on the test split",
    "validate": "score a checkpoint on the validation split",
    "predict": "write a checkpoint's predictions",
    "tune": "search a model's settings on validation, in short trials of equal time",
    "leaks": "test that a model does not change when the values hidden from it do",
}
COMMANDS = ("check", "impute", "summarise", "mapping", "place", "sweep", "results")
"""The modules of this package that add commands. Each command names its function as ``run``, module:function."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise FFBenchError(f"{message}. See `{self.prog} --help`.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ffbench",
        description="Fill gaps in sparse sensor networks, and reconstruct the field between sensors.",
        epilog="Start with: ffbench impute readings.csv -o filled.csv, or ffbench fit --config swe_fieldformer",
    )
    parser.add_argument("--version", action="version", version=f"ffbench {ffbench.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in JOBS.items():
        commands.add_parser(name, help=summary)
    for name in COMMANDS:
        import_module(f"ffbench.cli.{name}").add_commands(commands)
    return parser


@contextmanager
def _importing() -> Iterator[None]:
    """Spare the garbage collector the libraries' million objects, which costs a quarter of the time to import them."""
    if "torch" in sys.modules or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _dispatch(arguments: list[str]) -> None:
    if arguments[:1] == ["tune"]:
        with _importing():
            from ffbench.workflows.tune.command import tune

        tune(arguments[1:])
        return
    if arguments and arguments[0] in JOBS:
        with _importing():
            from ffbench import runner

        if arguments[0] == "fit":
            runner.fit(arguments[1:])
        elif arguments[0] == "leaks":
            runner.check_leaks(arguments[1:])
        else:
            runner.evaluate(arguments[0], arguments[1:])
        return
    options = vars(_parser().parse_args(arguments))
    with _importing():
        command = pkgutil.resolve_name(options.pop("run"))
    command(**options)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 2 for a fault that the user can mend, 143 after SIGTERM."""
    share_processor()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names may be beyond the terminal's encoding
    try:
        with stoppable():
            _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except (FFBenchError, OSError) as error:
        print(f"ffbench: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except Stopped as stop:
        return stop.status
    finally:
        gc.unfreeze()
    return 0


def console() -> NoReturn:
    """The program. It ends without taking the libraries apart object by object, which takes a second."""
    status = main()
    if sys.argv[1:2] in (["fit"], ["tune"]):  # users' own callbacks and loggers may count on a full shutdown
        sys.exit(status)
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError):  # there is none, or its reader has gone
            stream.flush()
    os._exit(status)
