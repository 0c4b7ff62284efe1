"""What linear and logistic fits share: an equation over coded terms, and its tidy table."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import polars as pl

from knnframe.core.arrays import Floats
from knnframe.core.checks import flag, proportion
from knnframe.core.display import text_table
from knnframe.core.errors import listed, warn
from knnframe.core.least_squares import LeastSquaresFit
from knnframe.recipes.treatment_coding import TreatmentCoding

_BROKEN_COMBINATION = 1e-6
_MOST_PRINTED = 30


def learn_design(predictors: pl.DataFrame) -> tuple[TreatmentCoding, Floats]:
    """The coding of the training predictors, and their design matrix."""
    coding = TreatmentCoding.learn(predictors, drop_unused=True)
    return coding, _design_matrix(coding, predictors)


def _design_matrix(coding: TreatmentCoding, frame: pl.DataFrame) -> Floats:
    """The coded predictors, after a column of ones for the intercept."""
    return np.insert(coding.matrix(frame), 0, 1.0, axis=1)


def information_criteria(log_likelihood: float, parameters: int, rows: int) -> dict[str, float]:
    """The figures by which `glance` compares models."""
    return {
        "logLik": log_likelihood,
        "AIC": -2 * log_likelihood + 2 * parameters,
        "BIC": -2 * log_likelihood + np.log(rows) * parameters,
    }


@dataclass(frozen=True, eq=False)
class Equation(ABC):
    """A fitted intercept and one coefficient for each term that is not collinear."""

    coding: TreatmentCoding
    solution: LeastSquaresFit

    def tidy(
        self, *, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
    ) -> pl.DataFrame:
        """Each term's `estimate`, `std.error`, `statistic` and `p.value`; null if it is collinear.

        `conf_int` adds `conf.low` and `conf.high` at `conf_level`. `exponentiate` turns the
        estimate and the limits of a logistic model into odds ratios.
        """
        from scipy.special import stdtr

        level = proportion(conf_level, "conf_level")
        transform = np.exp if flag(exponentiate, "exponentiate") else np.asarray
        with np.errstate(all="ignore"):
            statistics = self.solution.coefficients / self._standard_errors
            figures = {
                "estimate": transform(self.solution.coefficients),
                "std.error": self._standard_errors,
                "statistic": statistics,
                "p.value": 2 * stdtr(self._dispersion[1], -np.abs(statistics)),
            }
            if flag(conf_int, "conf_int"):
                figures["conf.low"], figures["conf.high"] = transform(self._limits(level))
        table = np.full((len(figures), len(self._terms)), np.nan)
        table[:, self.solution.kept] = list(figures.values())
        columns = dict(zip(figures, table, strict=True))
        return pl.DataFrame({"term": self._terms, **columns}, nan_to_null=True)

    def details(self) -> list[str]:
        """Lines of a fit's printout: each term and its coefficient."""
        shown = dict(zip(self.solution.kept, self.solution.coefficients, strict=True))
        rows = [
            (term, f"{shown[position]:.5g}" if position in shown else "collinear")
            for position, term in enumerate(self._terms)
        ]
        lines = text_table(rows[:_MOST_PRINTED], left=[0])
        if len(rows) > len(lines):
            lines.append(f"and {len(rows) - len(lines):,} more; tidy() lists them all")
        return ["Coefficients:", *(f"  {line}" for line in lines)]

    @property
    def _terms(self) -> list[str]:
        return ["(Intercept)", *self.coding.names]

    def _evaluate(self, new: pl.DataFrame) -> Floats:
        design = _design_matrix(self.coding, new)
        if len(self.solution.kept) < design.shape[1]:
            self._warn_of_unlearnt_terms(design)
        return self.solution.evaluate(design)

    def _warn_of_unlearnt_terms(self, design: Floats) -> None:
        """Dropping a collinear term is harmless only while new rows keep to the same relation."""
        kept, combinations = self.solution.kept, self.solution.combinations
        with np.errstate(all="ignore"):
            residuals = np.abs(np.delete(design, kept, axis=1) - design[:, kept] @ combinations)
            sizes = np.abs(design[:, kept]) @ np.abs(combinations) + np.abs(combinations).sum(0)
        broken = np.delete(self._terms, kept)[(residuals > _BROKEN_COMBINATION * sizes).any(axis=0)]
        if len(broken):
            warn(
                f"The model has no coefficient for {listed(broken.tolist())}: in training, the "
                "values were constant or followed from other predictors. In some new rows they "
                "do not, so those predictions are doubtful. Remove such predictors with "
                "step_zv() or step_corr(), or pool rare levels with step_other()."
            )

    @property
    def _standard_errors(self) -> Floats:
        return self.solution.unit_errors * math.sqrt(self._dispersion[0])

    @property
    @abstractmethod
    def _dispersion(self) -> tuple[float, float]:
        """The variance of the noise, and its degrees of freedom: infinite if it is known."""

    @abstractmethod
    def _limits(self, level: float) -> Floats:
        """The confidence limits, as (low and high, kept terms)."""
