"""Part of a file goes back: by `files restore --patch`, and from a change that History lists."""

import random
from itertools import product

import anyio
import pytest
from click.testing import CliRunner
from support.history_tools import output, refusal, story

from dsh_recovery_core import RecoveryError
from dsh_recovery_core.cli import main
from recover_context.dsh.operations import actions
from recover_context.dsh.previewing import previews
from recover_context.dsh.reading import history
from recover_context.dsh.requests import Request
from recover_context.engine import Hunk, Piece
from recover_context.engine.history.diff import Version, patch, with_hunks

__all__ = ["story"]  # a fixture

AGENT = {2: "agent", 15: "agent", 28: "agent"}


def text(changed):
    return "".join(f"{changed.get(n, n)}\n" for n in range(1, 41))


@pytest.fixture
def worked(story):
    story.bench.write("a", text({}))
    story.ask("sed -i -E 's/^(2|15|28)$/agent/' a; echo new > b")
    return story


def pick(*replies):
    result = CliRunner().invoke(main, ["files", "restore", "last", "1", "-p"], input="\n".join([*replies, ""]))
    assert result.exit_code == 0, result.output


def act(story, **fields):
    return anyio.run(actions.go_back, story.recovery, Request(session_id=story.id, turn=1, what="files", **fields))


def test_any_choice_of_hunks_gives_those_edits_alone():
    chance = random.Random(1)
    for ending, last in product((b"\n", b"\r\n"), (b"", b"end")):
        old = [b"%d%s" % (n, ending) for n in range(30)] + [last]
        edits = {n: chance.choice([b"", b"@@ x\n", b"y\nz\n"]) for n in (0, 15)} | {30: b"no newline"}

        def version(chosen, old=old, edits=edits):
            return b"".join(edits[n] if n in chosen else line for n, line in enumerate(old))

        assert patch(b"a", Version(0, version([])), Version(0, version(edits))).count(b"\n@@ ") == 3
        for applied in product((False, True), repeat=3):
            chosen = [n for n, wanted in zip(edits, applied, strict=True) if wanted]
            assert with_hunks(version([]), version(edits), applied) == version(chosen)


def test_patch_keeps_hunks_and_files_and_a_later_restore_takes_the_rest(worked):
    worked.bench.write("a", text(AGENT | {40: "mine"}))
    pick("n", "y", "q", "y")
    assert (worked.bench.read("a"), worked.bench.read("b")) == (text({2: "agent", 28: "agent", 40: "mine"}), "new\n")
    output("undo", "--yes")
    assert worked.bench.read("a") == text(AGENT | {40: "mine"})
    pick("y", "d", "y", "y")
    assert (worked.bench.read("a"), list(worked.bench.tree())) == (text({15: "agent", 28: "agent", 40: "mine"}), ["a"])
    output("restore", "last", "1", "--yes")
    assert worked.bench.read("a") == text({40: "mine"})
    assert "--yes" in refusal("restore", "last", "1", "--patch", "--yes")


def test_a_hunk_of_a_file_that_has_changed_is_refused(worked):
    workspace, target = anyio.run(previews.find_target, worked.recovery, Request(session_id=worked.id, turn=1))
    [diff] = workspace.previews.diffs(target, ["a"])
    worked.bench.write("a", edited := text({15: "agent", 28: "agent"}))  # the first hunk is now another
    for path in "ab":
        with pytest.raises(RecoveryError, match="no longer has that hunk"):
            act(worked, keep_hunks=(Hunk(path, diff.hunks[0]),))
    assert (worked.bench.read("a"), worked.bench.read("b")) == (edited, "new\n")


def test_history_takes_back_a_hunk_after_the_lines_have_moved(worked):
    file = worked.page().turns[0].files[0]
    about = history.ChangeRequest(session_id=worked.id, path="a", first=file.first, last=file.last)
    hunks = history.diff(worked.recovery, about).hunks
    worked.bench.write("a", "mine\n" * 13 + text(AGENT))
    for hunk, left in ((hunks[1], {2: "agent", 28: "agent"}), (hunks[2], {2: "agent"})):
        act(worked, revert=True, only=("a",), change=Piece(file.first, file.last, hunk))
        assert (worked.bench.read("a"), worked.bench.read("b")) == ("mine\n" * 13 + text(left), "new\n")
    output("restore", "last", "1", "--yes")
    assert worked.bench.read("a") == "mine\n" * 13 + text({})


def test_history_takes_back_the_users_own_edit_and_asks_about_a_clash(worked):
    worked.bench.sh("rm b")
    worked.bench.write("a", text(AGENT | {40: "mine"}))
    worked.ask("sed -i s/mine/later/ a")
    a, b = worked.page().turns[1].edits[0].files
    act(worked, revert=True, only=("b",), change=Piece(b.first, b.last))
    assert worked.bench.read("b") == "new\n"
    with pytest.raises(RecoveryError) as refused:
        act(worked, revert=True, only=("a",), change=Piece(a.first, a.last))
    assert (refused.value.code, worked.bench.read("a")) == ("conflict", text(AGENT | {40: "later"}))
