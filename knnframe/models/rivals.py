"""Other models by their parsnip names. Each is a row of one table, over `sklearn_spec`."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Literal, NamedTuple, Self

import polars as pl

from knnframe.core.checks import number, whole_number
from knnframe.core.errors import KnnframeError
from knnframe.core.extras import require_extra
from knnframe.core.hints import explains_calls, refuse_keyword
from knnframe.core.placeholders import Tunable, Tune, TuningRange
from knnframe.models.outcome import MODES, Mode, Outcome
from knnframe.models.scikit import SklearnModel, sklearn_spec
from knnframe.models.spec import ModelTraits, Spec


class _Rival(NamedTuple):
    title: str
    classifier: str  # in scikit-learn; a regressor has the same name but for its ending
    modes: tuple[Mode, ...] = ("classification",)
    takes_gaps: bool = False


_RIVALS = {
    "decision_tree": _Rival("Decision tree", "tree.DecisionTreeClassifier", MODES, True),
    "rand_forest": _Rival("Random forest", "ensemble.RandomForestClassifier", MODES, True),
    "boost_tree": _Rival("Boosted trees", "ensemble.GradientBoostingClassifier", MODES),
    "multinom_reg": _Rival("Multinomial regression", "linear_model.LogisticRegression"),
    "naive_bayes": _Rival("Naive Bayes", "naive_bayes.GaussianNB"),
    "discrim_linear": _Rival("LDA", "discriminant_analysis.LinearDiscriminantAnalysis"),
    "discrim_quad": _Rival("QDA", "discriminant_analysis.QuadraticDiscriminantAnalysis"),
}

# parsnip's arguments: scikit-learn's name for each, and what to try in tuning.
_ARGUMENTS = {
    "cost_complexity": ("ccp_alpha", TuningRange((0.0001, 0.001, 0.01, 0.1), (0, 0.1))),
    "tree_depth": ("max_depth", TuningRange((1, 4, 8, 15), (1, 15), whole_from=1)),
    "min_n": ("min_samples_split", TuningRange((2, 10, 40), (2, 40), whole_from=2)),
    "mtry": ("max_features", TuningRange((1, 2, 4, 8), (1, 8), whole_from=1)),
    "trees": ("n_estimators", TuningRange((50, 200, 500), (1, 2000), whole_from=1)),
    "learn_rate": ("learning_rate", TuningRange((0.01, 0.1, 0.3), (0.001, 0.3))),
    "loss_reduction": ("min_impurity_decrease", TuningRange((0.0, 0.1, 1.0), (0, 1))),
    "sample_size": ("subsample", TuningRange((0.5, 0.75, 1.0), (0.1, 1))),
    "stop_iter": ("n_iter_no_change", TuningRange((3, 10, 20), (3, 20), whole_from=1)),
    "penalty": ("shrinkage", TuningRange((0.0001, 0.001, 0.01, 0.1, 1.0), (0, 1))),
    "mixture": ("l1_ratio", TuningRange((0.0, 0.5, 1.0), (0, 1))),
}


@dataclass(frozen=True, kw_only=True, repr=False)
class RivalSpec(Spec):
    """A model with parsnip's name and arguments, and scikit-learn's numbers."""

    engines = ("sklearn",)

    rival: str
    args: tuple[tuple[str, Any], ...]

    def __post_init__(self) -> None:
        row = _RIVALS[self.rival]
        vars(self).update(name=self.rival, title=row.title, modes=row.modes)
        if self.engine not in self.engines:
            raise KnnframeError(
                f"{self.rival}() runs on scikit-learn, so its numbers are not those of R's "
                f'{self.engine!r} engine. Leave the engine out, or write "sklearn".'
            )
        super().__post_init__()
        require_extra("sklearn", f"{self.rival}()")
        object.__setattr__(self, "args", tuple((n, _checked(v, n)) for n, v in self.args))

    @property
    def arguments(self) -> dict[str, Any]:
        """parsnip's arguments. One that is None has scikit-learn's default."""
        return dict(self.args)

    @property
    def tunables(self) -> tuple[Tunable, ...]:
        """The arguments that are marked with `tune()`, with their ranges."""
        return tuple(replace(t, range=_ARGUMENTS[t.argument][1]) for t in super().tunables)

    @property
    def traits(self) -> ModelTraits:
        """Trees and forests take missing values."""
        return ModelTraits(formula_makes_dummies=True, takes_gaps=_RIVALS[self.rival].takes_gaps)

    @explains_calls
    def set_args(self, /, **args: object) -> Self:
        """Change the spec's arguments, each to a value or to `tune()`."""
        for name in args.keys() - self.arguments.keys():
            refuse_keyword(self.name, name, self.arguments)
        return replace(self, args=tuple((self.arguments | args).items()))

    def details(self) -> list[str]:
        """The arguments that are set, and whose numbers these are."""
        settings = [f"{name} = {value!r}" for name, value in self.args if value is not None]
        return [*settings, "Its numbers and other defaults are scikit-learn's, not R's."]

    def train(self, predictors: pl.DataFrame, outcome: Outcome) -> SklearnModel:
        """Fit the estimator that suits the outcome."""
        module, name = _RIVALS[self.rival].classifier.split(".")
        if outcome.levels is None:
            name = name.replace("Classifier", "Regressor")
        settings = {_ARGUMENTS[n][0]: value for n, value in self.args if value is not None}
        if adapt := _ADAPTATIONS.get(self.rival):
            settings = adapt(settings, predictors.height)
        estimator = getattr(import_module(f"sklearn.{module}"), name)
        return sklearn_spec(estimator, **settings).train(predictors, outcome)


def _checked(value: object, argument: str) -> Any:
    if value is None or isinstance(value, Tune):
        return value
    least = _ARGUMENTS[argument][1].whole_from
    return number(value, argument, 0) if least is None else whole_number(value, argument, least)


def _as_glmnet_penalises(settings: dict[str, Any], rows: int) -> dict[str, Any]:
    """glmnet's penalty is for each row. scikit-learn's is the whole; before 1.10, its inverse."""
    from sklearn.linear_model import LogisticRegression

    penalty = rows * settings.get("shrinkage", 0)
    mixture, alpha = settings.get("l1_ratio", 0) if penalty else 0, penalty or _NO_PENALTY
    strength = {"alpha": alpha} if hasattr(LogisticRegression(), "alpha") else {"C": 1 / alpha}
    solver = "saga" if mixture else "lbfgs"
    return {**strength, "l1_ratio": mixture, "solver": solver, "max_iter": 10_000}


def _with_a_solver_that_shrinks(settings: dict[str, Any], _rows: int) -> dict[str, Any]:
    return settings | {"solver": "lsqr"} if settings else settings


_NO_PENALTY = 1e-12  # some releases of scikit-learn warn of an infinite C
_ADAPTATIONS = {"multinom_reg": _as_glmnet_penalises, "discrim_linear": _with_a_solver_that_shrinks}


def _spec(rival: str, mode: Mode | None, engine: str, **args: float | Tune | None) -> RivalSpec:
    """The spec for one of the functions below, each of which passes on all its arguments."""
    return RivalSpec(rival=rival, mode=mode, engine=engine, args=tuple(args.items()))


@explains_calls
def decision_tree(
    mode: Mode | None = None,
    engine: Literal["sklearn"] = "sklearn",
    cost_complexity: float | Tune | None = None,
    tree_depth: int | Tune | None = None,
    min_n: int | Tune | None = None,
) -> RivalSpec:
    """A decision tree, by scikit-learn's `DecisionTreeClassifier` or `DecisionTreeRegressor`.

    Args:
        cost_complexity: scikit-learn's `ccp_alpha`, which unlike rpart's `cp` is in units of
            impurity.
        tree_depth: The most splits from the root to a leaf.
        min_n: The fewest rows that a node needs to be split.

    Examples:
        >>> iris = kf.datasets.iris()
        >>> kf.decision_tree(tree_depth=2).fit("Species ~ .", iris).predict(iris[0]).item()
        'setosa'
    """
    return _spec("decision_tree", **locals())


@explains_calls
def rand_forest(
    mode: Mode | None = None,
    engine: Literal["sklearn"] = "sklearn",
    mtry: int | Tune | None = None,
    trees: int | Tune | None = None,
    min_n: int | Tune | None = None,
) -> RivalSpec:
    """A random forest, by scikit-learn's `RandomForestClassifier` or `RandomForestRegressor`.

    Args:
        mtry: How many predictors each split may choose from.
        trees: How many trees.
        min_n: The fewest rows that a node needs to be split.
    """
    return _spec("rand_forest", **locals())


@explains_calls
def boost_tree(
    mode: Mode | None = None,
    engine: Literal["sklearn"] = "sklearn",
    mtry: int | Tune | None = None,
    trees: int | Tune | None = None,
    min_n: int | Tune | None = None,
    tree_depth: int | Tune | None = None,
    learn_rate: float | Tune | None = None,
    loss_reduction: float | Tune | None = None,
    sample_size: float | Tune | None = None,
    stop_iter: int | Tune | None = None,
) -> RivalSpec:
    """Boosted trees, by scikit-learn's `GradientBoostingClassifier` or `...Regressor`.

    Args:
        mtry: How many predictors each split may choose from.
        trees: How many trees.
        min_n: The fewest rows that a node needs to be split.
        tree_depth: The most splits from the root to a leaf.
        learn_rate: How much of each tree is added.
        loss_reduction: The least gain for which a node is split.
        sample_size: The share of the rows that each tree sees.
        stop_iter: Stop after this many trees bring no gain on a tenth of the rows.
    """
    return _spec("boost_tree", **locals())


@explains_calls
def multinom_reg(
    mode: Mode = "classification",
    engine: Literal["sklearn"] = "sklearn",
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> RivalSpec:
    """Logistic regression for any number of classes, by scikit-learn's `LogisticRegression`.

    Args:
        penalty: Its strength, on glmnet's scale; by default none. Normalise the predictors first.
        mixture: From 0 for ridge, the default, to 1 for the lasso.
    """
    return _spec("multinom_reg", **locals())


@explains_calls
def naive_bayes(mode: Mode = "classification", engine: Literal["sklearn"] = "sklearn") -> RivalSpec:
    """Naive Bayes with normal densities, by scikit-learn's `GaussianNB`.

    It has no kernel to smooth and no counts to correct, so no `smoothness` or `Laplace`.
    """
    return _spec("naive_bayes", **locals())


@explains_calls
def discrim_linear(
    mode: Mode = "classification",
    engine: Literal["sklearn"] = "sklearn",
    penalty: float | Tune | None = None,
) -> RivalSpec:
    """Linear discriminant analysis, by scikit-learn's `LinearDiscriminantAnalysis`.

    Args:
        penalty: From 0 to 1: how far the covariance is shrunk towards a sphere.
    """
    return _spec("discrim_linear", **locals())


@explains_calls
def discrim_quad(
    mode: Mode = "classification", engine: Literal["sklearn"] = "sklearn"
) -> RivalSpec:
    """Quadratic discriminant analysis, by scikit-learn's `QuadraticDiscriminantAnalysis`."""
    return _spec("discrim_quad", **locals())
