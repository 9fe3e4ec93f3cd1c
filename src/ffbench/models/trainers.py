"""Making Lightning's Trainer with the defaults that ffbench's models need."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from ffbench.core.errors import FFBenchError, require

TRAINER_DEFAULTS = {
    "devices": 1,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
    "use_distributed_sampler": False,
}
QUIET = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "default_root_dir": os.devnull,  # under Slurm, Lightning loads any hpc_ckpt_*.ckpt that it finds there
}
_DEVICE: ContextVar[torch.device | None] = ContextVar("device", default=None)


def hush_lightning() -> None:
    for library in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(library).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", message=r".*LeafSpec.* is deprecated")  # raised within Lightning 2.6
    warnings.filterwarnings("ignore", message="The `srun` command is available")
    warnings.filterwarnings("ignore", message="You're resuming from a checkpoint that ended before")  # our loader can


def best_accelerator() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"  # Apple's GPUs lack the float64 that scoring needs


def chosen_device() -> torch.device:
    """Where a direct fit trains: the device of :func:`training_on`, or else a GPU if there is one."""
    return _DEVICE.get() or torch.device(best_accelerator())


@contextmanager
def training_on(device: torch.device) -> Iterator[None]:
    """Direct fits within the block train on ``device``, also those of networks inside other models."""
    token = _DEVICE.set(device)
    try:
        yield
    finally:
        _DEVICE.reset(token)


def hardware_of(device: torch.device) -> dict[str, Any]:
    """The Trainer's arguments that select ``device``."""
    return {"accelerator": device.type, "devices": 1 if device.index is None else [device.index]}


def listed(value: Any) -> list[Any]:
    """A Trainer's loggers, callbacks or plugins as a list."""
    return [] if value is None or isinstance(value, bool) else value if isinstance(value, list) else [value]


def make_trainer(arguments: dict[str, Any]) -> Trainer:
    """A Trainer that leaves signals to :mod:`ffbench.core.stopping`, and spans a scheduler's tasks only if asked."""
    hush_lightning()
    plugins = listed(arguments.get("plugins"))
    try:
        if not any(isinstance(plugin, ClusterEnvironment) for plugin in plugins):
            plugins = [*plugins, *listed(_cluster(arguments.get("devices"), arguments.get("num_nodes", 1)))]
        arguments = arguments | {"plugins": plugins}
        trainer = Trainer(**arguments)
    except (MisconfigurationException, ValueError, TypeError, RuntimeError) as error:
        raise FFBenchError(f"The trainer settings are refused: {' '.join(str(error).split())}") from error
    # Lightning's own handler ends the process with status 0, and starts a broadcast that other processes never join.
    trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]
    if isinstance(cluster := trainer._accelerator_connector.cluster_environment, SLURMEnvironment):
        _require_a_task_per_device(trainer, cluster)
    # On import this was set to the Slurm task's rank, which would silence the logs.
    rank_zero_only.rank = trainer.global_rank  # type: ignore[attr-defined]
    return trainer


def _cluster(devices: Any, nodes: int) -> ClusterEnvironment | None:
    """Who starts the processes; None leaves that to Lightning, which takes any Slurm allocation for srun's tasks."""
    if TorchElasticEnvironment.detect():
        return None
    if nodes == 1 and (devices in (1, "1") or (isinstance(devices, list) and len(devices) == 1)):
        return LightningEnvironment()
    if "SLURM_NTASKS" not in os.environ:
        return None
    if int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1 and "LOCAL_RANK" not in os.environ:
        return SLURMEnvironment(auto_requeue=False)
    require(
        nodes == 1 or "MASTER_ADDR" in os.environ,
        f"No process would start on the other {nodes - 1} node(s); start the command with srun, one task per device.",
    )
    return LightningEnvironment()


def _require_a_task_per_device(trainer: Trainer, cluster: SLURMEnvironment) -> None:
    tasks, wanted = cluster.world_size(), trainer.num_devices * trainer.num_nodes
    require(
        tasks == wanted,
        f"srun started {tasks} tasks for {wanted} devices; make --ntasks-per-node equal to --trainer.devices.",
    )
