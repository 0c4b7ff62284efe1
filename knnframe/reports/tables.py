"""Tables and numbers that the report and the command line both show."""

import polars as pl

from knnframe.workflows.last_fit import LastFit


def beside_null(final: LastFit) -> pl.DataFrame:
    """A last fit's metrics, with the null model's in a column of their own."""
    null = final.null_metrics().get_column(".estimate").alias("null_model")
    return final.collect_metrics().select(".metric", ".estimator", ".estimate", null)


def cell_text(value: object, missing: str) -> str:
    """A value rounded for reading: four decimals, or fewer as it grows."""
    if value is None:
        return missing
    if not isinstance(value, float):
        return str(value)
    if value and not 1e-3 <= abs(value) < 1e12:
        return f"{value:.3g}"
    return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.4f}"
