import json
import os

import pytest

from dsh_recovery_core import LiveSession, OpenCall, ToolCall, tool_use

CWD = os.path.abspath("/project")
PATCH = """*** Begin Patch
  *** Add File: new file.txt
+*** Delete File: added-text
*** Update File: old.py
*** Move to: src/new.py
@@
 *** Delete File: context
-a
+b
*** Delete File: gone.txt
*** Update File: old.py
+c
*** End Patch
"""
PATCHED = ("new file.txt", "old.py", "src/new.py", "gone.txt")


def use(name, cut=(), in_persistent_shell=False, **arguments):
    session = LiveSession(id="s", root_id="s", turn=1, cwd=CWD)
    call = ToolCall(
        id="c", name=name, arguments=arguments, session=session, cut=cut, in_persistent_shell=in_persistent_shell
    )
    return tool_use(call)


def in_cwd(*paths):
    return tuple(os.path.join(CWD, path) for path in paths)


def test_only_known_tools_cannot_write():
    assert not use("read", file_path="a").can_write
    assert not use("str_replace_editor", command="view", path="a").can_write
    assert use("mcp__db__query", command="view").can_write


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_patch_names_every_file_once(newline):
    patch = use("apply_patch", input=PATCH.replace("\n", newline))
    assert (patch.is_edit, patch.paths, patch.writes_only_paths) == (True, in_cwd(*PATCHED), True)


def test_an_edit_may_write_more_if_it_is_cut_unreadable_or_not_dshs_own():
    assert use("write", cut=("content",), file_path="a").writes_only_paths
    assert not use("apply_patch", cut=("input",), input=PATCH).writes_only_paths
    assert not use("write", file_path=3).writes_only_paths
    foreign = use("mcp__fs__writeTextFile", path="a")
    assert (foreign.is_edit, foreign.paths, foreign.writes_only_paths) == (True, in_cwd("a"), False)


def test_a_shell_has_a_grammar_and_a_folder():
    run = use("pwsh", command="dir", description="List", workdir="src")
    assert (run.command, run.shell, (run.folder,)) == ("dir", "pwsh", in_cwd("src"))
    assert use("bash", command="ls", description="List").folder == CWD


def test_a_persistent_shells_folder_is_unknown():
    assert use("bash", in_persistent_shell=True, command="ls", description="List").folder is None
    assert use("bash", command="ls").folder is None
    assert use("terminal_send", text="ls").folder is None


def test_a_cut_command_has_no_grammar_and_nor_has_another_tools_text():
    cut = use("bash", cut=("command",), command="ls")
    assert (cut.command, cut.shell, cut.is_cut) == ("ls", None, True)
    code = use("run_code", code="run()", description="Run")
    assert (code.command, code.shell) == ("run()", None)
    assert use("mcp__box__bash", command="ls").shell is None


def test_a_logged_call():
    assert tool_use(OpenCall(id="c", name="apply_patch", arguments=json.dumps({"input": PATCH}))).paths == PATCHED
    assert tool_use(OpenCall(id="c", name="write", arguments='{"file_path": "a')).paths == ()
