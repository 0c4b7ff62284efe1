"""Logistic regression for two classes, as R's `glm` fits it."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import polars as pl

from knnframe.core.arrays import Bools, Floats, Ints
from knnframe.core.errors import KnnframeError, listed, warn
from knnframe.core.hints import explains_calls
from knnframe.core.threads import single_threaded_blas
from knnframe.models.outcome import Mode, Outcome
from knnframe.models.predictions import Predictions
from knnframe.models.regression.equation import Equation, information_criteria, learn_design
from knnframe.models.regression.likelihood import deviance, maximise, probability, profile_limits
from knnframe.models.spec import ModelTraits, Spec, check_rows


@dataclass(frozen=True, eq=False)
class LogisticModel(Equation):
    """A fitted equation for the log odds of the second class."""

    classes: Ints  # the two that training had, as positions among the outcome's levels
    level_count: int
    deviance: float
    design: Floats  # the training rows, which confidence limits are refitted on
    events: Bools

    def predict(self, new: pl.DataFrame) -> Predictions:
        """Each row's probabilities and class. As in R, exactly 0.5 goes to the second class."""
        second = probability(self._evaluate(new))
        probabilities = np.zeros((1, self.level_count, len(second)))
        probabilities[0, self.classes] = 1 - second, second
        return Predictions(self.classes[(second >= 0.5).astype(np.intp)][None], probabilities)

    def glance(self) -> pl.DataFrame:
        """One row of figures for the whole fit: deviances, AIC and so on."""
        rows, rank = len(self.events), len(self.solution.kept)
        figures = {
            "null.deviance": deviance(self.events, float(self.events.mean())),
            "df.null": rows - 1,
            **information_criteria(-self.deviance / 2, rank, rows),
            "deviance": self.deviance,
            "df.residual": rows - rank,
            "nobs": rows,
        }
        return pl.DataFrame([figures])

    @property
    def _dispersion(self) -> tuple[float, float]:
        return 1, np.inf

    def _limits(self, level: float) -> Floats:
        with single_threaded_blas():
            return profile_limits(self.design, self.events, level)


@dataclass(frozen=True, kw_only=True, repr=False)
class LogisticSpec(Spec):
    """What `logistic_reg` makes."""

    name = "logistic_reg"
    title = "Logistic regression"
    engines = ("glm",)
    modes: ClassVar[tuple[Mode, ...]] = ("classification",)
    traits = ModelTraits(formula_makes_dummies=True)

    def train(self, predictors: pl.DataFrame, outcome: Outcome) -> LogisticModel:
        """Find the coefficients that make the training classes likeliest."""
        check_rows(self, len(outcome.values))
        classes = _two_classes(outcome)
        events = outcome.values == classes[1]
        coding, design = learn_design(predictors)
        with single_threaded_blas():
            best = maximise(design, events)
        if best.separated:
            warn(
                f"The predictors separate the classes of {outcome.name!r} perfectly, in some or "
                "all of the training rows. Logistic regression still predicts classes, but some "
                "coefficients grow without limit, so their sizes and p-values mean nothing. "
                "Check for a predictor that gives the outcome away, or use fewer predictors."
            )
        return LogisticModel(
            coding, best.solution, classes, outcome.width, best.deviance, design, events
        )


def _two_classes(outcome: Outcome) -> Ints:
    if outcome.levels is None:
        raise KnnframeError(
            f"logistic_reg() predicts classes, but {outcome.name!r} was read as amounts. "
            'Use set_mode("classification"), or linear_reg().'
        )
    classes = np.flatnonzero(np.bincount(outcome.values))
    if len(classes) != 2:
        remedy = (
            "Check the rows that were kept; if the other class is rare, split with `strata`."
            if len(classes) == 1
            else "Keep or merge classes until two are left, or use knn_spec(), which takes any "
            "number of them. For amounts, use linear_reg()."
        )
        raise KnnframeError(
            f"logistic_reg() needs two classes, but the training rows of {outcome.name!r} have "
            f"{len(classes):,}: {listed(outcome.levels.values[c] for c in classes)}. {remedy}"
        )
    return classes


@explains_calls
def logistic_reg(
    mode: Literal["classification"] = "classification", engine: Literal["glm"] = "glm"
) -> LogisticSpec:
    """Logistic regression for two classes, with the same numbers as R's `glm`.

    The coefficients are for the log odds of the second level (True or 1, for such outcomes). Text
    and Boolean predictors are coded against their first level. The fit has `glance()` and `tidy()`,
    which takes `exponentiate=True` for odds ratios and `conf_int=True` for profile limits.

    Examples:
        >>> penguins = kf.datasets.penguins().drop_nulls()
        >>> fitted = kf.fit(kf.logistic_reg(), "sex ~ bill_len + bill_dep", penguins)
        >>> fitted.tidy().select("term", pl.col("estimate").round(3)).rows()
        [('(Intercept)', -24.944), ('bill_len', 0.271), ('bill_dep', 0.767)]
    """
    return LogisticSpec(mode=mode, engine=engine)
