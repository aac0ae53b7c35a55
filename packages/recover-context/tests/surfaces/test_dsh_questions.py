"""The user saves files while a command runs. The routes, `/rewind` and the terminal all ask before they write."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.rewind_scene import Chat, declined, edit, read, slow_command, write

pytestmark = pytest.mark.xdist_group("rewind")

START = "one\ntwo\nthree\n"


def saved_during_a_command(chat):
    chat.put(app=START)
    slow = slow_command(chat.folder, lambda: chat.put(app="agent\ntwo\nmine\n", notes="mine"))
    return chat.ask(read("app"), edit("app", "one", "agent"), write("new"), slow).texts()


def marked(chat):
    [turn] = chat.call("history")["turns"]
    return [file["path"] for step in turn["steps"] for file in step["files"] if file["unsure"]]


def test_a_save_that_the_command_goes_on_to_delete_comes_back(chat):
    chat.put(notes="old", app="old", made="old")
    (chat.folder.parent / "harm.sh").write_text("rm app; echo script > made")
    step = slow_command(chat.folder, lambda: chat.put(notes="mine", app="mine too", made="and mine"))
    step["input"]["command"] += "\nrm notes; sh ../harm.sh"
    assert chat.ask(step).texts() == {"made": "script\n"}
    assert "made.saved" in chat.dsh.run_command(asked := chat.id, "/rewind preview 1")["text"]
    chat.rewind(1, onConflict="keep", include=["made"])
    assert chat.files("restore", asked, "1", "made.saved", "--yes").returncode == 0
    assert chat.texts() == {"notes": "mine", "app": "mine too", "made": "old", "made.saved": "and mine"}


def test_the_routes_and_the_slash_command_ask(chat):
    worked, mine = saved_during_a_command(chat), {"app": "one\ntwo\nmine\n", "notes": "mine"}
    [question] = chat.preview(1)["questions"]
    assert (question["paths"], question["command"][:7], marked(chat)) == (["app", "notes"], "python3", ["app", "notes"])
    with declined("conflict") as refusal:
        chat.rewind(1)
    assert "`answers`" in str(refusal.value)
    said = chat.dsh.run_command(chat.id, "/rewind 1 files")["text"]
    assert "2 files changed while `python3 -c" in said
    assert chat.texts() == worked

    answers = [{"question": question["id"], "whose": "mine", "path": "notes"}]
    assert [each["paths"] for each in chat.preview(1, answers=answers)["questions"]] == [["app"]]
    chat.dsh.run_command(chat.id, said.partition("are yours: ")[2].splitlines()[0])
    assert (chat.texts(), marked(chat), chat.forks()) == (mine, [], [])


def test_a_program_answers_for_each_file(chat):
    saved_during_a_command(chat)
    [question] = chat.preview(1)["questions"]
    answers = [
        {"question": question["id"], "whose": "agent"},
        {"question": question["id"], "whose": "mine", "path": "notes"},
    ]
    assert chat.rewind(1, answers=answers).texts() == {"app": START, "notes": "mine"}


def test_a_terminal_asks_and_a_pipe_needs_the_flag(chat):
    worked = saved_during_a_command(chat)
    for flags in ([], ["--yes"]):
        refused = chat.files("restore", chat.id, 1, *flags, stdin="y\ny\n")
        assert (refused.returncode, "--whose mine" in refused.stderr, chat.texts()) == (1, True, worked)
    assert "Delete     notes" in chat.files("restore", chat.id, 1, "--whose", "agent", stdin="n\n").stderr

    keyboard, terminal = os.openpty()
    os.write(keyboard, b"each\nmine\nagent\ny\n")
    command = [Path(sys.executable).with_name("dsh-recovery"), "files", "restore", chat.id, "1"]
    asked = subprocess.run(command, env=chat.dsh.env, stdin=terminal, capture_output=True, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert "-mine\n+three" in asked.stdout, asked.stderr
    assert chat.texts() == {"app": "one\ntwo\nmine\n"}


def test_another_attempt_has_no_leftovers_and_a_new_chat_keeps_earlier_work(chat):
    chat.ask(write("feature.py"))
    chat.rewind(1, what="conversation").ask(write("other.py"))
    chat.dsh.rpc("workspace/unarchiveSession", request={"sessionId": chat.id})
    assert chat.preview(1)["leftovers"] == []

    fresh = Chat(chat.dsh, chat.folder).ask()
    preview = fresh.preview(1)
    assert (len(preview["leftovers"]), preview["leftoversTicked"], preview["needsReview"]) == (2, False, False)
    assert set(fresh.rewind(1, text="Again").texts()) == {"feature.py", "other.py"}
