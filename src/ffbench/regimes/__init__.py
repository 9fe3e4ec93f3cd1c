"""One LightningDataModule per regime, over any source."""

from ffbench.regimes.base import Regime
from ffbench.regimes.copied_gaps import CopiedGaps
from ffbench.regimes.field_holdout import FieldHoldout
from ffbench.regimes.forecast import Forecast
from ffbench.regimes.holdout import Holdout
from ffbench.regimes.outage import Outage
from ffbench.regimes.past_fields import PastFields
from ffbench.regimes.sensor_space import FullField, SensorSpace

__all__ = [
    "CopiedGaps",
    "FieldHoldout",
    "Forecast",
    "FullField",
    "Holdout",
    "Outage",
    "PastFields",
    "Regime",
    "SensorSpace",
]
