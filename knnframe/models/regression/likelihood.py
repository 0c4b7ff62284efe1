"""The arithmetic of logistic regression: the likelihood's maximum, and limits from its profile.

Both take the steps that R takes, since its figures depend on where those steps stop.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from knnframe.core.arrays import Bools, Floats
from knnframe.core.least_squares import LeastSquaresFit, least_squares
from knnframe.core.threads import check_abandoned

_EPSILON = 2.0**-52
_CERTAIN_LOG_ODDS = 30
_COLLINEAR = 1e-11
_CONVERGED = 1e-8
_MOST_ITERATIONS = 25
_MOST_PROFILE_STEPS = 9


@dataclass(frozen=True, eq=False)
class MaximumLikelihood:
    """Where the iterations stopped. If `separated`, the coefficients were still growing."""

    solution: LeastSquaresFit
    log_odds: Floats
    deviance: float
    separated: bool


def probability(log_odds: Floats) -> Floats:
    """The logistic function, which stops just short of 0 and 1."""
    odds = _odds(log_odds)
    return odds / (1 + odds)


def deviance(events: Bools, fitted: Floats | float) -> float:
    """Minus twice the log likelihood."""
    return float(-2 * np.log(np.where(events, fitted, 1 - fitted)).sum())


def maximise(
    design: Floats, events: Bools, offset: Floats | float = 0.0, start: Floats | None = None
) -> MaximumLikelihood:
    """Iteratively reweighted least squares, from the log odds in `start`."""
    log_odds = np.where(events, math.log(3), -math.log(3)) if start is None else start
    fitted = probability(log_odds)
    current = deviance(events, fitted)
    for _ in range(_MOST_ITERATIONS):
        check_abandoned()
        gradients = _gradient(log_odds)
        weights = gradients / np.sqrt(fitted * (1 - fitted))
        target = log_odds - offset + (events - fitted) / gradients
        solution = least_squares(list(design.T * weights), target * weights, _COLLINEAR)
        before, previous = log_odds, current
        log_odds = solution.evaluate(design) + offset
        fitted = probability(log_odds)
        current = deviance(events, fitted)
        if converged := abs(current - previous) / (current + 0.1) < _CONVERGED:
            break
    # At a true maximum the last step is tiny. Separated rows gain 1 or more in every step.
    still_moving = bool(np.abs(log_odds - before).max() > 0.5)
    return MaximumLikelihood(solution, log_odds, current, still_moving or not converged)


def profile_limits(design: Floats, events: Bools, level: float) -> Floats:
    """Each coefficient's confidence limits, as (low and high, kept columns); NaN if unbounded."""
    from scipy.special import ndtri

    best = maximise(design, events)
    design = design[:, best.solution.kept]
    cutoff, reach = -ndtri((1 - level) / 2), -float(ndtri((1 - level) / 8))
    limits = []
    for term, estimate in enumerate(best.solution.coefficients):
        below, above = (_profile(design, events, best, term, way * reach) for way in (-1, 1))
        values, roots = np.array([*reversed(below), (estimate, 0.0), *above]).T
        values, roots = _spline(values, roots)
        order = np.argsort(roots, kind="stable")
        limits.append(np.interp([-cutoff, cutoff], roots[order], values[order], np.nan, np.nan))
    return np.array(limits).T


def _odds(log_odds: Floats) -> Floats:
    odds: Floats = np.exp(np.minimum(log_odds, _CERTAIN_LOG_ODDS))
    odds[log_odds < -_CERTAIN_LOG_ODDS] = _EPSILON
    odds[log_odds > _CERTAIN_LOG_ODDS] = 1 / _EPSILON
    return odds


def _gradient(log_odds: Floats) -> Floats:
    odds = _odds(log_odds)
    return np.where(np.abs(log_odds) > _CERTAIN_LOG_ODDS, _EPSILON, odds / (1 + odds) ** 2)


def _profile(
    design: Floats, events: Bools, best: MaximumLikelihood, term: int, reach: float
) -> list[tuple[float, float]]:
    """Move one coefficient and refit the rest, until the lost deviance's root passes `reach`."""
    others = np.delete(design, term, axis=1)
    stride = reach / 5 * best.solution.unit_errors[term]
    refit, points = best, []
    for step in range(1, _MOST_PROFILE_STEPS + 1):
        value = best.solution.coefficients[term] + step * stride
        refit = maximise(others, events, design[:, term] * value, refit.log_odds)
        root = math.sqrt(max(refit.deviance - best.deviance, 0))
        points.append((value, math.copysign(root, reach)))
        if root >= abs(reach):
            break
    return points


def _spline(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Three times as many points, on R's default spline through evenly spaced ones.

    At each end, its third derivative is that of the cubic through the last four points.
    """
    from scipy.interpolate import make_interp_spline

    first, last = np.diff(y, 3)[[0, -1]] if len(x) > 3 else (0, 0)
    ends: Any = [(3, first)], [(3, last)]  # SciPy's stubs lack this documented form
    spline = make_interp_spline(np.arange(len(x)), y, bc_type=ends)
    return np.linspace(x[0], x[-1], 3 * len(x)), spline(np.linspace(0, len(x) - 1, 3 * len(x)))
