"""Known reasons for a random script to differ from R, each with a way to take it away.

A reason is accepted only if, with it taken away, the whole script matches at the usual tolerance.
"""

from dataclasses import dataclass

import numpy as np

from knnframe.core.least_squares import weighted_sums
from knnframe.models.knn.r import kknn, kknn_votes
from knnframe.models.regression import likelihood, logistic
from knnframe.recipes.steps import imputing, pca
from knnframe.tuning import selection


@dataclass(frozen=True)
class Departure:
    reason: str
    signs: tuple[str, ...]  # a script must have one of these in its source
    patches: tuple[tuple[object, str, object], ...]
    r_code: str = ""


def _shrunk_tally(weights, rows, outcome):
    totals = weights.sum(axis=-1, keepdims=True)
    return kknn_votes.tally(weights, rows, outcome) * np.minimum(totals / 1e-6, 1)


def _rounded(function):
    return lambda *arguments: np.rint(function(*arguments) * 2**30) / 2**30


_rounded_sums = _rounded(weighted_sums)


ROUND_IN_R = """
for (step in c("step_pca", "step_impute_linear")) local({
  exact <- getS3method("bake", step)
  assignInNamespace(paste0("bake.", step), ns = "recipes", function(object, new_data, ...) {
    baked <- exact(object, new_data, ...)
    for (name in names(Filter(is.double, baked))) {
      made <- if (name %in% names(new_data)) is.na(new_data[[name]]) else TRUE
      baked[[name]][made] <- round(baked[[name]][made] * 2^30) / 2^30
    }
    baked
  })
})
"""
ROUND_SCORES_IN_R = """
select_best <- function(results, ...) {
  results$.metrics[] <- lapply(results$.metrics, mutate, .estimate = round(.estimate * 2^30) / 2^30)
  tune::select_best(results, ...)
}
"""
ROUND_CHANCES_IN_R = """
registerS3method("predict", "glm", function(...) round(stats::predict.glm(...) * 2^30) / 2^30)
"""
STOP_EARLY_IN_R = """
logistic_reg <- function(...) set_engine(parsnip::logistic_reg(...), "glm", maxit = 8)
"""
NO_INFINITY_IN_R = """
local({
  exact <- yardstick::rsq_trad_vec
  assignInNamespace("rsq_trad_vec", ns = "yardstick", function(...) dplyr::na_if(exact(...), -Inf))
})
"""

DEPARTURES = (
    Departure(
        "R shrinks a regression towards 0 when the weights add up to less than 1e-6",
        ("mode='regression'",),
        ((kknn, "tally", _shrunk_tally),),
    ),
    Departure(
        "the last bits of step_pca or step_impute_linear, which depend on the BLAS, reorder ties",
        ("step_pca", "step_impute_linear"),
        ((pca, "weighted_sums", _rounded_sums), (imputing, "weighted_sums", _rounded_sums)),
        ROUND_IN_R,
    ),
    Departure(
        "a logistic fit to separated classes has no maximum, so its late iterations are noise",
        ("logistic_reg",),
        ((likelihood, "_MOST_ITERATIONS", 8),),
        STOP_EARLY_IN_R,
    ),
    Departure(
        "the last bit of a logistic probability picks the class at one half, breaks a tie, "
        "or shows in the log loss of a near certainty",
        ("logistic_reg", "method='glm'"),
        ((logistic, "probability", _rounded(likelihood.probability)),),
        ROUND_CHANCES_IN_R,
    ),
    Departure(
        "select_best meets candidates whose scores are equal but for their last bits",
        ("select_best",),
        ((selection, "losses", _rounded(selection.losses)),),
        ROUND_SCORES_IN_R,
    ),
    Departure(
        "rsq_trad is undefined where the true values are all the same, and R gives -Inf",
        ("rsq_trad",),
        (),
        NO_INFINITY_IN_R,
    ),
)
