"""Which cell of a two-class confusion matrix each row falls in: TP, FP, FN or TN."""

import polars as pl

from knnframe.core.arrays import Bools
from knnframe.core.errors import KnnframeError, listed
from knnframe.core.frame_intake import FrameLike
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Level, Levels
from knnframe.scoring.inputs import MetricCall
from knnframe.scoring.shared_classes import EventLevel

_TYPES = Levels.of_text(["TP", "FP", "FN", "TN"])


def outcome_types(is_predicted: Bools, is_true: Bools) -> pl.Series:
    """Each row's type, from whether it is predicted positive and whether it truly is."""
    return _TYPES.decode(2 * ~is_predicted + ~is_true, ".outcome_type")


@explains_calls
def outcome_type(
    data: FrameLike | None = None,
    truth: str | None = None,
    estimate: str | None = None,
    *,
    event: Level | None = None,
    event_level: EventLevel | None = None,
) -> pl.DataFrame:
    """The data with a column `.outcome_type` that marks each row TP, FP, FN or TN.

    The arguments are a class metric's. With more than two classes, `event` must name the positive
    one, and all others are negative. A row with a missing truth or prediction gets null.

    Examples:
        >>> data = pl.DataFrame({"y": [1, 0, 1, 0], ".pred_class": [1, 1, 0, 0]})
        >>> kf.outcome_type(data, "y")[".outcome_type"].to_list()
        ['TP', 'FP', 'FN', 'TN']
    """
    call = MetricCall(
        "outcome_type", data, truth, (), estimate, None, event, event_level, one_against_rest=True
    )
    observed, _ = call.read_all(["class"])
    levels = observed.levels
    assert levels is not None
    assert observed.estimate is not None
    if len(levels) > 2 and event is None and not call.carried_events:
        raise KnnframeError(
            f"TP, FP, FN and TN need one positive class, but there are {listed(levels.values)}. "
            f"Name it, as in event={levels.values[0]!r}."
        )
    true, predicted = observed.truth, observed.estimate[0]
    types = outcome_types(predicted == observed.event, true == observed.event)
    is_known = pl.Series((true >= 0) & (predicted >= 0))
    return call.frame.with_columns(pl.when(is_known).then(types).alias(types.name))
