"""`plot_classes`: the picture of the classes before any model."""

from __future__ import annotations

import polars as pl

from knnframe.core.arrays import code_counts
from knnframe.core.errors import KnnframeError
from knnframe.core.formulas import parse_formula
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.frames import column, kind, unnamed
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Levels
from knnframe.core.limits import SCORED_CLASSES
from knnframe.plots.axes import Extent, chosen_axes
from knnframe.plots.kit import alt, finished, layered
from knnframe.plots.scatter import Canvas, drawable

_MOST_NUMBERED_CLASSES = 20  # any more, and the column holds amounts


@explains_calls
def plot_classes(
    data: FrameLike, formula: str, *, x: str | None = None, y: str | None = None
) -> alt.LayerChart:
    """The data before any model: a scatter by class, with each class's count in the legend.

    The axes are the formula's first two numeric predictors, or `x` and `y`. With one predictor,
    each class gets a row of its own. An outcome with more than 20 different numbers is an amount,
    and gets a scale of colours.

    Colours follow the order of the classes. To keep them when a filter takes a class out, make the
    column a `pl.Enum`, or name them with `kf.restyle(chart, colors=...)`.

    Examples:
        >>> chart = kf.plot_classes(kf.datasets.kelp(), "status ~ temp_anomaly + nitrate")
        >>> chart.title.text
        'status by temp_anomaly and nitrate'
    """
    if isinstance(data, str) and not isinstance(formula, str):
        data, formula = formula, data
    frame = as_frame(data)
    parsed = parse_formula(formula, frame)
    if parsed.outcome is None:
        raise KnnframeError('Put the column of classes left of the ~, as in "y ~ a + b".')
    truth = column(frame, parsed.outcome)
    names = chosen_axes(frame, parsed.predictors, x, y)
    first, *second = (Extent.of(name, [column(frame, name)]) for name in names)
    counts: list[int] = []
    is_numeric = kind(truth.dtype) == "numeric"
    if is_numeric and unnamed(truth).drop_nulls().n_unique() > _MOST_NUMBERED_CLASSES:
        amounts = Extent.of(parsed.outcome, [truth])
        canvas = Canvas(first, second[0] if second else amounts, parsed.outcome, None)
    else:
        levels = _classes(truth)
        canvas = Canvas(first, second[0] if second else None, parsed.outcome, levels.labels)
        counts = code_counts(levels.encode(truth), len(levels)).tolist()
    points, notes = drawable(canvas.points(frame))
    chart = layered(canvas.point_layer(points, counts=counts), **canvas.size())
    return finished(chart, f"{parsed.outcome} by {' and '.join(names)}", notes)


def _classes(truth: pl.Series) -> Levels:
    levels = Levels.of(truth)
    if not levels:
        raise KnnframeError(
            f"plot_classes needs classes, but {truth.name!r} has no values. Put a column of "
            "classes left of the ~."
        )
    SCORED_CLASSES.check(len(levels), f"Column {truth.name!r}", "Choose a column of classes.")
    return levels
