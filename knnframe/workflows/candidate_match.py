"""Which of a run's candidates is the model that was fitted."""

from collections.abc import Iterable, Iterator

from knnframe.models.spec import Spec
from knnframe.pipeline.fitted_pipeline import outline
from knnframe.pipeline.pipeline import Pipeline
from knnframe.tuning.mixed_values import rows_as_given
from knnframe.tuning.results import HeldOutResults


def matching_candidates(
    results: HeldOutResults, positions: Iterable[int], recipe_outline: str, spec: Spec
) -> Iterator[tuple[int, Pipeline]]:
    """Those at `positions` that have this recipe and these settings, whatever their thresholds."""
    if results.spec.title != spec.title:
        return
    is_numeric = results.scores.scorer.outcome.levels is None

    def settings(one: Spec) -> str:
        """As text, since an estimator of scikit-learn does not equal its own copy."""
        return repr(one.set_mode("regression" if is_numeric else "classification"))

    sought, rows = settings(spec), list(rows_as_given(results.scores.candidates))
    for position in positions:
        [candidate] = results.pipeline.candidates([rows[position]])
        if settings(candidate.spec) == sought and outline(candidate.recipe) == recipe_outline:
            yield position, candidate
