"""The report and the explorer in a real browser, offline."""

import shutil

import polars as pl
import pytest

import knnframe as kf

HOSTILE = "</script><b>"
FORMULA = f"`sex{HOSTILE}` ~ `len.{HOSTILE}` + bill_dep"
MARKS = "svg .role-mark > *"
SVG = {"renderer": "svg"}
COMPLAINTS = ("error", "warning")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    pytest.importorskip("vl_convert")
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file. A console error or warning, or a request for anything else, is a failure."""
    context, problems = browser.new_context(offline=True), []

    def opened(path, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda line: line.type in COMPLAINTS and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda sent: sent.url != path.as_uri() and problems.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert not problems


@pytest.fixture(scope="module")
def split(penguins):
    data = penguins.with_columns(pl.col("sex").replace("male", HOSTILE))
    data = data.rename({"sex": f"sex{HOSTILE}", "bill_len": f"len.{HOSTILE}"})
    return kf.initial_split(data, seed=1)


@pytest.fixture(scope="module")
def reports(browser, split, tmp_path_factory):
    folder, folds = tmp_path_factory.mktemp("reports"), kf.vfold_cv(split.training(), 3, seed=1)
    knn = kf.workflow(FORMULA, kf.knn_spec(kf.tune()))
    final = knn.finalize_workflow({"neighbors": 5}).last_fit(split)
    rivals = kf.workflow_set({HOSTILE: FORMULA}, [knn.spec, kf.logistic_reg()])
    mass = kf.workflow(f"body_mass ~ `len.{HOSTILE}`", kf.knn_spec()).last_fit(split)
    return {
        "tuning": knn.tune_grid(folds).report(folder / "tuning.html", last_fit=final),
        "set": rivals.workflow_map(folds, save_pred=True, seed=1).report(folder / "set.html"),
        "regression": mass.report(folder / "regression.html"),
    }


@pytest.mark.parametrize(
    ("name", "charts", "width"),
    [("tuning", 7, 1280), ("tuning", 7, 375), ("set", 6, 375), ("regression", 2, 1280)],
)
def test_every_chart_of_a_report_has_marks_and_labels_stay_text(
    visit, reports, name, charts, width
):
    page = visit(reports[name], width)
    assert page.locator(".chart").count() == charts
    for chart in page.locator(".chart").all():
        chart.locator(MARKS).first.wait_for(state="attached")
    assert HOSTILE in page.locator("section").first.inner_text()
    assert HOSTILE in "".join(page.locator("svg").all_text_contents())
    assert page.locator("b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert reports[name].stat().st_size < 1_500_000  # one copy of Vega


def test_charts_without_standard_errors_draw_quietly(visit, split, tmp_path):
    knn = kf.workflow(FORMULA, kf.knn_spec())
    tuned = kf.workflow(FORMULA, kf.knn_spec(kf.tune())).tune_grid(split, {"neighbors": [1, 9]})
    shuffled = knn.fit(split.training()).importance(split.testing(), times=1, seed=1)
    chart = tuned.autoplot() & knn.fit_resamples(split).autoplot() & shuffled.autoplot()
    chart.save(tmp_path / "charts.html", inline=True, embed_options=SVG)
    page = visit(tmp_path / "charts.html")
    page.locator(MARKS).first.wait_for(state="attached")
    assert page.locator(".mark-rule.role-mark").count() == 3 + 1  # each best K, and zero


def slide(page, value, k):
    page.locator("input[type=range]").fill(str(value))
    page.get_by_text(f"Error at K = {k}", exact=True).wait_for()


def test_the_slider_moves_the_regions_the_marker_and_the_counts(visit, split, tmp_path):
    workflow = kf.workflow(FORMULA, kf.knn_spec(kf.tune()))
    chart = workflow.explore_k(split, [1, 2, 15, 40])
    chart.save(tmp_path / "explorer.html", inline=True, embed_options=SVG)
    page, seen = visit(tmp_path / "explorer.html"), []
    for value, k in [(1, 1), (15, 15), (39, 15), (40, 40)]:
        slide(page, value, k)
        final = workflow.finalize_workflow({"neighbors": k}).last_fit(split)
        counts = kf.conf_mat(final.collect_predictions(), f"sex{HOSTILE}").to_numpy()
        texts = page.locator(".mark-text.role-mark text").all_text_contents()
        assert [int(text) for text in texts if text.isdigit()] == counts.ravel().tolist()
        regions = page.locator(".mark-line.role-mark path").first.get_attribute("d")
        marker = page.locator(".mark-rule.role-mark line").get_attribute("transform")
        seen.append((regions, marker, str(counts)))
    assert [len(set(moving)) for moving in zip(*seen, strict=True)] == [3, 3, 3]
    assert page.locator(".mark-symbol.role-mark path").count() == 333 + 2
    assert HOSTILE in page.locator("svg.marks").text_content()
    assert page.locator("b").count() == 0


@pytest.mark.parametrize("formula", ["body_mass ~ flipper_len", "species ~ bill_dep"])
def test_the_slider_moves_a_curve_or_bands_over_one_predictor(visit, split, tmp_path, formula):
    chart = kf.workflow(formula, kf.knn_spec()).explore_k(split, [1, 60])
    chart.save(tmp_path / "explorer.html", inline=True, embed_options=SVG)
    page, drawings = visit(tmp_path / "explorer.html"), set()
    for k in (1, 60):
        slide(page, k, k)
        drawings.add(page.locator(".role-mark").first.inner_html())
    assert len(drawings - {""}) == 2
