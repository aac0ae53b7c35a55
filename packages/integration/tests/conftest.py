import os
import shutil
from contextlib import ExitStack, suppress

import pytest
from support.web_ui import open_tab

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "msedge")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("DSH_RECOVERY_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        notice = "No Chromium on PATH, and DSH_RECOVERY_BROWSER is not set: the browser tests cannot run."
        (pytest.fail if os.environ.get("DSH_RECOVERY_REQUIRE_BROWSER") else pytest.skip)(notice)
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield chromium
        chromium.close()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a tab run in their file's order on one worker, so each starts from the same tab in every run."""
    for item in items:
        if "shared_tab" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A timeout does not say what went wrong, so a failure's report has what each tab showed."""
    report = yield
    if report.failed and call.when == "call" and "browser" in item.funcargs:
        for page in (page for context in item.funcargs["browser"].contexts for page in context.pages):
            with suppress(Exception):
                report.sections.append(("What the tab showed", page.locator("body").aria_snapshot(timeout=5000)))
    return report


@pytest.fixture
def open_ui(browser):
    """Opens a tab on a started dsh. To keep the tab across a restart, use `dsh.start(port=dsh.port)`."""
    with ExitStack() as tabs:
        yield lambda dsh, **options: tabs.enter_context(open_tab(browser, dsh, **options))
