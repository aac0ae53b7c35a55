"""Going back inside a turn, on the real dsh."""

import json

from support.rewind_scene import Chat, bash, declined, subagent, write


def results_sent(chat):
    """How many calls the model is sent with its next question, and the text of all that it is sent."""
    chat.ask()
    messages = chat.dsh.model.asked(chat.questions[-1])[-1]["messages"]
    parts = [part for message in messages if isinstance(message["content"], list) for part in message["content"]]
    calls = [part["input"] for part in parts if part["type"] == "tool_use"]
    results = [part for part in parts if part["type"] == "tool_result"]
    assert (len(results), any(part.get("is_error") for part in results)) == (len(calls), False)
    return json.dumps(calls)


def test_a_rewind_to_a_step_keeps_the_question_and_the_steps_before(chat):
    chat.ask(write("one"), [write("two"), bash("echo 3 > three")], bash("rm one; echo bad > two"), write("junk"))
    chat.ask(write("later"))
    chat.put(mine="mine")
    before = chat.tree()
    with declined("unknown-step"):
        chat.rewind(1, step=6)
    outcome = chat.call("rewind", turn=1, step=3, planId=chat.preview(1, step=3)["planId"])
    fork = Chat(chat.dsh, chat.folder, outcome["newSessionId"], chat.questions[:1])
    assert (fork.texts(), outcome["question"]) == ({"one": "x", "two": "x", "three": "3\n", "mine": "mine"}, None)
    offer = fork.call("state")["undo"]
    assert (offer["step"], offer["unasked"], chat.stored.archived) == (3, None, True)
    sent = results_sent(fork)
    assert ["three" in sent, "rm one" in sent, "junk" in sent, fork.remembers()] == [True, False, False, True]

    turn = fork.call("history")["turns"][-1]
    assert [[each["path"] for each in step["files"]] for step in turn["steps"]] == [["one"], ["three", "two"]]
    assert [(each["sessionId"], each["step"]) for each in turn["attempts"]] == [(chat.id, 3)]
    fork.undo()
    assert (chat.tree(), chat.stored.archived) == (before, False)
    assert [each["sessionId"] for each in chat.call("history")["turns"][-1]["attempts"]] == [fork.id]


def test_a_subagents_work_belongs_to_the_step_that_the_root_was_in(chat):
    gate = f"{chat.id}-child"
    chat.dsh.model.when(
        gate, write("first"), subagent({**write("child"), "gate": gate}), {"text": "ok", "gate": f"{gate}2"}
    )
    chat.dsh.prompt(chat.id, gate)
    chat.dsh.wait_for(lambda: len(chat.dsh.model.asked(gate)) >= 4, "the root's third step, and the subagent")
    chat.dsh.model.release(gate)
    chat.dsh.wait_for((chat.folder / "child").exists, "the subagent's file")
    chat.dsh.model.release(f"{gate}2")
    chat.dsh.wait_idle(chat.id)
    assert [each["path"] for each in chat.preview(1, step=3, revert=True)["changes"]] == ["child"]
    assert chat.preview(1, step=2, revert=True)["changes"] == []


def test_the_slash_command_takes_points(chat):
    chat.ask(write("a", "one\n"), bash("echo two > b"), write("c"))

    def rewind(words):
        result = chat.dsh.run_command(chat.id, f"/rewind {words}")
        assert result["kind"] == "success", result
        return result["text"]

    assert "1.2  bash echo two > b\n    created b" in rewind("show 1")
    assert ("+two" in rewind("show 1.2"), "+one" in rewind("show 1.2")) == (True, False)
    assert rewind("preview revert 1.2").startswith("Reverting step 2 of turn 1")
    rewind("revert 1.2")
    assert sorted(chat.texts()) == ["a", "c"]
    assert ["step 2 of turn 1 made to these files: b." in each for each in chat.notes()] == [True]
    rewind("1.3")
    [fork] = chat.forks()
    assert sorted(chat.texts()) == ["a"]
    assert ["step 2 of turn 1" in each for each in Chat(chat.dsh, chat.folder, fork.id).notes()] == [True]
