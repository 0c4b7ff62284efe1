"""The weighted forms of the metrics give what the metrics give on copies of the rows."""

from dataclasses import replace

import numpy as np
import pytest

from knnframe.core.errors import collected_warnings
from knnframe.core.levels import Levels
from knnframe.rcompat.stream import seeded
from knnframe.scoring.bootstrap import bootstrap_scores
from knnframe.scoring.metric import score_arrays, with_options
from knnframe.scoring.metric_set import BUILT_IN
from knnframe.scoring.observed import TruthAndPredictions
from knnframe.scoring.weighted import BundledRows, weighted_form


def observe(rng, rows, classes, voters=4):
    if not classes:
        truth, estimate = rng.integers(1, 4, (2, rows)) / 3
        return TruthAndPredictions(truth, estimate[None], None, None, 0)
    truth, estimate = rng.integers(classes, size=(2, rows))
    shares = rng.multinomial(voters, [1 / classes] * classes, rows).T / voters
    levels = Levels.of_text("abcd"[:classes])
    return TruthAndPredictions(truth, estimate[None], shares[None], levels, int(classes == 2))


CASES = [
    pytest.param(
        with_options(metric, {"estimator": estimator}), classes, id=f"{name}-{classes}-{estimator}"
    )
    for name, metric in BUILT_IN.items()
    for classes in ([0] if metric.kind == "numeric" else [2] if metric.two_classes_only else [2, 4])
    for estimator in (metric.averages if classes == 4 else ()) or [None]
]


@pytest.mark.parametrize(("metric", "classes"), CASES)
def test_counts_give_what_copies_of_the_rows_give(metric, classes):
    rng = np.random.default_rng(1)
    for rows, bundles, voters in [(3, 3, 4), (9, 9, 1), (40, 40, 1024), (60, 7, 4)]:
        observed, bundle = observe(rng, rows, classes, voters), np.arange(rows) % bundles
        counts = rng.multinomial(bundles, [1 / bundles] * bundles, 12)
        samples = [observed.of_rows(np.repeat(np.arange(rows), c[bundle])) for c in counts]
        with np.errstate(all="ignore"), collected_warnings():
            found = weighted_form(metric, BundledRows(observed, bundle))(counts.T.astype(float))
            expected = [score_arrays([metric], sample).item() for sample in samples]
        np.testing.assert_allclose(np.where(np.isfinite(found), found, np.nan), expected, atol=1e-9)


def test_a_metric_with_no_weighted_form_gets_the_same_samples():
    mae = BUILT_IN["mae"]
    own = replace(mae, kernel=lambda truth, estimate: abs(truth - estimate).mean(axis=-1))
    with seeded(1):
        values = bootstrap_scores([mae, own], observe(np.random.default_rng(1), 3000, 0), 300)
    np.testing.assert_allclose(values[0], values[1])


@pytest.mark.parametrize("rows", [500, 20_000])
def test_a_mean_varies_by_its_standard_error_even_if_the_rows_are_sorted(rows):
    errors = np.sort(np.random.default_rng(1).exponential(size=rows))
    observed = TruthAndPredictions(np.zeros(rows), errors[None], None, None, 0)
    with seeded(1):
        values = bootstrap_scores([BUILT_IN["mae"]], observed, 2000)
    assert values.std() == pytest.approx(errors.std() / rows**0.5, rel=0.06)
