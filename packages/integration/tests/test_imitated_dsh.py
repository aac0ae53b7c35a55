"""Each plugin's main job on one real dsh that imitates the releases after it: see `next_dsh.mjs`."""

import json
import re
import subprocess
import sys

import psutil
import pytest
from playwright.sync_api import expect
from support.changed_dsh import imitate_next_releases
from support.core_helpers import external_agent_rows, write

from dsh_recovery_core.cli import trial
from dsh_recovery_core.cli.demo import NO_WAITING
from dsh_recovery_core.testing import Dsh, DshError, ScriptedModel, script

pytestmark = pytest.mark.xdist_group("imitation")

PRO = {"provider": "deepseek-official", "model": "deepseek-v4-pro"}
RENDERER = re.compile(r"(function UserMessageNodeView\(\{ )(.*\) \{)")


@pytest.fixture(scope="module")
def imitation(tmp_path_factory):
    with ScriptedModel() as model, Dsh(tmp_path_factory.mktemp("imitation"), model) as dsh:
        yield imitate_next_releases(dsh, *external_agent_rows()).configure(NO_WAITING).install().start()
        dsh.stop()


@pytest.fixture
def dsh(imitation):
    yield imitation
    assert (imitation.bridge()["turnedOff"], imitation.bridge()["faults"]) == ({}, {})


def chat(dsh, folder, *turns, preset=None):
    session = dsh.create_session(folder, preset=preset)
    for step in turns:
        dsh.ask(session, script(step))
    return session


def call(tool, **arguments):
    return {"tool": tool, "input": arguments}


def rewind(dsh, session, turn):
    return dsh.call("recover-context/rewind", sessionId=session, turn=turn)


def hand_over(dsh, session):
    return dsh.call("checkpoint-resume/resume", sessionId=session, force=True)["newSessionId"]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("plugin", trial.JOBS)
def test_the_main_job(dsh, workspace, plugin):
    trial.JOBS[plugin][1](dsh, workspace)


def test_forks_keep_their_parents_and_so_their_snapshots(dsh, workspace):
    first = chat(dsh, workspace, write("a"), write("b"), write("c"))
    second = rewind(dsh, first, 3)["newSessionId"]
    third = rewind(dsh, second, 2)["newSessionId"]  # only the record can tell that this is not a fork of the first
    branch = dsh.rpc("session/fork", request={"sessionId": third})["sessionId"]
    dsh.ask(branch, script(write("d")))
    listed = {each["sessionId"]: each for each in dsh.rpc("session/list", _request={})["items"]}
    assert not any("parentSessionId" in listed[each] for each in (second, third, branch))
    assert [dsh.sessions.get(each).parent_id for each in (second, third)] == [first, second]
    assert names(workspace) == ["a", "d"]
    rewind(dsh, branch, 1)
    assert names(workspace) == []


def test_a_new_session_keeps_the_model_but_not_a_folder_that_dsh_ignores(dsh, workspace, tmp_path):
    session = chat(dsh, workspace, write("a"), call("working_directory", cd=str(tmp_path)))
    default = dsh.events(session, "request/header")[-1]["header"]["config"]["model"]
    dsh.rpc("session/selectModel", request={"sessionId": session, **PRO})
    dsh.rpc("session/selectModel", request={"sessionId": dsh.create_session(workspace), **PRO, "model": default})
    fresh, fork = hand_over(dsh, session), rewind(dsh, session, 2)["newSessionId"]
    for each in (fresh, fork):
        dsh.ask(each, "Go on.")
        assert dsh.model.requests[-1]["model"] == PRO["model"]
    assert dsh.events(fresh, "working-directory/change") == []


def test_only_the_sessions_own_schedules_move(dsh, workspace):
    def schedule(title):
        return call("schedule_create", title=title, prompt="Check", after_seconds=86_400)

    def titles(session):
        return sorted(each["title"] for each in dsh.rpc("schedule/list", request={"sessionId": session}))

    other = chat(dsh, workspace, schedule("Another's"))
    session = chat(dsh, workspace, schedule("Kept"), schedule("Undone"))
    done = rewind(dsh, session, 2)
    assert [titles(each) for each in (done["newSessionId"], session, other)] == [["Kept"], [], ["Another's"]]
    dsh.call("recover-context/undo", rewindId=done["rewindId"])
    assert [titles(each) for each in (done["newSessionId"], session)] == [[], ["Kept", "Undone"]]

    session = chat(dsh, workspace, schedule("New each time"), call("schedule_edit", action="delete"))
    losses = dsh.call("recover-context/preview", sessionId=session, turn=1)["losses"]
    assert losses == [{"kind": "schedule-stays", "label": "New each time"}, {"kind": "schedule-change", "label": ""}]


def test_a_session_that_made_a_worktree_is_archived_only_once_that_is_locked(dsh, workspace):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=T", "-c", "user.email=t@example.invalid", *arguments], check=True)

    git("init", "-q", folder := workspace / "project")
    git("-C", folder, "commit", "-q", "--allow-empty", "-m", "Start")
    git("-C", folder, "worktree", "add", "-q", worktree := workspace / "made-worktree")
    session = chat(dsh, folder, write("a"), write("b"))
    with pytest.raises(DshError, match=r"delete its worktree.*made-worktree.*git worktree lock"):
        rewind(dsh, session, 1)
    assert (names(folder), dsh.sessions.get(session).archived) == ([".git", "a", "b"], False)
    dsh.call("recover-context/rewind", sessionId=session, turn=2, what="files")
    assert names(folder) == [".git", "a"]
    git("-C", worktree, "worktree", "lock", ".")
    rewind(dsh, session, 1)
    assert (names(folder), dsh.sessions.get(session).archived) == ([".git"], True)


def test_a_program_that_runs_on_is_a_job_which_a_rewind_stops(dsh, workspace):
    def program(code):
        return call("run_code", code=code, description="Keep time")

    def jobs():
        return dsh.call("recover-context/preview", sessionId=session, turn=1)["jobs"]

    session = chat(dsh, workspace, program("await new Promise((wake) => setTimeout(wake, 1))"), preset="ptc")
    assert jobs() == []
    tick = f"setInterval(() => fs.appendFileSync({json.dumps(str(ticks := workspace / 'ticks'))}, '.'), 20)"
    dsh.ask(session, script(program(f"const fs = process.getBuiltinModule('node:fs'); {tick}")))
    dsh.wait_for(ticks.exists)
    assert jobs() == ["Keep time"]
    fork = dsh.call("recover-context/rewind", sessionId=session, turn=1, what="conversation")["newSessionId"]
    ticks.unlink()
    dsh.ask(fork, "This turn gives the timer time to fire.")
    assert names(workspace) == []


@pytest.mark.skipif(sys.platform == "win32", reason="the path of dsh's ACP plugin is known only for POSIX")
def test_a_rewind_stops_an_external_subagent_that_is_known_by_name(dsh, workspace):
    session = chat(dsh, workspace, call("named_external", description="tidy", prompt="Go."))
    pid = int(dsh.wait_for(lambda: (workspace / "agent.pid").exists() and (workspace / "agent.pid").read_text()))
    dsh.call("recover-context/rewind", sessionId=session, turn=1, what="conversation")
    assert not psutil.pid_exists(pid)


def test_a_long_patch_that_fails_half_way_is_handed_over_and_taken_back(dsh, workspace):
    (workspace / "old.txt").write_text("mine")
    lines = [
        "*** Add File: long.txt",
        *["+a line of text"] * 500,
        "*** Delete File: old.txt",
        "*** Delete File: absent",
    ]
    dsh.model.when("Patch it.", call("apply_patch", input="\n".join(["*** Begin Patch", *lines, "*** End Patch"])))
    dsh.ask(session := dsh.create_session(workspace), "Patch it.")
    assert names(workspace) == ["long.txt"]
    dsh.ask(hand_over(dsh, session), "Go on.")
    assert "edited long.txt" in json.dumps(dsh.model.texts())
    rewind(dsh, session, 1)
    assert [(path.name, path.read_text()) for path in workspace.iterdir()] == [("old.txt", "mine")]


def test_the_page(dsh, workspace, open_ui):
    """dsh's renderer of a question needs one more prop. One of our components throws, as it might on any new dsh."""
    changed = set()

    def edit(route):
        response = route.fetch()
        text = RENDERER.sub(r"\1renderSlotChain, \2 renderSlotChain();", original := response.text())
        if route.request.url.endswith("recover-context/bars.js"):
            text += "\nBars = () => { throw new Error('cannot draw') }"
        changed.update([route.request.url] * (text != original))
        route.fulfill(response=response, body=text)

    session = chat(dsh, workspace, write("a"))
    dsh.rpc("session/rename", request={"sessionId": session, "title": "In the page"})
    page = (ui := open_ui(dsh)).page
    page.route(re.compile("ui-chat|recover-context/bars"), edit)
    page.reload()
    page.get_by_role("treeitem").filter(has_text="In the page").last.click()
    expect(ui.questions.first.get_by_role("button", name="Edit")).to_be_attached()
    expect(page.locator(".dsh-recovery-notice")).to_contain_text("recover-context have failed in this page")
    assert len(changed) == 2

    ui.composer.click()
    page.keyboard.type("/rewind 1")
    page.keyboard.press("Enter")
    expect(page.locator(".rewind-unasked")).to_contain_text("In the page")
    assert names(workspace) == []

    draft = {"text": "> a", "references": [], "quotes": [{"offset": 0}]}
    join = "async (draft) => (await import('/api/dsh-recovery/ui/recover-context/drafts.js')).joined(draft, draft)"
    assert page.evaluate(join, draft)["quotes"] == [{"offset": 0}, {"offset": 5}]
