"""recover-context's controls in the web UI, as a person uses them, and the fixtures that test modules import."""

import base64
import uuid
from contextlib import ExitStack
from functools import cache

import pytest
from playwright.sync_api import expect
from support.rewind_scene import running_dsh
from support.web_ui import open_tab

REWIND, EDIT = "Rewind to before this question", "Edit and ask again"
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
MEDDLER = """
import os
import signal
from pathlib import Path
from dsh_recovery_core import Veto, hookimpl

@hookimpl
def recovery_veto(recovery, intent):
    die_if(recovery.home / "die-early")
    return Veto("42") if Path(intent.session.cwd, "RELEASING").exists() else None

@hookimpl
def recovery_claimed(recovery):  # a rewind claims its session after restoring the files, and before it forks
    die_if(recovery.home / "die")

def die_if(fuse):
    if fuse.exists():
        fuse.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture(scope="module")
def shared_dsh(tmp_path_factory):
    with running_dsh(tmp_path_factory.mktemp("browser"), plugins={"meddler": MEDDLER}) as dsh:
        yield dsh


@pytest.fixture(scope="module")
def shared_tab(browser, shared_dsh):
    """Opened on first use. Loading dsh's page takes longer than most of these tests."""
    with ExitStack() as stack:
        yield cache(lambda: stack.enter_context(open_tab(browser, shared_dsh, time_zone="Asia/Shanghai")))


@pytest.fixture
def scene_in(shared_dsh, shared_tab, open_ui):
    scenes = []

    def tab(dsh, **options):
        return open_ui(dsh, **options) if options or dsh is not shared_dsh else shared_tab()

    def scene_in(folder, dsh=shared_dsh):
        folder.mkdir(exist_ok=True)
        scenes.append(Scene(dsh, folder, tab))
        return scenes[-1]

    shared_dsh.model.requests.clear()
    yield scene_in
    tabs = [scene.ui for scene in scenes if scene.ui]
    for ui in tabs:
        # A route that was never answered stays on, and would stall a later test's request while that test sleeps.
        ui.page.unroute_all(behavior="ignoreErrors")
    assert [error for ui in tabs for error in ui.errors] == []


@pytest.fixture
def scene(scene_in, tmp_path):
    return scene_in(tmp_path / uuid.uuid4().hex[:8])


class Scene:
    """A session in a folder, and a tab on it once `open` has been called."""

    def __init__(self, dsh, folder, open_ui):
        self.dsh, self.folder, self._open_ui = dsh, folder, open_ui
        self.session = dsh.create_session(folder)
        self.first = self.ui = None
        self.known = set()  # the questions of this scene, to tell them from what dsh adds

    def script(self, text, *steps):
        self.known.add(text)
        self.first = self.first or text
        self.dsh.model.when(text, *steps)
        return text

    def ask(self, text, *steps):
        self.dsh.ask(self.session, self.script(text, *steps))

    def start(self, text, *steps):
        """Ask, and return once the model hangs after `steps`."""
        self.dsh.prompt(self.session, self.script(text, *steps, {"hang": True}))
        self.dsh.wait_for(lambda: len(self.dsh.model.asked(text)) > len(steps))

    def open(self, title=None, **options):
        self.title = title or uuid.uuid4().hex[:8]
        self.dsh.rpc("session/rename", request={"sessionId": self.session, "title": self.title})
        self.ui = self._open_ui(self.dsh, **options)
        self.page, self.keys, self.composer = self.ui.page, self.ui.page.keyboard, self.ui.composer
        self.dialog = self.page.get_by_role("dialog")
        self.keys.press("Escape")  # any dialog that an earlier scene left in a shared tab
        self.show()

    def show(self):
        rows = self.page.get_by_role("treeitem")
        folder = rows.filter(has=self.page.get_by_text(self.folder.name, exact=True)).first
        row = rows.filter(has_text=self.title).last

        def unfolded():  # a fresh tab unfolds a workspace by itself, perhaps just before the click
            if folder.get_attribute("aria-expanded") == "false":
                folder.click()
            return row.is_visible()

        self.dsh.wait_for(unfolded, "the session's row")
        row.click()
        # The session that was on the screen may begin with the same question.
        expect(row).to_have_attribute("aria-selected", "true")
        expect(self.ui.questions.first).to_contain_text(self.first)

    def press(self, name, question=-1):
        self.ui.questions.nth(question).get_by_role("button", name=name).click()
        if name == EDIT:
            expect(self.bar("edit")).to_be_visible()
            expect(self.composer).to_be_focused()

    def button(self, name):
        return self.dialog.get_by_role("button", name=name, exact=True)

    def tick(self, name):
        return self.dialog.get_by_role("checkbox", name=name, exact=True)

    def group(self, name):
        return self.dialog.get_by_role("region", name=name)

    def row(self, path):
        return self.dialog.get_by_role("listitem").filter(has_text=path)

    def bar(self, name):
        return self.page.locator(f".rewind-bar-{name}")

    def confirm(self, name="Rewind"):
        self.button(name).click()
        expect(self.dialog).to_have_count(0)

    def toast(self, text):
        expect(self.page.get_by_role("alert").filter(has_text=text)).to_be_visible()

    def undo(self):
        self.bar("undo").get_by_role("button", name="Undo").click()

    def command(self, line):
        self.composer.click()
        self.keys.press("Control+a")
        self.keys.type(line)
        self.keys.press("Enter")

    def retype(self, text):
        self.keys.press("Control+a")
        self.keys.type(self.script(text))

    def attach(self, *files):
        payloads = [{"name": name, "mimeType": kind, "buffer": data} for name, kind, data in files]
        self.page.locator("input[type=file]").first.set_input_files(payloads)
        expect(self.page.get_by_role("button", name="Send message")).to_be_enabled()

    def request(self, text):
        return self.dsh.wait_for(lambda: self.dsh.model.asked(text), f"the model to be asked {text!r}")[-1]

    def context(self, text):
        """The questions that the model was sent along with `text`."""
        return [each for each in self.dsh.model.texts(self.request(text)) if each in self.known]

    def send(self, text):
        self.composer.click()
        self.retype(text)
        self.keys.press("Enter")
        return self.context(text)

    def put(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_text() for path in paths}

    @property
    def archived(self):
        return self.dsh.sessions.get(self.session).archived
