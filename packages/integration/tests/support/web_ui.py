"""dsh's web UI, as a person uses it."""

import os
import re
from contextlib import contextmanager
from pathlib import Path


class WebUi:
    def __init__(self, page, dsh):
        self.page = page
        self.dsh = dsh
        self.errors = []  # uncaught exceptions, and our loader's complaints
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda message: "dsh-recovery:" in message.text and self.errors.append(message.text))
        self.composer = page.locator("[data-composer-input][contenteditable=true]")
        self.questions = page.locator("[data-chat-flow-kind=user]")

    def open_session(self, session_id):
        """Click its row in the sidebar, which needs a title that no other session has."""
        title = self.dsh.sessions.title(self.dsh.sessions.get(session_id))
        self.page.get_by_role("treeitem").filter(has_text=title).last.click()

    def send(self, text):
        self.composer.click()
        self.page.keyboard.insert_text(text)
        self.page.keyboard.press("Enter")

    def picture(self, name):
        """Save a screenshot for the docs, when `nox -s screenshots` asks for them."""
        if folder := os.environ.get("DSH_RECOVERY_SCREENSHOTS"):
            self.page.wait_for_timeout(500)  # transitions
            self.page.screenshot(path=Path(folder, f"{name}.png"))


def wait_until_listed(dsh, session_id, title):
    """After a kill, the sidebar comes from a cache that dsh writes every 5 s. It hides a session still blank there."""
    cache = dsh.home / "storages" / "session_projcache" / "sessions" / f"{session_id}.json"

    def listed():
        text = cache.read_text(encoding="utf-8") if cache.exists() else ""
        return title in text and re.search(r'"blank": ?false', text)

    dsh.wait_for(listed, "dsh to save its sidebar")


@contextmanager
def open_tab(browser, dsh, *, locale="en-US", dark=False, time_zone=None):
    dsh.rpc("settings/update", ns="ui-settings-general", patch={"welcomeNoticeVersion": "2026-09-28.1"})
    scheme = "dark" if dark else "light"
    size = {"width": 1280, "height": 800}
    with browser.new_context(locale=locale, color_scheme=scheme, viewport=size, timezone_id=time_zone) as context:
        context.set_default_timeout(120_000)  # dsh's page is slow to load on a busy machine
        ui = WebUi(context.new_page(), dsh)
        ui.page.goto(dsh.login_url)
        ui.page.get_by_role("tree").first.wait_for(state="attached")
        yield ui
