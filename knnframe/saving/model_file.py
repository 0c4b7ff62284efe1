"""Keeping a fitted workflow in a file: a zip of JSON, NumPy arrays and Parquet, with no pickle."""

import hashlib
import json
import zlib
from dataclasses import replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import polars as pl

from knnframe.core.errors import KnnframeError, collected_warnings
from knnframe.core.files import PathLike, as_path, written_atomically
from knnframe.core.hints import explains_calls
from knnframe.models.scikit import SklearnModel
from knnframe.pipeline.recipe_match import without_polars_selectors
from knnframe.saving.archive import Reader, Writer
from knnframe.saving.row_copies import with_copies, without_copies
from knnframe.workflows.caret.train_result import TrainResult
from knnframe.workflows.fitted import FittedWorkflow, as_fitted

FORMAT_VERSION = 2

_MANIFEST = "knnframe.json"
_CHECKSUMS = "checksums.json"  # from version 2 on


@explains_calls
def save(fitted: FittedWorkflow | TrainResult, path: PathLike) -> None:
    """Store a fitted workflow, so that `load` gives bit-identical predictions.

    The file holds the training rows, as KNN needs them. It replaces an older file only once it is
    complete, and keeps that file's permissions.

    Args:
        fitted: A fitted workflow, or `train`'s result, whose final model is stored. One from
            `sklearn_spec` is refused, as it would need pickle.
        path: The file to write. If it is a symbolic link, its target is written.

    Examples:
        >>> import pathlib, tempfile
        >>> fitted = kf.fit(kf.knn_spec(), "Species ~ .", kf.datasets.iris())
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "iris.knn")
        ...     kf.save(fitted, path)
        ...     kf.load(path).outcome
        'Species'
    """
    fitted = fitted.final_model if isinstance(fitted, TrainResult) else as_fitted(fitted)
    _refuse_python_objects(fitted)
    if fitted.unprepared is not None:
        plain = without_polars_selectors(fitted.unprepared, fitted.recipe)
        fitted = replace(fitted, unprepared=plain)
    checksums: dict[str, str] = {}
    with written_atomically(as_path(path)) as file, ZipFile(file, "w") as archive:

        def store(name: str, content: bytes) -> None:
            checksums[name] = _checksum(content)
            is_compressed = name.endswith(".parquet")
            archive.writestr(name, content, ZIP_STORED if is_compressed else ZIP_DEFLATED, 1)

        with collected_warnings():  # baking repeats what the fit has said
            tree = Writer(store).tree(without_copies(fitted))
        manifest = {"version": FORMAT_VERSION, "fitted": tree}
        store(_MANIFEST, json.dumps(manifest, allow_nan=False).encode())
        archive.writestr(_CHECKSUMS, json.dumps(checksums))


@explains_calls
def load(path: PathLike) -> FittedWorkflow:
    """Open a file that `save` wrote, with this or any earlier release.

    No stored code is run, nothing is learned again, and the random stream stays where it is.

    Args:
        path: The file to read.

    Returns:
        The fitted workflow, as it was saved.
    """
    file = as_path(path)
    # What a cut, altered or foreign file can raise from zipfile, json, NumPy, Polars or a class.
    damage = (
        BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        AssertionError,
        RuntimeError,
        OSError,
        pl.exceptions.PolarsError,
    )
    try:
        with ZipFile(file) as archive, collected_warnings():
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["version"] in range(1, FORMAT_VERSION + 1):
                return _workflow_in(archive, manifest["version"])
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


def _refuse_python_objects(fitted: FittedWorkflow) -> None:
    if isinstance(fitted.model, SklearnModel):
        raise KnnframeError(
            f"The scikit-learn model {type(fitted.model.estimator).__name__} cannot be saved "
            "without pickle. If you will trust the file, pickle the fitted workflow yourself."
        )
    if objects := [series.name for series in fitted.training if series.dtype == pl.Object]:
        raise KnnframeError(
            f"Column {objects[0]!r} holds Python objects, which cannot be saved without pickle. "
            "Leave it out of the recipe."
        )


def _workflow_in(archive: ZipFile, version: int) -> FittedWorkflow:
    """The saved workflow, once it has shown that it is whole."""
    is_summed = version > 1 or _CHECKSUMS in archive.namelist()
    checksums = json.loads(archive.read(_CHECKSUMS)) if is_summed else {}

    def fetch(name: str) -> bytes:
        content = archive.read(name)
        if is_summed and checksums[name] != _checksum(content):
            raise BadZipFile
        return content

    stored = Reader(fetch).value(json.loads(fetch(_MANIFEST))["fitted"])
    fitted = with_copies(as_fitted(stored))
    fitted.predict(fitted.training.clear())
    return fitted


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _unreadable(file: Path) -> KnnframeError:
    return KnnframeError(
        f"{str(file)!r} is not a whole knnframe model: it was cut short, damaged, edited, or "
        "written by something other than kf.save(). Copy or save it again. "
        "(For data, use kf.read_data().)"
    )
