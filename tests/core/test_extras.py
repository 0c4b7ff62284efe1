import sys

import pytest

import knnframe as kf
from knnframe.core.extras import has_extra, require_extra


@pytest.mark.parametrize(
    ("extra", "module", "package"),
    [
        ("excel", "fastexcel", "fastexcel"),
        ("export", "vl_convert", "vl-convert-python"),
        ("rdata", "rdata", "rdata"),
        ("sklearn", "sklearn", "scikit-learn"),
    ],
)
def test_a_missing_package_is_named_with_the_command_that_installs_it(
    extra, module, package, monkeypatch
):
    monkeypatch.setitem(sys.modules, module, None)
    assert not has_extra(extra)
    message = f'^This needs the {package} package. Run: pip install "?{package}'
    with pytest.raises(kf.KnnframeError, match=message):
        require_extra(extra, "This")


def test_a_way_round_comes_first_so_that_the_command_can_be_copied(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(kf.KnnframeError, match=r"Either use CSV, or run: pip install fastexcel$"):
        require_extra("excel", "This", "use CSV")
