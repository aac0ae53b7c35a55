"""Attempts, Switch and the points with a meaning, on real dsh."""

import json
import re

import pytest
from support.git_bench import git_state
from support.rewind_scene import Chat, bash, declined, question, write

pytestmark = pytest.mark.xdist_group("rewind")

TESTS = bash("sh run-tests")


def said(chat, line):
    return chat.dsh.run_command(chat.id, line)["text"]


def test_a_switch_brings_back_exactly_that_attempt(chat):
    chat.sh("git init -q; git config user.name t; git config user.email t@example.com")
    chat.sh("echo 0 > a; git add a; git commit -qm start")
    chat.ask(bash("echo A | tee a first; git add a first; git commit -qm A"))
    chat.put(notes="mine")
    first = git_state(chat.folder), chat.texts()
    fork = chat.rewind(1, git=True).ask(bash("echo B | tee a second; git commit -qam B"))
    second = git_state(chat.folder), fork.texts()

    listed = [(e["number"], e["current"], e["question"][:8], e["files"], e["result"]) for e in fork.call("attempts")]
    assert listed == [
        (1, False, chat.questions[0][:8], ["a", "first"], "2 files, no tests run"),
        (2, True, fork.questions[0][:8], ["a", "second"], "2 files, no tests run"),
    ]
    differing = {each["path"]: each["action"] for each in fork.call("compare", to=1)["files"]}
    assert (differing["first"], differing["second"]) == ("created", "deleted")
    assert "-B\n+A" in fork.call("compare", to=1, path="a")["diff"]["text"]
    for wrong in (2, 3, "session-0"):
        with declined("unknown-attempt"):
            fork.call("switch", to=wrong)

    view = fork.call("view", to=1)
    assert (view["chat"], view["git"]["summary"]) == (
        "The chat becomes that attempt’s, with its 1 turn.",
        "Git: 1 commit taken back, 1 commit brought back.",
    )
    outcome = fork.call("switch", to=chat.id, **view["request"])
    assert (outcome["newSessionId"], fork.stored.archived, chat.stored.archived) == (chat.id, True, False)
    assert (git_state(chat.folder), chat.texts()) == first
    assert chat.dsh.call("recover-context/changed", rewindId=outcome["rewindId"])["paths"] == ["a", "first", "second"]
    assert "Undone" in said(chat, "/rewind undo")
    assert (git_state(chat.folder), chat.texts()) == second
    assert "Attempt 2 (this one)" in said(fork, "/rewind")
    assert "first" in said(fork, "/rewind preview switch 1")

    chat.sh("git add notes; git commit -qm mine")
    assert "not get exactly that attempt" in said(fork, "/rewind preview switch")
    reply = said(fork, "/rewind switch")
    assert "not exactly that attempt" in reply
    assert "Undone" in said(chat, "/rewind undo")
    chat.sh(re.search("git update-ref HEAD .*", reply)[0])
    assert "Switched to another attempt" in said(fork, "/rewind switch")
    chat.sh("git branch -D $(git branch --list 'mine-*')")
    assert (git_state(chat.folder), chat.texts()) == first
    assert (chat.remembers(), len(chat.notes())) == (True, 1)  # from the switch that left git behind


def test_to_undo_an_edited_question_takes_its_files_back(chat):
    chat.ask(write("first"))
    fork = chat.rewind(1, text=(asked := question(write("second"))))
    chat.dsh.wait_for(lambda: len(chat.dsh.model.asked(asked)) > 1, "the answer")
    chat.dsh.wait_idle(fork.id)
    undone = fork.undo()
    assert (chat.texts(), chat.call("state")["redo"]["dated"]) == ({"first": "x"}, False)
    chat.dsh.call("recover-context/undo", rewindId=undone["rewindId"])
    assert chat.texts() == {"second": "x"}
    fork.undo()
    chat.ask()
    assert chat.call("state")["redo"]["dated"]
    chat.rewind(1)
    assert chat.texts() == {}


def test_green_inside_a_step_drops_that_step_and_tells_the_model_what_stays(chat):
    chat.put(**{"run-tests": "grep -qx ok a"})
    chat.ask(write("b"), [bash("echo ok > a"), TESTS, bash("echo broken > a")], TESTS)
    fork = Chat(chat.dsh, chat.folder, chat.call("rewind", point="green")["newSessionId"], chat.questions)
    assert (fork.texts()["a"], fork.remembers(), "b" in fork.texts()) == ("ok\n", True, True)
    assert ["does not show: a." in note for note in fork.notes()] == [True]
    assert json.dumps(chat.dsh.model.requests[-1]["messages"]).count('"tool_use"') == 1


def test_green_and_marks(chat):
    chat.put(**{"run-tests": "grep -qx ok a"})
    assert ("no green step" in said(chat, "/rewind green"), "none yet" in said(chat, "/rewind last")) == (True, True)
    chat.ask(write("a", "ok"), TESTS, write("a", "broken"), TESTS)
    assert "last passed at step 2 of turn 1" in chat.call("state")["green"]["text"]
    assert "Marked" in said(chat, "/rewind mark Broken")
    chat.ask(write("b"))
    assert [(each["name"], each["turn"]) for each in chat.call("marks")] == [("broken", 2)]
    assert [each["path"] for each in chat.call("preview", point="broken")["changes"]] == ["b"]

    assert [chat.call("view", point=point)["chat"] for point in ("1", "green")] == [
        "The chat goes back 2 turns, to before turn 1.",
        "The chat goes back to before step 3 of turn 1, without the later turn.",
    ]

    fork = Chat(chat.dsh, chat.folder, chat.call("rewind", point="green")["newSessionId"], chat.questions[:1])
    assert (fork.texts()["a"], "b" in fork.texts(), fork.call("state")["green"]) == ("ok", False, None)
    assert [each["tests"] for each in fork.call("attempts")] == ["failed", None]
    assert "another attempt" in said(fork, "/rewind broken")
    assert "removed" in said(fork, "/rewind mark broken remove")
    fork.ask(write("c"))
    assert "Rewound to before turn 2" in said(fork, "/rewind last")
    assert "c" not in fork.texts()
