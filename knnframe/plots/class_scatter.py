"""`plot_classes`: the picture of the classes before any model."""

from __future__ import annotations

import numpy as np

from knnframe.core.errors import KnnframeError, counted
from knnframe.core.formulas import parse_formula
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.frames import column
from knnframe.core.hints import explains_calls
from knnframe.core.levels import Levels
from knnframe.core.limits import SCORED_CLASSES
from knnframe.plots.axes import Extent, chosen_axes
from knnframe.plots.kit import alt, finished, layered
from knnframe.plots.scatter import Canvas, drawable

_MOST_FRACTIONAL_CLASSES = 20  # any more, and the column holds amounts


@explains_calls
def plot_classes(
    data: FrameLike, formula: str, *, x: str | None = None, y: str | None = None
) -> alt.LayerChart:
    """The data before any model: a scatter by class, with each class's count in the legend.

    The axes are the formula's first two numeric predictors, or `x` and `y`. With one predictor,
    each class gets a row of its own. Colours follow the order of the classes: make the column a
    `pl.Enum` to keep them when a filter takes a class out, which no other type can remember.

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
    levels = Levels.of(truth)
    has_fractions = any(isinstance(level, float) and level % 1 for level in levels.values)
    if not levels or (has_fractions and len(levels) > _MOST_FRACTIONAL_CLASSES):
        raise KnnframeError(
            f"plot_classes needs classes, but {parsed.outcome!r} holds "
            f"{counted(len(levels), 'different value')}. Put a column of classes left of the ~."
        )
    SCORED_CLASSES.check(len(levels), f"Column {parsed.outcome!r}", "Choose a column of classes.")
    names = chosen_axes(frame, parsed.predictors, x, y)
    first, *second = (Extent.of(name, [column(frame, name)]) for name in names)
    canvas = Canvas(first, second[0] if second else None, parsed.outcome, levels.labels)
    codes = levels.encode(truth)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels)).tolist()
    points, notes = drawable(canvas.points(frame))
    chart = layered(canvas.point_layer(points, counts=counts), **canvas.size())
    return finished(chart, f"{parsed.outcome} by {' and '.join(names)}", notes)
