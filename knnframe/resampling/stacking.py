"""One frame from several that hold the same columns."""

from collections.abc import Sequence

import polars as pl

from knnframe.core.errors import KnnframeError, first_line, listed
from knnframe.core.frames import frame_of, kind
from knnframe.core.levels import Levels


def stacked(frames: Sequence[pl.DataFrame], what: str) -> pl.DataFrame:
    """The frames' rows in turn, with columns matched by name. `what` names the frames."""
    names = [set(frame.columns) for frame in frames]
    if unshared := sorted(set.union(*names) - set.intersection(*names)):
        raise KnnframeError(
            f"{what} must have the same columns, but not all have {listed(unshared)}. "
            "Add or drop those, so that they match."
        )
    return frame_of(
        _one_column([frame.get_column(name) for frame in frames], what)
        for name in frames[0].columns
    )


def _one_column(parts: list[pl.Series], what: str) -> pl.Series:
    name = parts[0].name
    # A part with no values has whatever type its reader guessed.
    types = [part.dtype for part in parts if part.null_count() < len(part)] or [parts[0].dtype]
    differ = f"{what} give column {name!r} the types {listed(dict.fromkeys(types))}"
    if len({kind(dtype) for dtype in types}) > 1:
        raise KnnframeError(f"{differ}. Cast them to one type.")
    enums = [dtype for dtype in types if isinstance(dtype, pl.Enum)]
    try:
        if enums:  # their order says which class is positive, so plain text takes it on
            declared = [level for enum in enums for level in enum.categories]
            others = [v for part in parts for v in Levels.of(part.cast(pl.String)).labels]
            common: pl.DataType = pl.Enum(list(dict.fromkeys([*declared, *others])))
        elif kind(types[0]) == "nominal" and len(set(types)) > 1:
            common = pl.String()
        else:
            empties = [pl.DataFrame(schema={"part": dtype}) for dtype in types]
            common = pl.concat(empties, how="vertical_relaxed").dtypes[0]
        return pl.concat([part.alias("").cast(common) for part in parts], rechunk=True).alias(name)
    except pl.exceptions.PolarsError as error:
        raise KnnframeError(f"{differ} ({first_line(error)}). Cast them to one type.") from None
