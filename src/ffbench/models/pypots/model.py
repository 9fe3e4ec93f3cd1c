"""Any imputer of PyPOTS (Du, 2023) as a model."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from ffbench.core.errors import require, require_at_least
from ffbench.core.interpolation import interpolate_in_time
from ffbench.core.problem import Problem
from ffbench.core.records import Examples, Observations, Prediction, Queries
from ffbench.models.control import Control
from ffbench.models.pypots import library
from ffbench.models.solved import Learned
from ffbench.models.trainers import chosen_device


class PyPOTS(Control):
    """Trains an imputer by PyPOTS's own loop, on standardised windows with one feature per sensor and channel.

    Sensors are recognised by position. One that was not trained on is interpolated in time, and a place without
    readings takes 1/distance² between the filled series. An imputer without a network gets the record as one window.

    Args:
        imputer: The name of a class in ``pypots.imputation``.
        arguments: Those of that class, but for the data's shape, the epochs, the device and the saving.
        window: Steps per window. Windows overlap by half, and are blended towards their middles.
        epochs: Passes over the windows. The weights of the one that validates best are kept.
        samples: How many draws of a generative imputer are averaged.
    """

    name = "pypots"

    def __init__(
        self,
        imputer: str = "SAITS",
        arguments: dict[str, Any] | None = None,
        window: int = 24,
        epochs: int = 30,
        samples: int = 8,
    ) -> None:
        require_at_least(2, window=window)
        require_at_least(1, epochs=epochs, samples=samples)
        super().__init__()
        self.imputer, self.arguments = imputer, arguments or {}
        self.window, self.epochs, self.samples = window, epochs, samples

    @property
    def label(self) -> str:
        return f"{self.name}_{self.imputer.lower()}"

    def build(self, problem: Problem) -> None:
        require(not problem.horizon, "PyPOTS's imputers fill gaps and cannot forecast; choose another regime or model.")
        super().build(problem)
        self.learned = Learned()
        network = self._new_imputer(self.device).model
        self.weight_count = 0 if network is None else sum(each.numel() for each in network.parameters())

    def parameter_count(self) -> int:
        return self.weight_count

    def calibrate(self, record: Observations, validation: Examples) -> None:
        imputer = self._new_imputer(chosen_device())
        if not _is_network(imputer):
            return
        windows = self._windows(self._table(record))
        training = {"X": windows[~windows.isnan().flatten(1).all(1)].numpy()}
        checking = self._validation_set(validation)
        with library.running(self.imputer, self.seed), torch.enable_grad():
            imputer.fit(training, checking)
        self.learned.values = library.state_of(imputer)

    def interpolate(self, record: Observations, queries: Queries) -> Prediction:
        def completed(values: Tensor) -> Tensor:
            series, (sensors, columns) = interpolate_in_time(values), self._matches(record)
            if len(sensors):
                filled = self._fill(self._table(record)).unflatten(1, (-1, values.shape[2])).transpose(0, 1)
                filled = self.mean + self.std * filled[columns].to(values)
                series[sensors] = torch.where(values[sensors].isnan(), filled, values[sensors])
            return series

        return self.from_completed(record, queries, completed)

    def _new_imputer(self, device: torch.device) -> Any:
        kind, features = library.imputer_class(self.imputer), len(self.problem.sensors) * len(self.problem.channels)
        own = {"n_steps": self.window, "n_features": features, "epochs": self.epochs, "device": device}
        arguments = library.completed(kind, self.arguments) | library.accepted(kind, own)
        with library.running(self.imputer, self.seed):
            return kind(**arguments)

    def _matches(self, record: Observations) -> tuple[list[int], list[int]]:
        """The record's sensors that were trained on, and their places among the trained ones. Twins go in order."""
        free: dict[tuple[float, ...], list[int]] = {}
        for column, position in enumerate(self.problem.sensors):
            free.setdefault(tuple(position), []).append(column)
        sensors, columns, positions = [], [], record.positions.tolist()
        for sensor in (~record.reporting).byte().argsort(stable=True).tolist():
            if waiting := free.get(tuple(positions[sensor])):
                sensors.append(sensor)
                columns.append(waiting.pop(0))
        return sensors, columns

    def _table(self, record: Observations, values: Tensor | None = None) -> Tensor:
        """(T, trained sensors × C): the record's standardised readings, or ``values`` in their place, on the CPU."""
        values, (sensors, columns) = record.values if values is None else values, self._matches(record)
        table = torch.full((len(self.problem.sensors), *values.shape[1:]), torch.nan)
        table[columns] = ((values[sensors].cpu() - self.mean.cpu()) / self.std.cpu()).float()
        return table.transpose(0, 1).flatten(1)

    def _steps(self, count: int) -> Tensor:
        """(windows, W): the steps of windows that cover ``count`` steps."""
        last = max(count - self.window, 0)
        starts = torch.tensor([*range(0, last, self.window // 2), last])
        return starts[:, None] + torch.arange(self.window)

    def _windows(self, table: Tensor) -> Tensor:
        """(windows, W, features). A table that is shorter than a window ends with gaps."""
        padded = torch.nn.functional.pad(table, (0, 0, 0, max(self.window - len(table), 0)), value=torch.nan)
        return padded[self._steps(len(table))]

    def _validation_set(self, validation: Examples) -> dict[str, NDArray] | None:
        """The windows that have validation targets, without and with them; None if all lie at other sensors."""
        record, queries = validation.record, validation.queries
        answered, cells = record.values.clone(), (queries.sensors, queries.steps)
        answered[cells] = torch.where(validation.values.isnan(), answered[cells], validation.values.to(answered))
        given, whole = self._windows(self._table(record)), self._windows(self._table(record, answered))
        asking = (given.isnan() & ~whole.isnan()).flatten(1).any(1)
        return {"X": given[asking].numpy(), "X_ori": whole[asking].numpy()} if asking.any() else None

    def _fill(self, table: Tensor) -> Tensor:
        """The imputer's estimate (T, features) of every cell of ``table``."""
        imputer = self._new_imputer(self.device)
        with library.running(self.imputer, 0):
            if not _is_network(imputer):
                return self._fill_whole(imputer, table)
            library.restore(imputer, self.learned.values)
            windows = self._impute(imputer, self._windows(table))
        steps, place = self._steps(len(table)).flatten(), torch.arange(self.window)
        weights = torch.minimum(place + 1, self.window - place).float().repeat(len(windows))
        sums = torch.zeros(int(steps[-1]) + 1, table.shape[1])
        sums.index_add_(0, steps, weights[:, None] * windows.flatten(0, 1))
        return (sums / steps.bincount(weights)[:, None])[: len(table)]

    def _fill_whole(self, imputer: Any, table: Tensor) -> Tensor:
        """By an imputer that learns from the record that it fills. TRMF joins its windows, and needs more than one."""
        is_joining = type(imputer).__name__ == "TRMF"
        return self._impute(imputer, table[:, None] if is_joining else table[None]).flatten(0, 1)

    def _impute(self, imputer: Any, windows: Tensor) -> Tensor:
        options = library.accepted(imputer.predict, {"n_sampling_times": self.samples})
        given = {"X": windows.numpy().copy(), "X_ori": windows.numpy().copy()}
        filled = torch.as_tensor(imputer.predict(given, **options)["imputation"]).float().cpu()
        filled = filled.mean(1) if filled.ndim == 4 else filled
        require(
            not _is_network(imputer) or filled.isfinite().all(),
            f"PyPOTS's {self.imputer} gave estimates that are not finite; change its arguments or the window.",
        )
        return filled


def _is_network(imputer: Any) -> bool:
    return hasattr(imputer, "epochs")
