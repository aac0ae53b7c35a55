import os
import shutil
from contextlib import ExitStack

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


@pytest.fixture
def open_ui(browser):
    """Opens a tab on a started dsh. To keep the tab across a restart, use `dsh.start(port=dsh.port)`."""
    with ExitStack() as tabs:
        yield lambda dsh, **options: tabs.enter_context(open_tab(browser, dsh, **options))
