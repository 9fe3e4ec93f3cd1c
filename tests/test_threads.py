"""The libraries start only the threads that they may use, and those sleep while idle."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ffbench.core import threads


@pytest.fixture
def environment(monkeypatch):
    """An empty environment on a machine with 64 cores, of which the affinity allows 16."""
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 16)
    monkeypatch.setattr(threads, "_limit_loaded_libraries", lambda count: None)
    return os.environ


@pytest.mark.parametrize(
    ("given", "quota", "count"),
    [
        ({}, None, 16),
        ({}, 4, 4),
        ({"SLURM_CPUS_PER_TASK": "2"}, 4, 2),
        ({"OMP_NUM_THREADS": "32,2"}, 4, 32),
        ({"OMP_NUM_THREADS": ""}, 4, 4),
        ({"MKL_NUM_THREADS": "3"}, None, 3),
    ],
)
def test_the_count_is_the_users_or_the_tightest_limit(environment, monkeypatch, given, quota, count):
    monkeypatch.setattr(threads, "quota", lambda: quota)
    environment.update(given)
    threads.share_processor()
    assert threads.thread_count() == count
    assert environment["OMP_NUM_THREADS"] == (given.get("OMP_NUM_THREADS") or str(count))


def test_the_users_way_of_waiting_is_kept(environment):
    environment["OMP_WAIT_POLICY"] = "ACTIVE"
    threads.share_processor()
    assert environment["OMP_WAIT_POLICY"] == "ACTIVE"
    assert "GOMP_SPINCOUNT" not in environment


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/job/step", {"job/cpu.max": "50000 100000", "job/step/cpu.max": "800000 100000"}, 1),
        ("4:cpu,cpuacct:/box", {"cpu,cpuacct/cpu.cfs_quota_us": "300", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 3),
        ("4:cpu:/\n3:memory:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_the_quota_of_both_versions_of_control_groups(membership, files, cores):
    for name, text in (files | {"membership": membership}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")
    assert threads.quota(Path(), Path("membership")) == cores


@pytest.mark.slow
@pytest.mark.parametrize("torch_first", [False, True])
def test_the_libraries_obey(torch_first):
    steps = ["from ffbench.core.threads import share_processor; share_processor()", "import torch"]
    report = "[torch.get_num_threads(), *(each['num_threads'] for each in threadpoolctl.threadpool_info())]"
    script = [*steps[:: -1 if torch_first else 1], f"import lightgbm, threadpoolctl; print({report})"]
    plain = {name: value for name, value in os.environ.items() if name not in (*threads.COUNTS, *threads.WAITING)}
    limited = plain | {"SLURM_CPUS_PER_TASK": "1", "OMP_DISPLAY_ENV": "verbose"}
    result = subprocess.run([sys.executable, "-c", "\n".join(script)], env=limited, capture_output=True, text=True)
    assert set(json.loads(result.stdout)) == {1}
    if sys.platform == "linux" and not torch_first:
        assert "GOMP_SPINCOUNT = '1000'" in result.stderr
