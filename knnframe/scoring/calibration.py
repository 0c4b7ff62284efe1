"""The calibration curve: whether predicted probabilities come true as often as they say."""

from __future__ import annotations

from functools import partial
from statistics import NormalDist

import numpy as np

from knnframe.core.arrays import Floats
from knnframe.core.checks import proportion, whole_number
from knnframe.core.frame_intake import FrameLike
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Level
from knnframe.core.selectors import Columns
from knnframe.scoring.chart_frame import ChartFrame
from knnframe.scoring.curves import curve_frame
from knnframe.scoring.inputs import MetricCall
from knnframe.scoring.observed import TruthAndPredictions
from knnframe.scoring.shared_classes import EventLevel
from knnframe.scoring.vectors import Vector

_COLUMNS = ["predicted", "event_rate", "events", "total", "lower", "upper"]
_ROUNDING = 1e-9  # 1 - 0.7 belongs in the same bin as 0.3


@explains_calls
def calibration_curve(
    data: FrameLike | None = None,
    truth: str | Vector | None = None,
    *columns: Columns,
    estimate: Columns | Vector | None = None,
    by: Columns | None = None,
    event: Level | None = None,
    event_level: EventLevel | None = None,
    num_breaks: int = 10,
    conf_level: float = 0.9,
) -> ChartFrame:
    """How often rows are truly positive, against the probability that they were given.

    Each row of the result is a bin of probabilities that is not empty. `predicted` is the mean
    probability of its `total` rows. Of those, `events` are positive, which is the `event_rate`;
    `lower` and `upper` are Wilson's limits for it. It is called, and drawn, like `roc_curve`.

    Args:
        num_breaks: How many bins of equal width divide 0 to 1. A bin includes its upper end.
        conf_level: The confidence of the limits.

    Examples:
        >>> data = pl.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.25, 0.75, 0.75, 0.75]})
        >>> kf.calibration_curve(data, "y").select("predicted", "events", "total").rows()
        [(0.25, 0, 1), (0.75, 2, 3)]
    """
    call = MetricCall("calibration_curve", data, truth, columns, estimate, by, event, event_level)
    tail = (1 - proportion(conf_level, "conf_level")) / 2
    of_class = partial(
        _bins, count=whole_number(num_breaks, "num_breaks"), z=-NormalDist().inv_cdf(tail)
    )
    return curve_frame(call, of_class, _COLUMNS, any_scores=False, counts=("events", "total"))


def _bins(observed: TruthAndPredictions, positive: int, count: int, z: float) -> Floats:
    assert observed.probabilities is not None
    chances = observed.probabilities[0, positive]
    numbers = np.ceil(chances * count - _ROUNDING).clip(1, count)
    _, bin_of_row, total = np.unique(numbers, return_inverse=True, return_counts=True)
    events = np.bincount(bin_of_row, observed.truth == positive)
    rate = events / total
    center = (events + z**2 / 2) / (total + z**2)
    reach = z * np.sqrt(events * (1 - rate) + z**2 / 4) / (total + z**2)
    limits = (center - reach).clip(0, rate), (center + reach).clip(rate, 1)
    return np.array([np.bincount(bin_of_row, chances) / total, rate, events, total, *limits])
