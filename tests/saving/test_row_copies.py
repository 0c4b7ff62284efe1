import warnings
import zipfile

import numpy as np
import polars as pl
import pytest

import knnframe as kf
from knnframe.models.knn.knn_spec import ENGINES
from knnframe.recipes import prepared
from knnframe.saving import format_table

KNN_SPECS = [kf.knn_spec(4, engine=engine) for engine in ENGINES]
each_engine = pytest.mark.parametrize("spec", KNN_SPECS, ids=list(ENGINES))


def table(rows, columns=3):
    random = np.random.default_rng(1)
    numbers = {f"x{at}": random.normal(size=rows) for at in range(columns)}
    colours = random.choice(["red", "green", "blue"], rows)
    return pl.DataFrame({**numbers, "colour": colours, "y": random.choice(list("aaab"), rows)})


def gappy():
    row = pl.int_range(pl.len())
    return table(120).with_columns(
        pl.when(row % 3 > 0).then("colour"), pl.when(row != 3).then("x0")
    )


def drawing(recipe):
    return recipe.step_impute_knn("colour", neighbors=2).step_impute_mean("x0")


RECIPES = {
    "draws": drawing,
    "drops": lambda recipe: recipe.step_naomit(kf.all_predictors(), skip=False),
    "repeats, then draws": lambda recipe: drawing(recipe.step_upsample("y")),
    "draws, then drops": lambda recipe: drawing(recipe).step_downsample("y"),
    "warns": lambda recipe: drawing(recipe.step_impute_linear("x0", impute_with="colour")),
}


def fit_of(steps, spec):
    kf.set_seed(5)
    data = gappy()
    recipe = steps(kf.recipe("y ~ .", data)).step_normalize(kf.all_numeric_predictors())
    with warnings.catch_warnings(action="ignore"):
        return kf.workflow(recipe.step_dummy("colour"), spec).fit(data)


def answers(fitted):
    kf.set_seed(2)
    new, recipe = table(20), fitted.extract_recipe()
    tidied = [recipe.tidy(number + 1) for number in range(len(recipe.steps))]
    return [fitted.augment(new), fitted.explain(new), recipe.bake(None), *tidied]


@pytest.mark.slow
@each_engine
@pytest.mark.parametrize("steps", RECIPES.values(), ids=list(RECIPES))
def test_every_answer_is_the_same_and_nothing_is_drawn_or_said(steps, spec, tmp_path):
    fitted = fit_of(steps, spec)
    kf.set_seed(3)
    with warnings.catch_warnings(action="error"):
        fitted.save(tmp_path / "model")
        loaded = kf.load(tmp_path / "model")
    following = kf.runif(1)
    kf.set_seed(3)
    assert following == kf.runif(1)
    for ours, theirs in zip(answers(loaded), answers(fitted), strict=True):
        assert ours.schema == theirs.schema
        assert ours.equals(theirs)


@pytest.mark.parametrize("spec", [*KNN_SPECS, kf.logistic_reg()], ids=[*ENGINES, "logistic"])
@pytest.mark.parametrize("steps", ["none", "many"])
def test_the_rows_are_stored_once(spec, steps, tmp_path):
    data = table(3000, 8)
    recipe = kf.recipe("y ~ .", data)
    if steps == "many":
        recipe = recipe.step_upsample("y").step_normalize(kf.all_numeric_predictors())
        recipe = recipe.step_pca(kf.all_numeric_predictors(), num_comp=8)
    if steps == "many" or spec.engine not in ("kknn", "knn3", "glm"):
        recipe = recipe.step_dummy("colour")
    with warnings.catch_warnings(action="ignore"):
        kf.workflow(recipe, spec).fit(data).save(tmp_path / "model")
    data.write_parquet(tmp_path / "rows")
    assert (tmp_path / "model").stat().st_size < 1.15 * (tmp_path / "rows").stat().st_size


def test_only_the_rows_that_a_draw_changed_are_stored_baked(tmp_path):
    fit_of(drawing, kf.knn_spec()).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        names = [name for name in archive.namelist() if name.endswith(".parquet")]
        frames = [pl.read_parquet(archive.read(name)) for name in names]
    (baked,) = [frame for frame in frames if "colour_red" in frame.columns]
    assert 0 < baked.height <= gappy()["colour"].null_count()


@each_engine
def test_loading_learns_nothing(spec, tmp_path, monkeypatch):
    fitted = fit_of(drawing, spec)
    fitted.save(tmp_path / "model")
    monkeypatch.setattr(prepared, "_learn", None)
    for kind in format_table.CLASSES.values():
        for name in {"learn", "train"} & set(dir(kind)):
            monkeypatch.setattr(kind, name, None)
    assert answers(kf.load(tmp_path / "model"))[0].equals(answers(fitted)[0])


def test_a_matrix_that_the_rows_do_not_make_is_stored_whole(iris, tmp_path):
    fitted = kf.knn_spec().fit("Species ~ .", iris)
    fitted.model.engine.rows[0, 0] += 1
    fitted.save(tmp_path / "model")
    assert np.array_equal(kf.load(tmp_path / "model").model.engine.rows, fitted.model.engine.rows)


def test_odd_names_and_columns_that_only_ride_along_come_back(tmp_path):
    data = table(30).rename({"x0": "^x.*$", "x1": "*"})
    data = data.hstack([pl.Series("pair", np.ones((30, 2))), pl.Series("tags", [["a"]] * 30)])
    recipe = kf.recipe("y ~ .", data).update_role("pair", "tags", "colour", new_role="id")
    fitted = kf.workflow(recipe.step_normalize(kf.all_predictors()), kf.knn_spec()).fit(data)
    fitted.save(tmp_path / "model")
    assert kf.load(tmp_path / "model").recipe.bake().equals(fitted.recipe.bake())


def test_a_column_of_python_objects_is_refused_by_name(tmp_path):
    data = table(30).drop("colour").hstack([pl.Series("thing", [object()] * 30, pl.Object)])
    recipe = kf.recipe("y ~ .", data).update_role("thing", new_role="id")
    with pytest.raises(kf.KnnframeError, match="'thing' holds Python objects"):
        kf.workflow(recipe, kf.knn_spec()).fit(data).save(tmp_path / "model")
