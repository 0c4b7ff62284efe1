"""The optional packages, and what to say when one is missing."""

from importlib.util import find_spec
from typing import Literal, NamedTuple, TypeAlias

from knnframe.core.errors import KnnframeError

Extra: TypeAlias = Literal["excel", "export", "rdata", "sklearn"]


class _Package(NamedTuple):
    name: str
    module: str
    for_pip: str


_PACKAGES: dict[Extra, _Package] = {
    "excel": _Package("fastexcel", "fastexcel", "fastexcel"),
    "export": _Package("vl-convert-python", "vl_convert", "vl-convert-python"),
    "rdata": _Package("rdata", "rdata", "rdata"),
    "sklearn": _Package("scikit-learn", "sklearn", '"scikit-learn>=1.8"'),
}


def has_extra(extra: Extra) -> bool:
    """Whether its package is installed. It is not imported, which may be slow."""
    return find_spec(_PACKAGES[extra].module) is not None


def require_extra(extra: Extra, subject: str, otherwise: str = "") -> None:
    """Refuse to go on without it. `otherwise` is a way round, such as "save the sheet as CSV"."""
    if not has_extra(extra):
        way_round = f"Either {otherwise}, or run" if otherwise else "Run"
        name, _, for_pip = _PACKAGES[extra]
        raise KnnframeError(
            f"{subject} needs the {name} package. {way_round}: pip install {for_pip}"
        )
