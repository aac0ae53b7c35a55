"""git's state through real dsh: the routes, the slash command and the command line."""

from support.git_bench import HISTORY, WORK_UNDER_WAY, git_state
from support.rewind_scene import bash, declined, listed


def test_git_goes_back_on_request_and_the_model_is_told_when_it_is_out_of_step(chat):
    chat.sh(f"git init -q; {HISTORY} {WORK_UNDER_WAY}")
    before = git_state(chat.folder), chat.texts()
    chat.ask()
    chat.ask(bash("git stash pop -q; git commit -qm one a"), bash("git commit -qm two --allow-empty"))
    after = git_state(chat.folder), chat.texts()

    preview = chat.preview(2)
    main = next(item for item in preview["git"] if item["ref"] == "refs/heads/main")
    assert (main["takenBack"], main["restorable"], main["putBack"]) == (2, True, False)
    assert main["from"] in after[0]
    assert main["to"] in before[0]
    assert listed(preview["kept"], "reason") == {"a": "only-copy", "untracked": "only-copy"}
    assert chat.preview(2, git="if-safe")["kept"] == []
    with declined("bad-request"):
        chat.rewind(2, what="conversation", git=True)

    fork = chat.rewind(2, git=True, planId=preview["planId"])
    assert (git_state(chat.folder), chat.texts()) == before
    assert fork.notes() == []
    fork.undo()
    assert (git_state(chat.folder), chat.texts()) == after

    done = chat.files("restore", chat.id, 2, "--git", "--yes")
    assert "main: 2 commits taken back" in done.stdout, done.stderr
    assert (git_state(chat.folder), chat.texts()) == before
    assert chat.files("undo", "--yes", chat.call("state")["undo"]["rewindId"]).returncode == 0
    assert (git_state(chat.folder), chat.texts()) == after

    assert "git was put back" in str(chat.dsh.run_command(chat.id, "/rewind 2 files git"))
    assert (git_state(chat.folder), chat.texts()) == before
    assert "git log" in chat.notes()[-1]
