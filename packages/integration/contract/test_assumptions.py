"""What we assume of dsh. A test that fails on a new release names the code that must be adapted."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.core_helpers import write

from dsh_recovery_core.testing import Dsh, DshError, ScriptedModel, script

WORKTREES = "@deepseek-ai/dsh-experimental-tool-worktree"


@pytest.fixture(scope="module")
def dsh(tmp_path_factory):
    with (
        ScriptedModel() as model,
        Dsh(tmp_path_factory.mktemp("home"), model) as dsh,
        pytest.MonkeyPatch.context() as env,
    ):
        env.setenv("DSH_TELEMETRY_DISABLED", "1")
        manifest = dsh.install().home / "profiles/web/package.json"
        manifest.write_text(
            manifest.read_text().replace('"dsh-recovery-bundle', f'"{WORKTREES}", "dsh-recovery-bundle')
        )
        yield dsh.start()


def test_dsh_has_every_part_that_the_shim_and_the_uis_list(dsh, workspace, open_ui):
    """See `contract.mjs` and each plugin's `needs.json`."""
    dsh.ask(session := dsh.create_session(workspace), "Hello.")
    ui = open_ui(dsh)
    ui.open_session(session)
    expect(ui.questions.first.get_by_role("button", name="Edit")).to_be_attached()
    for _ in range(4):  # the page reports what is missing by its third poll
        ui.page.wait_for_event("response", lambda response: "dsh-recovery/status" in response.url)
    assert (dsh.bridge()["turnedOff"], dsh.bridge()["faults"], ui.errors) == ({}, {}, [])
    expect(ui.page.get_by_text("could not load in this page")).to_have_count(0)


def test_a_fork_ends_where_it_is_cut_and_archiving_can_be_undone(dsh, workspace):
    """See `branching.mjs` and `archiving.mjs`."""
    session = dsh.create_session(workspace)
    dsh.ask(session, "The kept question. " + script(write("kept")))
    dsh.ask(session, "The undone question. " + script(write("undone")))
    done = dsh.call("recover-context/rewind", sessionId=session, turn=2)
    dsh.ask(done["sessionId"], "The next question.")
    sent = json.dumps(dsh.model.asked("The next question.")[-1]["messages"])
    assert ("The kept question" in sent, "The undone question" in sent) == (True, False)
    assert [path.name for path in workspace.iterdir()] == ["kept"]
    dsh.call("recover-context/undo", rewindId=done["rewindId"])
    assert not dsh.sessions.get(session).archived
    assert (workspace / "undone").exists()


def test_a_rewind_never_costs_a_worktree(dsh, workspace):
    """Archiving deletes one from dsh 0.2.2 on, so there `rewind-checks.mjs` must refuse until it is locked."""
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run([*git, "init", "-q"], cwd=workspace, check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], cwd=workspace, check=True)
    session = dsh.create_session(workspace)
    dsh.ask(session, "Hello.")
    [tool] = {"create_worktree", "enter_worktree"} & {each["name"] for each in dsh.model.requests[-1]["tools"]}
    dsh.ask(session, script({"tool": tool, "input": {"name": "trial"}}))
    worktree = Path(dsh.events(session, "working-directory/change", "workspace-root/change")[-1]["cwd"])
    assert worktree.is_relative_to(workspace / ".agents/worktrees")
    fresh = dsh.call("checkpoint-resume/resume", sessionId=session, force=True)["newSessionId"]
    assert dsh.events(fresh, "working-directory/change", "workspace-root/change")[-1]["cwd"] == str(worktree)
    dsh.rpc("workspace/archiveSession", request={"sessionId": fresh})
    try:
        dsh.call("recover-context/rewind", sessionId=session, turn=2, what="conversation")
    except DshError as refusal:
        assert "delete its worktree" in str(refusal)  # noqa: PT017
        subprocess.run(["git", "worktree", "lock", "."], cwd=worktree, check=True)
        dsh.call("recover-context/rewind", sessionId=session, turn=2, what="conversation")
    dsh.ask(dsh.create_session(workspace), "This turn gives dsh time to clean up.")
    assert (worktree / ".git").exists()


def test_new_session_does_not_slip_a_waiting_hand_over_into_other_work(dsh, workspace, open_ui):
    """From 0.2.2 on, dsh reuses any blank session. Then checkpoint-resume's card must warn the user."""
    dsh.ask(source := dsh.create_session(workspace), "The handed-over task. " + script(write("a")))
    assert dsh.call("checkpoint-resume/resume", sessionId=source, force=True)["newSessionId"]
    ui = open_ui(dsh)
    ui.open_session(source)
    expect(ui.questions).to_have_count(1)
    ui.page.get_by_role("button", name=re.compile("^New session$", re.IGNORECASE)).last.click()
    expect(ui.page.get_by_role("button", name="Choose workspace")).to_be_visible()
    ui.page.wait_for_timeout(3000)  # for the card to be drawn, if there is one
    was_warned = "The handed-over task" in "".join(ui.page.locator(".checkpoint-resume-card").all_inner_texts())
    ui.send("Unrelated work.")
    [request, *_] = dsh.wait_for(lambda: dsh.model.asked("Unrelated work."))
    assert was_warned or "The handed-over task" not in json.dumps(request["messages"])
