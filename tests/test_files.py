"""Outputs are whole or absent, whatever stops the command that writes them."""

import os
import resource
import signal
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
import torch
import xarray as xr

from ffbench.core.errors import FFBenchError
from ffbench.core.files import atomic, require_free, write_text, writing
from ffbench.core.stopping import Stopped, request, stoppable

PAIR = [Path("filled.csv"), Path("filled.html")]


def contents():
    return {path.name: path.read_text() for path in Path().iterdir()}


def fill(scratches, text):
    for scratch in scratches:
        scratch.write_text(text)


@contextmanager
def room_for(size):
    """The system refuses to let a file grow past ``size``, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_bytes(bytes(10**6)),
        lambda path: torch.save(torch.ones(10**6), path),
        lambda path: xr.DataArray(np.ones(10**6)).to_netcdf(path),
    ],
)
def test_a_full_disk_is_named_and_leaves_the_old_files(write):
    fill(PAIR, "old")
    message = r"filled.html cannot be written \(File too large\)"
    with pytest.raises(FFBenchError, match=message), room_for(200_000), writing(PAIR, [], True) as (first, second):
        first.write_text("new")
        write(second)
    assert contents() == {"filled.csv": "old", "filled.html": "old"}


def test_another_fault_keeps_its_own_error():
    with pytest.raises(ZeroDivisionError), atomic(PAIR[0]) as scratch:
        scratch.write_text(str(1 / 0))
    assert not contents()


def test_what_cannot_be_written_is_found_beforehand():
    with pytest.raises(FFBenchError, match="File too large"), room_for(0):
        require_free(PAIR, [], False)
    with pytest.raises(FFBenchError, match="name too long"):
        require_free([Path("x" * 300 + ".csv")], [], False)
    assert not contents()
    os.mkfifo("pipe")
    with pytest.raises(FFBenchError, match="a device or a pipe"):
        require_free([Path("pipe")], [], True)


def test_the_longest_name_can_be_written():
    write_text(Path("x" * 251 + ".csv"), "text")
    assert list(contents().values()) == ["text"]


@pytest.mark.parametrize("overwrite", [False, True])
def test_commands_with_the_same_outputs_never_mix_their_files(overwrite):
    together, succeeded = threading.Barrier(4), []

    def write(text):
        with suppress(FFBenchError):
            with writing(PAIR, [], overwrite) as scratches:
                fill(scratches, text)
                together.wait(30)
            succeeded.append(text)

    threads = [threading.Thread(target=write, args=[text]) for text in "abcd"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(succeeded) == (4 if overwrite else 1)
    assert contents() in [{"filled.csv": text, "filled.html": text} for text in succeeded]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("swallowed", [(), (BaseException,)])
def test_a_signal_while_writing_leaves_nothing(number, swallowed):
    with pytest.raises(Stopped) as stop, writing(PAIR, [], False) as scratches:
        fill(scratches, "new")
        with suppress(*swallowed):
            signal.raise_signal(number)
    assert stop.value.code == 128 + number
    assert not contents()
    assert (request.number, signal.getsignal(number)) == (0, signal.SIG_DFL)


def test_a_signal_between_two_renames_waits_for_the_last(monkeypatch):
    monkeypatch.setattr(Path, "replace", lambda *paths: (os.replace(*paths), signal.raise_signal(signal.SIGTERM)))
    with pytest.raises(Stopped), writing(PAIR, [], False) as scratches:
        fill(scratches, "new")
    assert contents() == {"filled.csv": "new", "filled.html": "new"}


def test_a_second_ctrl_c_is_not_held():
    passed = []
    with pytest.raises(KeyboardInterrupt), stoppable(held=True):
        for press in range(2):
            signal.raise_signal(signal.SIGINT)
            passed.append(press)
    assert passed == [0]


def test_a_programs_own_handler_is_left_alone():
    heard = []
    before = signal.signal(signal.SIGTERM, lambda *_: heard.append(True))
    try:
        with stoppable():
            signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert heard
