"""How `train` resamples: the schemes of caret's `trainControl`, with caret's rows."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from knnframe.core import checks
from knnframe.core.errors import warn
from knnframe.core.hints import SuggestsNames, explains_calls
from knnframe.core.levels import numbered
from knnframe.rcompat.stream import current_stream
from knnframe.resampling.assembly import repetitions
from knnframe.resampling.caret_splits import create_data_partition, create_folds
from knnframe.resampling.split import Resamples, Scheme, Split

ResamplingMethod: TypeAlias = Literal["boot", "cv", "repeatedcv", "LOOCV", "LGOCV"]
SummaryFunction: TypeAlias = Literal["defaultSummary", "twoClassSummary"]


@dataclass(frozen=True)
class TrainControl(SuggestsNames):
    """A way to resample and to score, for `train`. `train_control` makes one."""

    method: ResamplingMethod
    number: int
    repeats: int
    p: float
    summary_function: SummaryFunction
    save_predictions: bool

    @property
    def title(self) -> str:
        """The scheme in words."""
        return {
            "boot": f"Bootstrapped ({self.number} reps)",
            "cv": f"Cross-Validated ({self.number} fold)",
            "repeatedcv": f"Cross-Validated ({self.number} fold, repeated {self.repeats} times)",
            "LOOCV": "Leave-One-Out Cross-Validation",
            "LGOCV": f"Repeated Train/Test Splits ({self.number} reps, {self.p:.0%})",
        }[self.method]


@explains_calls
def train_control(
    method: ResamplingMethod = "boot",
    number: int | None = None,
    repeats: int = 1,
    p: float = 0.75,
    *,
    class_probs: bool = False,
    summary_function: SummaryFunction = "defaultSummary",
    save_predictions: bool = False,
) -> TrainControl:
    """Say how `train` resamples, as caret's `trainControl` does.

    Args:
        method: "boot" (the bootstrap), "cv" (folds), "repeatedcv", "LOOCV" (leave one out) or
            "LGOCV" (repeated splits).
        number: How many folds (10 by default), or how many bootstraps or splits (25).
        repeats: How many times "repeatedcv" draws its folds.
        p: The share of the rows that "LGOCV" trains on.
        class_probs: Changes nothing, as probabilities are always at hand.
        summary_function: "twoClassSummary" scores ROC, Sens and Spec, with the first level as the
            positive class. `train(metric="ROC")` implies it.
        save_predictions: Keep the held-out predictions, for the report's confusion matrix and for
            `collect_predictions` on the result's `tuning`.

    Examples:
        >>> kf.train_control("repeatedcv", number=5, repeats=3).title
        'Cross-Validated (5 fold, repeated 3 times)'
    """
    method = checks.one_of(method, "method", get_args(ResamplingMethod))
    has_folds = method in ("cv", "repeatedcv")
    if number is None:
        number = 10 if has_folds else 25
    if checks.whole_number(repeats, "repeats") > 1 and method != "repeatedcv":
        warn(f'`repeats` does nothing for method="{method}". It is for method="repeatedcv".')
        repeats = 1
    checks.flag(class_probs, "class_probs")
    return TrainControl(
        method,
        checks.whole_number(number, "number", 2 if has_folds else 1),
        int(repeats),
        checks.proportion(p, "p"),
        checks.one_of(summary_function, "summary_function", get_args(SummaryFunction)),
        checks.flag(save_predictions, "save_predictions"),
    )


def draw_resamples(control: TrainControl, data: pl.DataFrame, outcome: str) -> Resamples:
    """The resamples that caret draws from the present stream, under caret's names."""
    rows = data.height
    if control.method == "repeatedcv":
        repeats = repetitions(control.repeats, "repeats", rows, control.number)
        splits = [
            replace(fold, ids={"id": f"{fold.ids['id']}.{repeat}"})
            for repeat in numbered("Rep", repeats)
            for fold in create_folds(data, outcome, control.number)
        ]
    elif control.method in ("cv", "LOOCV"):
        splits = list(
            create_folds(data, outcome, control.number if control.method == "cv" else rows)
        )
    else:
        splits = [
            replace(_one_split(control, data, outcome), ids={"id": name})
            for name in numbered("Resample", repetitions(control.number, "number", rows))
        ]
    return Resamples(data, tuple(splits), control.title)


def _one_split(control: TrainControl, data: pl.DataFrame, outcome: str) -> Split:
    if control.method == "LGOCV":
        return create_data_partition(data, outcome, control.p)
    rows = np.sort(current_stream().indices(data.height, data.height))
    return Split(data, rows, None, scheme=Scheme("bootstraps"))
