"""Models by their parsnip names give scikit-learn's numbers."""

import pickle
import sys

import numpy as np
import pytest
from sklearn import discriminant_analysis as discriminant, ensemble, linear_model, naive_bayes, tree

import knnframe as kf

pytestmark = pytest.mark.filterwarnings("ignore::knnframe.KnnframeWarning")
HAS_ALPHA = hasattr(linear_model.LogisticRegression(), "alpha")  # from scikit-learn 1.10
PENALTY = {"alpha": 333 * 0.1} if HAS_ALPHA else {"C": 1 / (333 * 0.1)}
FORMULA = "species ~ bill_len + bill_dep"

PAIRS = [
    (
        kf.decision_tree(cost_complexity=0.01, tree_depth=3, min_n=9),
        tree.DecisionTreeClassifier(ccp_alpha=0.01, max_depth=3, min_samples_split=9),
    ),
    (
        kf.rand_forest(mtry=2, trees=5, min_n=9),
        ensemble.RandomForestClassifier(5, max_features=2, min_samples_split=9),
    ),
    (
        kf.boost_tree(trees=5, tree_depth=2, learn_rate=0.3, sample_size=0.5),
        ensemble.GradientBoostingClassifier(
            n_estimators=5, max_depth=2, learning_rate=0.3, subsample=0.5
        ),
    ),
    (
        kf.multinom_reg(penalty=0.1),
        linear_model.LogisticRegression(**PENALTY, max_iter=10_000),
    ),
    (kf.naive_bayes(), naive_bayes.GaussianNB()),
    (kf.discrim_linear(), discriminant.LinearDiscriminantAnalysis()),
    (kf.discrim_linear(penalty=0.5), discriminant.LinearDiscriminantAnalysis("lsqr", 0.5)),
    (kf.discrim_quad(), discriminant.QuadraticDiscriminantAnalysis()),
]


@pytest.mark.parametrize(("spec", "estimator"), PAIRS, ids=[spec.name for spec, _ in PAIRS])
def test_a_rival_is_its_estimator_and_says_so(penguins, spec, estimator):
    ours, theirs = (
        model.fit(FORMULA, penguins, seed=1).predict(penguins, "prob")
        for model in (pickle.loads(pickle.dumps(spec)), kf.sklearn_spec(estimator))
    )
    np.testing.assert_array_equal(ours, theirs)
    assert "scikit-learn's, not R's" in repr(spec)


def test_rivals_tune_in_a_set_for_either_mode(penguins):
    models = [kf.decision_tree(tree_depth=kf.tune()), kf.rand_forest(trees=3, min_n=kf.tune())]
    folds = kf.vfold_cv(penguins, 2, seed=1)
    results = kf.workflow_set("bill_len ~ bill_dep + species", models).workflow_map(folds, seed=1)
    ranked = results.rank_results()
    assert ranked["model"].value_counts().sort("model").rows() == [
        ("decision_tree", 8),
        ("rand_forest", 6),
    ]
    assert ranked.filter(ranked[".metric"] == "rsq")["mean"].max() > 0.6


@pytest.mark.parametrize(
    ("first_row", "mixture", "in_glmnet"),
    [(0, 0, 0.167194), (0, 1, 0.187987), (50, 0, 0.872911), (50, 1, 0.834636)],
)
def test_the_penalty_is_glmnets_and_with_two_classes_its_binomials(
    iris, first_row, mixture, in_glmnet
):
    data = iris[first_row:].cast({"Species": str})
    scaled = kf.recipe("Species ~ .", data).step_normalize(kf.all_predictors())
    fitted = kf.workflow(scaled, kf.multinom_reg(penalty=0.1, mixture=mixture)).fit(data, seed=1)
    found = fitted.predict(data[9], "prob")[".pred_versicolor"].item()
    assert found == pytest.approx(in_glmnet, abs=2e-4)


def test_the_lasso_drops_what_a_plain_fit_keeps(iris):
    scaled = kf.recipe("Species ~ .", iris).step_normalize(kf.all_predictors())
    plain, lasso = (
        kf.workflow(scaled, spec).fit(iris, seed=1).model.estimator.coef_
        for spec in (kf.multinom_reg(), kf.multinom_reg(penalty=0.1, mixture=1))
    )
    assert plain.all()
    assert 0 < np.count_nonzero(lasso) < lasso.size


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: kf.rand_forest().set_engine("ranger"), "not those of R's 'ranger'"),
        (lambda: kf.rand_forest(trees=2.5), "whole number"),
        (lambda: kf.rand_forest().set_args(tree=3), "Did you mean 'trees'"),
        (lambda: kf.naive_bayes("regression"), "`mode` cannot be"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(kf.KnnframeError, match=message):
        mistake()


def test_without_scikit_learn_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(kf.KnnframeError, match="pip install"):
        kf.decision_tree()
