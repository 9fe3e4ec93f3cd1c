"""What a user should know about where a map is empty, and where its stated error does not hold."""

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.maps.places import Places
from ffbench.io.reading.names import listing
from ffbench.io.reading.stations import Stations
from ffbench.workflows.mapping.estimator import Estimator
from ffbench.workflows.mapping.exceedance import probability_above
from ffbench.workflows.mapping.layout import distance_unit

FEW_STATIONS = 10


def add_notes(stations: Stations, estimators: list[Estimator], places: Places, steps: NDArray) -> None:
    """``places`` are the points, or a grid that is small enough to survey. One that is wholly masked is refused."""
    located = [each.locate(places, places.whole) for each in estimators]
    require(
        any(len(indices) for indices, _, _ in located),
        "Every cell is outside --mask or far from all stations; check the area, or pass --max-distance inf.",
    )
    about: dict[str, list[str]] = {}
    for estimator, place in zip(estimators, located, strict=True):
        for note in [*_on_places(stations, estimator, places, *place), *_on_errors(estimator, steps)]:
            about.setdefault(note, []).append(estimator.fitted.variable.name)
    for note, names in about.items():
        stations.notes.append(note if len(names) == len(estimators) else f"{listing(names)}: {note}")


def _on_places(
    stations: Stations, estimator: Estimator, places: Places, indices: NDArray, positions: NDArray, static: NDArray
) -> list[str]:
    length, unit = distance_unit(stations)
    reach, notes = f"{float(f'{estimator.reach / length:.3g}'):,g}{unit}", []
    area = estimator.ground.area
    if places.names and (far := indices[estimator.is_far(positions)]).size:
        names = listing(places.names[index] for index in far)
        notes.append(f"The stated error does not hold over {reach} from every station, as at {names}.")
    inside = area.contains(places.coordinates(places.whole)).sum() if area else len(places)
    if not places.names and len(indices) < inside:
        share = 1 - len(indices) / inside
        notes.append(f"Cells over {reach} from every station stay empty ({share:.0%}); --max-distance changes that.")
    for name, values in zip(estimator.covariates, static.T, strict=True):
        if np.isnan(values).any():
            notes.append(
                f"{np.isnan(values).mean():.1%} of the places have no {name}; the stated error does not hold there."
            )
    return notes


def _on_errors(estimator: Estimator, steps: NDArray) -> list[str]:
    fitted, notes = estimator.fitted, []
    if dark := int((~fitted.record.visible.any(0))[steps].sum()):
        notes.append(f"Steps without a reading at any station stay empty: {dark:,}.")
    if fitted.left_out is None:
        return [*notes, "No station can be estimated from another place, so the error and the intervals are untested."]
    if len(np.unique(fitted.left_out.stations)) < FEW_STATIONS:
        notes.append(f"With under {FEW_STATIONS} stations to leave out, the stated error is itself uncertain.")
    assert fitted.left_out.prediction.quantiles is not None
    for limit, threshold in zip(estimator.limits, estimator.thresholds, strict=True):
        above = fitted.left_out.readings > limit
        chance = probability_above(threshold, fitted.left_out.prediction.quantiles[:, 0], fitted.variable)
        notes.append(
            f"At stations left out, {above.mean():.1%} of the readings are above {limit:g}; the mean probability is "
            f"{chance.mean():.1%}. Its Brier score is {np.square(chance - above).mean():.3g}, "
            f"against {above.var():.3g} for a constant."
        )
    return notes
