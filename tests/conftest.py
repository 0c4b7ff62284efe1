"""A real browser, offline, for the tests of charts and reports."""

import shutil

import pytest

COMPLAINTS = ("error", "warning")
# Said of any chart at all, when Altair 5 meets a newer vl-convert.
VERSION_NOTICE = "The compiled spec uses Vega v5"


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
    """Opens a file. A console error or warning, or a request for anything else, is a failure.

    Options such as `has_touch`, `is_mobile` and `color_scheme` go to the browser's context.
    """
    contexts, problems = [], []

    def opened(path, width=1280, height=800, **options):
        viewport = {"width": width, "height": height}
        contexts.append(browser.new_context(offline=True, viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda line: line.type in COMPLAINTS and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda sent: sent.url != path.as_uri() and problems.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not [text for text in problems if not text.startswith(VERSION_NOTICE)]
