"""git's group in the preview of a rewind. Judged by what git says afterwards."""

import subprocess

from playwright.sync_api import expect
from support.git_bench import HISTORY, git_state
from support.rewind_scene import OTHER_PLUGINS, bash
from support.rewind_ui import Scene


def test_an_edit_stops_at_the_git_group_which_goes_back_when_ticked(dsh, workspace, open_ui):
    subprocess.run(f"git init -q; {HISTORY}", shell=True, cwd=workspace, check=True)
    before = git_state(workspace)
    dsh.env["DSH_RECOVERY_DISABLE"] = OTHER_PLUGINS
    scene = Scene(dsh.install().start(), workspace, open_ui)
    scene.ask("Commit my stash", bash("git stash pop -q; git commit -qam mine; git switch -qc '<b>x</b>'; git tag v1"))
    after = git_state(workspace)
    scene.open()

    scene.press("Edit and ask again")
    scene.retype("Leave my stash alone")
    scene.keys.press("Enter")
    group, tick = scene.group("Git"), scene.tick("Put git back")
    for words in ("main: 1 commit taken back", "Return to branch main", "Delete branch <b>x</b>", "Restore stash"):
        expect(group).to_contain_text(words)
    expect(group).to_contain_text("Tags are never put back.")
    expect(tick).to_be_checked()
    assert git_state(workspace) == after

    tick.click()
    expect(scene.row("untracked")).to_contain_text("only copy")
    expect(group).to_contain_text("git symbolic-ref HEAD refs/heads/main")
    tick.click()
    expect(tick).to_be_checked()
    scene.confirm("Rewind and ask")
    assert scene.context("Leave my stash alone") == ["Leave my stash alone"]
    assert git_state(workspace) == before

    scene.undo()
    scene.toast("undone")
    assert git_state(workspace) == after

    scene.command("/rewind 1")
    expect(scene.bar("undo")).to_contain_text("Git’s state was left as it is.")
    scene.undo()
    expect(scene.bar("redo")).to_be_visible()

    scene.press("Rewind to before this question")
    expect(tick).to_be_checked()
    (workspace / ".git" / "index.lock").touch()
    scene.confirm()
    scene.toast("Another git is running")
    scene.page.reload()
    expect(scene.bar("undo")).to_contain_text("Git’s state was left as it is. Another git is running")
    assert (workspace / ".git" / "HEAD").read_text() == "ref: refs/heads/<b>x</b>\n"
    assert scene.ui.errors == []
