"""Keeping a fitted workflow in a file: a zip of JSON, NumPy arrays and Parquet, with no pickle."""

import json
from pathlib import Path

import polars as pl

from knnframe.core.errors import KnnframeError
from knnframe.core.files import PathLike, as_path, written_atomically
from knnframe.core.hints import explains_calls
from knnframe.models.scikit import SklearnSpec
from knnframe.saving.archive import Reader, Writer
from knnframe.workflows.fitted import FittedWorkflow, as_fitted

FORMAT_VERSION = 1

_MANIFEST = "knnframe.json"


@explains_calls
def save(fitted: FittedWorkflow, path: PathLike) -> None:
    """Store a fitted workflow, so that `load` gives bit-identical predictions.

    The file holds the training rows, as KNN needs them. It replaces an older file only once it is
    complete. A model from `sklearn_spec` is refused, since it cannot be stored without pickle.

    >>> import pathlib, tempfile
    >>> fitted = kf.fit(kf.knn_spec(), "Species ~ .", kf.datasets.iris())
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "iris.knn")
    ...     kf.save(fitted, path)
    ...     kf.load(path).outcome
    'Species'
    """
    from zipfile import ZipFile

    fitted = as_fitted(fitted)
    if isinstance(fitted.spec, SklearnSpec):
        raise KnnframeError(
            f"The scikit-learn model {type(fitted.model.estimator).__name__} cannot be saved "  # type: ignore[attr-defined]
            "without pickle. If you will trust the file, pickle the fitted workflow yourself."
        )
    with written_atomically(as_path(path)) as file, ZipFile(file, "w") as archive:
        manifest = {"version": FORMAT_VERSION, "fitted": Writer(archive.writestr).tree(fitted)}
        archive.writestr(_MANIFEST, json.dumps(manifest, allow_nan=False))


@explains_calls
def load(path: PathLike) -> FittedWorkflow:
    """Open a file that `save` wrote, with this or any earlier release. No stored code is run."""
    from zipfile import BadZipFile, ZipFile

    file = as_path(path)
    # What a cut, altered or foreign file can raise from zipfile, json, NumPy, Polars or a class.
    damage = (
        BadZipFile,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RuntimeError,
        OSError,
        pl.exceptions.PolarsError,
    )
    try:
        with ZipFile(file) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["version"] == FORMAT_VERSION:
                return _checked(Reader(archive.read).value(manifest["fitted"]))
            if not manifest["version"] > FORMAT_VERSION:
                raise BadZipFile
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise KnnframeError(f"Could not open {str(file)!r}: {error.strerror}.") from None
    except damage:
        raise _unreadable(file) from None
    raise KnnframeError(
        f"{str(file)!r} was saved by a newer knnframe (format {manifest['version']}; this one "
        f"reads up to {FORMAT_VERSION}). Upgrade knnframe to open it."
    )


def _checked(value: object) -> FittedWorkflow:
    """The value, once it has shown that it is a whole model."""
    fitted = as_fitted(value)
    fitted.predict(fitted.training.clear())
    return fitted


def _unreadable(file: Path) -> KnnframeError:
    return KnnframeError(
        f"{str(file)!r} is not a whole knnframe model: it was cut short, damaged, or written by "
        "something other than kf.save(). Copy or save it again. (For data, use kf.read_data().)"
    )
