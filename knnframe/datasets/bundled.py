"""The data sets that ship with knnframe."""

from importlib.resources import files

import polars as pl


def _read(name: str) -> pl.DataFrame:
    content = (files("knnframe.datasets") / "data" / f"{name}.csv").read_bytes()
    return pl.read_csv(content, null_values="NA", infer_schema_length=None)


def penguins() -> pl.DataFrame:
    """344 penguins of the Palmer Archipelago, with base R's column names; 333 rows are complete.

    Collected by Gorman, Williams and Fraser at the Palmer Station LTER, and packaged by Horst,
    Hill and Gorman. CC0.

    Examples:
        >>> kf.datasets.penguins().drop_nulls().shape
        (333, 8)
    """
    return _read("penguins")


def kelp() -> pl.DataFrame:
    """300 synthetic coastal stations with a kelp forest's `status`; `set` marks train and test.

    Regenerated from the simulation settings of UCSB's course EDS 232.

    Examples:
        >>> kf.datasets.kelp().columns
        ['temp_anomaly', 'nitrate', 'status', 'set']
    """
    return _read("kelp")


def iris() -> pl.DataFrame:
    """150 irises of three species, measured by Anderson (1935) and published by Fisher (1936).

    Examples:
        >>> kf.datasets.iris().shape
        (150, 5)
    """
    return _read("iris")


BUNDLED = {"penguins": penguins, "kelp": kelp, "iris": iris}
