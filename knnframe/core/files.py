"""Writing a file so that it is either whole or untouched."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from knnframe.core.checks import described
from knnframe.core.errors import KnnframeError

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: object) -> Path:
    """A user's `path` argument, with `~` expanded."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise KnnframeError(f"`path` must be a file's name, not {described(path)}.")
    # `Path.expanduser` raises an error on a name such as ~draft.csv, which is no user's home.
    return Path(os.path.expanduser(os.fsdecode(path)))


@contextmanager
def written_atomically(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is complete."""
    draft = path.parent / f".knnframe-{os.urandom(6).hex()}.part"
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise KnnframeError(
            f"Could not write {str(path)!r}: {error.strerror or error}. "
            "Choose a file name in a folder that exists and that you may write to."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()
