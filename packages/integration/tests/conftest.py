import os
import shutil

import pytest
from web_ui import WebUi

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "msedge")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("DSH_RECOVERY_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        notice = "No Chromium on PATH, and DSH_RECOVERY_BROWSER is not set: the browser tests cannot run."
        (pytest.fail if os.environ.get("DSH_RECOVERY_REQUIRE_BROWSER") else pytest.skip)(notice)
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield chromium
        chromium.close()


@pytest.fixture
def open_ui(browser):
    """Opens a tab on a started dsh. To keep the tab across a restart, use `dsh.start(port=dsh.port)`."""
    contexts = []

    def open_ui(dsh, *, locale="en-US", dark=False):
        dsh.rpc("settings/update", ns="ui-settings-general", patch={"welcomeNoticeVersion": "2026-09-28.1"})
        scheme = "dark" if dark else "light"
        context = browser.new_context(locale=locale, color_scheme=scheme, viewport={"width": 1280, "height": 800})
        contexts.append(context)
        ui = WebUi(context.new_page(), dsh)
        ui.page.goto(dsh.login_url)
        ui.page.get_by_role("tree").first.wait_for(state="attached", timeout=60_000)
        return ui

    yield open_ui
    for context in contexts:
        context.close()
