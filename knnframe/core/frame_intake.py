"""Taking in users' frames, of Polars or of another library."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias, cast

import numpy as np
import polars as pl

from knnframe.core.checks import described
from knnframe.core.errors import KnnframeError
from knnframe.core.frames import frame_of


class ForeignFrame(Protocol):
    """A pandas frame or an Arrow table. They are not dependencies, so they cannot be named."""

    @property
    def columns(self) -> object: ...
    def __arrow_c_stream__(self) -> object: ...


EagerFrame: TypeAlias = pl.DataFrame | ForeignFrame | Mapping[str, object]
FrameLike: TypeAlias = EagerFrame | pl.LazyFrame
"""What serves as data: a Polars, pandas or Arrow frame, or a dict of columns."""


def as_frame(data: object, argument: str = "data") -> pl.DataFrame:
    """A Polars frame from a Polars, pandas or Arrow one, or from a dict of columns."""
    if isinstance(data, pl.DataFrame):
        return data
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    try:
        if type(data).__module__.startswith("pandas") and hasattr(data, "columns"):
            return _from_pandas(data)
        if isinstance(data, Mapping):
            return pl.DataFrame(data, strict=False)
        if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
            return pl.DataFrame(cast(Any, data))
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise KnnframeError(f"`{argument}` could not be made a Polars frame: {error}") from None
    raise KnnframeError(
        f"`{argument}` must be a Polars, pandas or Arrow frame, not {described(data)}."
        + _way_to_a_frame(data)
    )


def _way_to_a_frame(data: object) -> str:
    # The classes of later folders cannot be imported here, so they are known by their methods.
    if hasattr(data, "testing"):
        return " Take its rows with split.training() or split.testing()."
    if hasattr(data, "collect_predictions"):
        return " Take a table from it, with collect_predictions() or select_best()."
    if isinstance(data, np.ndarray | list | tuple):
        return ' Columns go by name: pl.DataFrame(rows, schema=["a", "b"], orient="row").'
    return " Make it a frame with .to_frame()." if hasattr(data, "to_frame") else ""


def _from_pandas(data: Any) -> pl.DataFrame:
    # Polars would sort a categorical's levels; an Enum keeps the declared order.
    declared = {
        str(name): pl.Enum(list(dtype.categories))
        for name, dtype in data.dtypes.items()
        if dtype == "category" and all(isinstance(level, str) for level in dtype.categories)
    }
    frame: pl.DataFrame = pl.from_pandas(data)
    return frame_of(
        s.cast(pl.String).cast(declared[s.name]) if s.name in declared else s for s in frame
    )
