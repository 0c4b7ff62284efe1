"""The optional packages, and what to say when one is missing."""

from importlib.util import find_spec
from typing import Literal, TypeAlias

from knnframe.core.errors import KnnframeError

Extra: TypeAlias = Literal["excel", "export", "rdata", "sklearn"]

# Each one's name, its module, and what to give to pip.
_PACKAGES: dict[Extra, tuple[str, str, str]] = {
    "excel": ("fastexcel", "fastexcel", "fastexcel"),
    "export": ("vl-convert-python", "vl_convert", "vl-convert-python"),
    "rdata": ("rdata", "rdata", "rdata"),
    "sklearn": ("scikit-learn", "sklearn", '"scikit-learn>=1.8"'),
}


def has_extra(extra: Extra) -> bool:
    """Whether its package is installed. It is not imported, which may be slow."""
    _, module, _ = _PACKAGES[extra]
    return find_spec(module) is not None


def require_extra(extra: Extra, subject: str, otherwise: str = "") -> None:
    """Refuse to go on without it. `otherwise` is a way round, such as "save the sheet as CSV"."""
    if not has_extra(extra):
        way_round = f"Either {otherwise}, or run" if otherwise else "Run"
        name, _, for_pip = _PACKAGES[extra]
        raise KnnframeError(
            f"{subject} needs the {name} package. {way_round}: pip install {for_pip}"
        )
