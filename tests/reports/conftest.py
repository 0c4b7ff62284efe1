"""Reading a report without a browser."""

import html
import json
import re
import sys

import pytest

import knnframe as kf
from knnframe.core.errors import collected_warnings
from knnframe.reports.answers import answers
from knnframe.reports.cautions import cautions
from knnframe.reports.study import Study


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Write a report, without the slow bundle, and give its text and its charts' titles."""
    monkeypatch.setitem(sys.modules, "vl_convert", None)

    def written(results, **options):
        page = results.report(tmp_path / "report.html", **options).read_text(encoding="utf-8")
        specs = re.findall(r'<script type="application/json">(.*?)</script>', page)
        body = re.sub(r"<(script|style).*?</\1>|<wbr>", "", page, flags=re.DOTALL)
        text = " ".join(html.unescape(re.sub(r"<.*?>", " ", body)).split())
        return text, [json.loads(spec)["title"]["text"].split(":")[0] for spec in specs]

    return written


@pytest.fixture(scope="session")
def said():
    """A report's answers and cautions as one text, without the cost of its tables and charts."""

    def first_screen(results, metric=None, last_fit=None, baseline=None):
        with collected_warnings():
            study = Study.of(results, metric, last_fit)
            pairs = map(" ".join, answers(study, baseline).items())
            return " ".join([*pairs, *cautions(study, str, baseline)])

    return first_screen


@pytest.fixture(scope="module")
def folds(penguins):
    return kf.vfold_cv(penguins, v=3, seed=1)
