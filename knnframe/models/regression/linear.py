"""Linear regression, as R's `lm` fits it."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.hints import explains_calls
from knnframe.core.least_squares import least_squares
from knnframe.core.threads import single_threaded_blas
from knnframe.models.outcome import Mode, Outcome
from knnframe.models.predictions import Predictions
from knnframe.models.regression.equation import Equation, information_criteria, learn_design
from knnframe.models.spec import ModelTraits, Spec, check_rows


@dataclass(frozen=True, eq=False)
class LinearModel(Equation):
    """A fitted linear regression."""

    rows: int
    explained_squares: float
    residual_squares: float

    def predict(self, new: pl.DataFrame) -> Predictions:
        """The equation's value for each row."""
        return Predictions(self._evaluate(new)[None])

    def glance(self) -> pl.DataFrame:
        """One row of figures for the whole fit: R squared, the F test, AIC and so on."""
        from scipy.special import fdtrc

        variance, residual_df = self._dispersion
        slopes = len(self.solution.kept) - 1
        explained = np.float64(self.explained_squares)
        with np.errstate(all="ignore"):
            r_squared = explained / (explained + self.residual_squares) if slopes else np.float64(0)
            statistic = explained / (slopes or math.nan) / variance
            log_variance = np.log(2 * np.pi * self.residual_squares / self.rows)
            figures = {
                "r.squared": r_squared,
                "adj.r.squared": 1 - (1 - r_squared) * (self.rows - 1) / residual_df,
                "sigma": np.sqrt(variance),
                "statistic": statistic,
                "p.value": fdtrc(slopes, residual_df, statistic),
                "df": float(slopes or math.nan),
                **information_criteria(-self.rows / 2 * (log_variance + 1), slopes + 2, self.rows),
            }
        totals = {"deviance": self.residual_squares, "df.residual": residual_df}
        return pl.DataFrame([{**figures, **totals, "nobs": self.rows}]).fill_nan(None)

    @property
    def _dispersion(self) -> tuple[float, int]:
        residual_df = self.rows - len(self.solution.kept)
        return self.residual_squares / (residual_df or math.nan), residual_df

    def _limits(self, level: float) -> Floats:
        from scipy.special import stdtrit

        reach = stdtrit(self._dispersion[1], (1 + level) / 2) * self._standard_errors
        return np.array([self.solution.coefficients - reach, self.solution.coefficients + reach])


@dataclass(frozen=True, kw_only=True, repr=False)
class LinearSpec(Spec):
    """What `linear_reg` makes."""

    name = "linear_reg"
    title = "Linear regression"
    engines = ("lm",)
    modes: ClassVar[tuple[Mode, ...]] = ("regression",)
    traits = ModelTraits(formula_makes_dummies=True)

    def train(self, predictors: pl.DataFrame, outcome: Outcome) -> LinearModel:
        """Find the coefficients with the least squared error."""
        check_rows(self, len(outcome.values))
        coding, design = learn_design(predictors)
        with single_threaded_blas():
            solution = least_squares(list(design.T), outcome.values)
        fitted = solution.evaluate(design)
        with np.errstate(all="ignore"):
            explained = float(np.square(fitted - fitted.mean()).sum())
            residual = float(np.square(outcome.values - fitted).sum())
        if len(design) == len(solution.kept):
            residual = 0.0  # the equation passes through every row; what is left is rounding
        return LinearModel(coding, solution, len(design), explained, residual)


@explains_calls
def linear_reg(
    mode: Literal["regression"] = "regression", engine: Literal["lm"] = "lm"
) -> LinearSpec:
    """Linear regression by least squares, with the same numbers as R's `lm`.

    Text and Boolean predictors are coded against their first level. The fit has `tidy()` for its
    coefficients, where a collinear term is a row of nulls, and `glance()` for the whole model.

    Examples:
        >>> penguins = kf.datasets.penguins().drop_nulls()
        >>> fitted = kf.fit(kf.linear_reg(), "body_mass ~ flipper_len + sex", penguins)
        >>> fitted.tidy().select("term", pl.col("estimate").round(1)).rows()
        [('(Intercept)', -5410.3), ('flipper_len', 47.0), ('sexmale', 347.9)]
    """
    return LinearSpec(mode=mode, engine=engine)
