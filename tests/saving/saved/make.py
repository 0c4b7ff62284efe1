"""Fitted workflows that between them hold every kind of stored value.

`python -m tests.saving.saved.make` writes those that the present format version lacks.
Until that version is released, delete its folder to write them all again. Files of a released
version are never written again: they stand for users' own.
"""

from pathlib import Path

import polars as pl

import knnframe as kf
from knnframe.saving.model_file import FORMAT_VERSION


def new_rows():
    return kf.datasets.penguins().drop_nulls()[3::40]


def examples():
    kf.set_seed(1)
    complete = kf.datasets.penguins().drop_nulls()[::8]
    gappy = complete.with_columns(
        pl.when(pl.int_range(pl.len()) % 9 != gap).then(name)
        for gap, name in enumerate(["bill_len", "bill_dep", "flipper_len", "body_mass", "island"])
    )
    steps = (
        kf.recipe("sex ~ .", gappy)
        .update_role("year", new_role="id")
        .step_impute_mean("bill_len")
        .step_impute_median("bill_dep")
        .step_impute_linear("flipper_len", impute_with=["bill_len", "bill_dep"])
        .step_impute_knn("body_mass")
        .step_impute_mode("species")
        .step_novel("island")
        .step_unknown("island")
        .step_other("island", threshold=0.2)
        .step_naomit(kf.all_predictors())
        .step_upsample("sex")
        .step_downsample("sex")
        .step_dummy(kf.all_nominal_predictors())
        .step_log("body_mass")
        .step_yeo_johnson("bill_dep")
        .step_interact("~ bill_len:bill_dep")
        .step_zv(kf.all_predictors())
        .step_nzv(kf.all_predictors())
        .step_corr(kf.all_predictors())
        .step_range(kf.starts_with("bill"))
        .step_center(kf.all_predictors())
        .step_scale(kf.all_predictors())
        .step_normalize(pl.selectors.starts_with("bill"))
        .step_pca(kf.all_predictors(), num_comp=4)
        .step_rm("PC4")
    )
    # Tied votes fill these gaps at random, so the file holds some of its rows baked.
    unnamed_species = complete.with_columns(pl.when(pl.int_range(pl.len()) % 2 > 0).then("species"))
    draws = kf.recipe("sex ~ species + year", unnamed_species).step_impute_knn(
        "species", neighbors=4, id="species"
    )
    mixed = "sex ~ bill_len + bill_dep + island"
    return {
        "numpy": kf.workflow(steps, kf.knn_spec(4, "cos", 1.5, vote_ties="nearest")).fit(gappy),
        "kknn": kf.workflow(mixed, kf.nearest_neighbor()).fit(complete),
        "knn3": kf.fit(kf.knn_spec(4, engine="knn3"), mixed, complete),
        "logistic": kf.fit(kf.logistic_reg(), "sex ~ bill_len + island", complete),
        "linear": kf.fit(kf.linear_reg(), "bill_len ~ bill_dep + island", complete),
        "drawn": kf.workflow(draws, kf.nearest_neighbor()).fit(unnamed_species),
        "null": kf.fit(kf.null_model(), mixed, complete),
    }


if __name__ == "__main__":
    folder = Path(__file__).parent / f"version{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    for name, fitted in examples().items():
        if not (path := folder / f"{name}.knn").exists():
            fitted.save(path)
            kf.set_seed(1)
            predictions = fitted.augment(new_rows()).select(pl.selectors.starts_with(".pred"))
            predictions.write_parquet(path.with_suffix(".parquet"))
            fitted.recipe.bake().write_parquet(path.with_suffix(".baked.parquet"))
