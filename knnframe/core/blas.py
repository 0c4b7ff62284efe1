"""The library that multiplies matrices for NumPy."""

import warnings
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# On Apple silicon, NumPy 2.2 and 2.3 report faults in products that have none. This silences the
# report for our own modules alone, which check their results for overflow themselves.
FALSE_ALARM = r"(divide by zero|overflow|invalid value) encountered in (matmul|dot)"
OUR_MODULES = r"knnframe\."
warnings.filterwarnings("ignore", FALSE_ALARM, RuntimeWarning, OUR_MODULES)


@cache
def blas_controller() -> Any:
    """What sets BLAS's number of threads."""
    return ThreadpoolController().select(user_api="blas")
