"""R's `scale`: standardising a frame directly, outside any recipe."""

import math

import polars as pl

from knnframe.core.array_columns import as_array
from knnframe.core.arrays import Floats
from knnframe.core.frame_intake import FrameLike, as_frame
from knnframe.core.hints import explains_calls
from knnframe.core.selectors import Columns, all_numeric, as_selector
from knnframe.rcompat.sums import mean_sd, total
from knnframe.recipes.prepared import errors_attributed_to
from knnframe.recipes.step_checks import refuse_wrong_types
from knnframe.recipes.steps.scaling import FittedCenterOrScale, means_and_sds


@explains_calls
def scale(data: FrameLike, *columns: Columns) -> pl.DataFrame:
    """Give the columns (by default, all the numeric ones) mean 0 and standard deviation 1.

    Other columns pass through. Scaling before splitting lets the test rows influence the
    training rows; `step_normalize` in a recipe avoids that.

    Examples:
        >>> kf.scale(pl.DataFrame({"x": [10, 20, 30], "y": [1, 2, 4]}), "x").rows()
        [(-1.0, 1), (0.0, 2), (1.0, 4)]
    """
    table = as_frame(data).to_dict()
    with errors_attributed_to("scale"):
        names = as_selector(columns or all_numeric()).resolve(table, roles={})
        table |= {name: as_array(table[name]) for name in names}
        chosen = [table[name] for name in names]
        refuse_wrong_types(chosen, ("numeric", "boolean"), arrays=True)
        means, sds = means_and_sds("scale", [s for s in chosen if len(s)], _mean_and_spread)
        return pl.DataFrame(FittedCenterOrScale(tuple(names), means, sds).bake(table))


def _mean_and_spread(values: Floats) -> tuple[float, float]:
    """`scale` rounds at other points than `sd` does, and the last bit decides ties."""
    center, sd = mean_sd(values)
    if not 1e-150 < sd < 1e150:  # the squares would not fit
        return center, sd
    return center, math.sqrt(total((values - center) ** 2) / (len(values) - 1))
