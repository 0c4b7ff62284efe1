"""Reading a report without a browser."""

import html
import json
import re
import sys

import pytest

import knnframe as kf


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


@pytest.fixture(scope="module")
def folds(penguins):
    return kf.vfold_cv(penguins, v=3, seed=1)
