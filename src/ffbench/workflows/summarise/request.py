"""What the user asks ``summarise`` for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ffbench.core.errors import require
from ffbench.io.reading.axis import DAY, MONTH, Step
from ffbench.io.reading.names import listing, pick
from ffbench.io.reading.variables import Variable
from ffbench.workflows.shared.limits import Limits, named_limits
from ffbench.workflows.summarise.statistics import DAILY, Statistic

LENGTHS = {"day": DAY, "month": MONTH, "year": 12 * MONTH, "all": math.inf}
SUITED = {"continuous": ["mean"], "intermittent": ["mean", "total"], "cumulative": ["total"], "codes": []}


@dataclass
class Request:
    """``limits`` pairs each limit with its variable's name, which is empty if it holds for all."""

    by: str
    statistics: list[str]
    limits: list[tuple[str, float]]
    daily: str | None

    @classmethod
    def of(cls, by: str, statistics: Sequence[str], over: Limits, daily: str | None) -> Request:
        statistics = list(dict.fromkeys([statistics] if isinstance(statistics, str) else statistics))
        require(by in LENGTHS, f"--by is '{by}'; choose from {listing(LENGTHS)}.")
        require(set(statistics) <= {"mean", "total"}, "--statistics takes mean and total; for counts, give --over.")
        require(daily in (None, *DAILY), f"--daily is '{daily}'; choose from {listing(DAILY)}.")
        limits = named_limits(over, "--over")
        require(limits or not daily, "--daily counts the days over a limit; give that with --over.")
        return cls(by, statistics, limits, daily)

    def require_step(self, step: Step) -> None:
        require(
            step.microseconds <= LENGTHS[self.by], f"Steps of {step} are longer than a {self.by}; choose another --by."
        )
        require(not self.daily or step.microseconds <= DAY, f"Steps of {step} show no single days; drop --daily.")

    def statistics_of(self, variables: list[Variable], notes: list[str]) -> list[list[Statistic]]:
        """For each variable. A direction has only a mean, and a meter's statistics are those of its rises."""
        names = [variable.name for variable in variables]
        limits = [(name and pick(name, names, "--over"), limit) for name, limit in self.limits]
        wanted = []
        for variable in variables:
            own = [limit for name, limit in limits if name in ("", variable.name)]
            counts = [Statistic("count", limit, self.daily) for limit in own]
            if variable.turn:
                require(variable.name not in dict(limits), f"{variable.name} is a direction; drop it from --over.")
                wanted.append([Statistic("mean")])
            else:
                wanted.append([*map(Statistic, self.statistics or SUITED[variable.kind]), *counts])
        if skipped := [name for name, own in zip(names, wanted, strict=True) if not own]:
            note = (
                f"Codes have no mean, and are left out unless you pass --statistics mean or --over: {listing(skipped)}."
            )
            require(any(wanted), note)
            notes.append(note)
        return wanted
