"""The hybrid's settings for a record that nobody has tuned it on."""

from typing import Any

from ffbench.core.patches import PATCH, WHOLE
from ffbench.core.records import Observations

STEPS_A_MINUTE = 800
PASSES = 25
"""Training sees no reading more often than this, on average."""


def sized_settings(record: Observations, minutes: float) -> dict[str, Any]:
    """Sizes that follow from the record's shape alone, so that a run can be repeated."""
    sensors, steps, channels = record.values.shape
    window, wide = 2 * min(6, max(steps // 4, 1)), channels > 4
    sensors = sensors if sensors <= WHOLE else PATCH
    batch = min(max((120 if wide else 300) // sensors, 4), 32)
    passes = PASSES * int(record.visible.sum()) // (batch * sensors * window)
    count = max(min(passes, round(STEPS_A_MINUTE * minutes)), 20)
    return {
        "window": window,
        "margin": min(48, steps),
        "width": 128 if wide else 64,
        "heads": 2,
        "convolve": True,
        "mixes": 0 if sensors < 3 else 2 if wide else 4,
        "layers": 3 if count > 500 else 2,
        "dropout": 0.1 * (count == passes),
        "hide_sensors": 0.03 * (sensors > 3),
        "gaps": {"copied": 0.7, "points": 0.05, "blackouts": 0.05, "group_outages": 0.05},
        "start": {"rounds": min(count // 80 + 2, 40)},
        "budget": {"steps": count, "batch_size": batch, "learning_rate": 3e-3, "weight_decay": 0.05, "rounds": 1},
    }
