"""Brent's search for a minimum (Algorithms for Minimization without Derivatives, 1973).

SciPy's version rounds one constant differently, which moves its result off R's in the tenth digit.
"""

import math
import sys
from collections.abc import Callable

_GOLDEN = (3 - math.sqrt(5)) / 2
_RELATIVE = math.sqrt(sys.float_info.epsilon)


def minimum(cost: Callable[[float], float], low: float, high: float, tolerance: float) -> float:
    """Where `cost` is least between `low` and `high`, as R's `optimize` finds it."""
    best = second = third = low + _GOLDEN * (high - low)
    at_best = at_second = at_third = cost(best)
    step = earlier_step = 0.0
    while True:
        middle, least_step = (low + high) / 2, _RELATIVE * abs(best) + tolerance / 3
        if abs(best - middle) <= 2 * least_step - (high - low) / 2:
            return best

        # The parabola through the three best points has its vertex at best + p / q.
        r = (best - second) * (at_best - at_third)
        q = (best - third) * (at_best - at_second)
        p, q = (best - third) * q - (best - second) * r, 2 * (q - r)
        p, q = -p if q > 0 else p, abs(q)
        is_shrinking = abs(earlier_step) > least_step and abs(p) < abs(q * earlier_step / 2)
        if is_shrinking and q * (low - best) < p < q * (high - best):
            earlier_step, step = step, p / q
            if min(best + step - low, high - (best + step)) < 2 * least_step:
                step = least_step if best < middle else -least_step
        else:
            earlier_step = (high if best < middle else low) - best
            step = _GOLDEN * earlier_step

        trial = best + (max(step, least_step) if step > 0 else min(step, -least_step))
        at_trial = cost(trial)
        if at_trial <= at_best:
            low, high = (low, best) if trial < best else (best, high)
            third, second, best = second, best, trial
            at_third, at_second, at_best = at_second, at_best, at_trial
            continue
        low, high = (trial, high) if trial < best else (low, trial)
        if at_trial <= at_second or second == best:
            third, second = second, trial
            at_third, at_second = at_second, at_trial
        elif at_trial <= at_third or third in (best, second):
            third, at_third = trial, at_trial
