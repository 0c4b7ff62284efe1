"""Least squares with R's treatment of collinear columns, for linear and logistic regression."""

from dataclasses import dataclass

import numpy as np

from knnframe.core.arrays import Floats, Ints
from knnframe.core.errors import KnnframeError


@dataclass(frozen=True, eq=False)
class LeastSquaresFit:
    """The fit on the `kept` columns. Each of the others is a combination of earlier ones."""

    kept: Ints
    coefficients: Floats
    unit_errors: Floats  # the standard errors if the residuals had variance 1
    combinations: Floats  # (kept, dropped): how the kept columns make each dropped one


def least_squares(design: Floats, target: Floats, tolerance: float) -> LeastSquaresFit:
    """Solve by QR. A column goes if less than `tolerance` of its length is new."""
    with np.errstate(all="ignore"):
        triangle = _finite(np.asarray(np.linalg.qr(np.column_stack([design, target]), mode="r")))
        kept = _keep_independent(triangle, tolerance)
        top = triangle[: len(kept)]
        inverse = np.linalg.inv(top[:, kept])
        others = _finite(inverse @ np.delete(top, kept, axis=1))
        return LeastSquaresFit(
            kept, others[:, -1], np.hypot.reduce(inverse, axis=1), others[:, :-1]
        )


def weighted_sum(design: Floats, coefficients: Floats) -> Floats:
    """`design @ coefficients`, in an order that makes each row's bits independent of the others."""
    total = np.zeros(len(design))
    with np.errstate(all="ignore"):
        for values, coefficient in zip(design.T, coefficients, strict=True):
            total += values * coefficient
    return _finite(total)


def _keep_independent(triangle: Floats, tolerance: float) -> Ints:
    """Choose columns from left to right, reflecting in place so that they stay triangular."""
    lengths = np.hypot.reduce(triangle, axis=0)
    kept: list[int] = []
    for position in range(triangle.shape[1] - 1):
        rest = triangle[len(kept) : position + 1, position:]
        new_length = np.hypot.reduce(rest[:, 0], initial=0.0)
        if not new_length > tolerance * abs(lengths[position]):
            continue
        if len(rest) > 1:
            mirror = rest[:, 0] / np.copysign(new_length, rest[0, 0])
            mirror[0] += 1
            rest -= np.outer(mirror, mirror @ rest / mirror[0])
            rest[1:, 0] = 0
        kept.append(position)
    return np.array(kept, dtype=np.intp)


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise KnnframeError(
            "Some values are too large or too small for the regression's arithmetic. "
            "Rescale the columns, for example with step_normalize() or step_log()."
        )
    return values
