"""Writing a file so that it is either whole or untouched."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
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
    """A file to write, which takes the place of `path` only once it is complete.

    An older file keeps its mode. If `path` is a symbolic link, its target is written.
    """
    target = Path(os.path.realpath(path))
    draft = target.parent / f".knnframe-{os.urandom(6).hex()}.part"
    try:
        old_mode = _mode_of(target)
        # Private from the start: a reader who opened the draft would outlast a later chmod.
        first_mode = 0o666 if old_mode is None else 0o600
        with open(draft, "xb", opener=partial(os.open, mode=first_mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old_mode is not None:
            draft.chmod(old_mode)
        draft.replace(target)
    except OSError as error:
        raise KnnframeError(
            f"Could not write {str(path)!r}: {error.strerror or error}. "
            "Choose a file name in a folder that exists and that you may write to."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _mode_of(path: Path) -> int | None:
    """The permissions of the file that is about to be replaced, if there is one."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):
        raise OSError("Is a directory" if stat.S_ISDIR(mode) else "Is not an ordinary file")
    return stat.S_IMODE(mode)
