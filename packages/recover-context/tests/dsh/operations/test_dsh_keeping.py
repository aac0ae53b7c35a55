"""A new session is the old one minus the undone turns, on real dsh."""

import json

import pytest
from support.rewind_scene import Chat, bash, declined, question, write

pytestmark = pytest.mark.xdist_group("rewind")

PRO = {"provider": "deepseek-official", "model": "deepseek-v4-pro", "reasoningEffort": "max"}


def schedule(title):
    return {"tool": "schedule_create", "input": {"title": title, "prompt": "Check", "after_seconds": 86_400}}


def schedules(chat):
    return [each["title"] for each in chat.dsh.rpc("schedule/list", request={"sessionId": chat.id})]


def is_pinned(chat):
    return chat.id in json.loads((chat.dsh.home / "storages/workspace.json").read_text())["global"]["pinnedSessionIds"]


def projections(chat):
    return chat.dsh.rpc("session/projections", request={"sessionId": chat.id})["values"]


def test_schedules_of_kept_turns_and_the_pin_move_and_the_rest_is_named(chat):
    chat.ask(schedule("Kept")).ask(schedule("Undone"))
    chat.dsh.rpc("workspace/pinSession", request={"sessionId": chat.id})
    preview = chat.preview(2)
    assert (preview["losses"], preview["needsReview"]) == ([{"kind": "schedule", "label": "Undone"}], True)
    assert "schedule “Undone”" in chat.dsh.run_command(chat.id, "/rewind preview 2")["text"]
    fork = chat.rewind(2)
    assert (schedules(fork), schedules(chat), is_pinned(fork)) == (["Kept"], [], True)
    fork.undo()
    assert (schedules(fork), sorted(schedules(chat)), is_pinned(chat)) == ([], ["Kept", "Undone"], True)


def test_plan_mode_follows_the_users_last_choice(chat):
    def plans(each):
        return projections(each)["plan"]["active"]

    chat.ask().ask()
    chat.dsh.run_command(chat.id, "/plan")
    second = chat.rewind(2)
    assert plans(second)
    second.ask().dsh.run_command(second.id, "/plan off")
    assert not plans(second.rewind(2))


def test_a_goal_is_named_in_the_preview(chat):
    dsh = chat.ask().dsh
    dsh.model.when("<goal_round>", {"hang": True})
    dsh.run_command(chat.id, "/goal Ship it")
    dsh.wait_for(lambda: len(dsh.sessions.turns(chat.stored)) > 1)
    assert chat.preview(1)["losses"] == [{"kind": "goal", "label": "Ship it"}]
    assert chat.preview(2, what="conversation")["losses"] == [{"kind": "goal-paused", "label": "Ship it"}]
    chat.rewind(1)


def test_a_hand_over_keeps_the_settings(chat):
    (chat.folder / "sub").mkdir()
    dsh = chat.ask({"tool": "working_directory", "input": {"cd": "sub"}}).dsh
    usual = projections(chat)["modelSelection"]["next"]
    dsh.rpc("session/selectModel", request={"sessionId": chat.id, **PRO})
    dsh.rpc("session/selectModel", request={"sessionId": Chat(dsh, chat.folder).ask().id, **usual})  # the default
    dsh.run_command(chat.id, "/plan")
    dsh.rpc("workspace/pinSession", request={"sessionId": chat.id})
    dsh.model.when("<goal_round>", {"hang": True})
    dsh.run_command(chat.id, "/goal Ship it")
    heir = Chat(dsh, chat.folder, dsh.call("objector/create-like", source=chat.id))
    dsh.rpc("session/cancel", request={"sessionId": chat.id})
    assert (heir.stored.last_turn, is_pinned(heir)) == (None, True)
    heir.ask(bash("touch here"))
    found = projections(heir)
    assert (dsh.model.asked(heir.questions[0])[0]["model"], found["modelSelection"]["next"]) == (PRO["model"], PRO)
    assert (found["plan"]["active"], heir.texts()) == (True, {"sub/here": ""})
    assert [dsh.events(heir.id, "goal/change")[-1]["goal"][key] for key in ("objective", "phase")] == [
        "Ship it",
        "paused",
    ]


def test_the_fork_hears_of_a_revert_of_a_turn_that_it_keeps(chat):
    chat.ask(write("a")).ask(write("b")).ask(write("c"))
    chat.call("revert", turn=1)
    chat.undo()
    chat.call("revert", turn=2)
    [note] = chat.rewind(3).notes()
    assert ("turn 2 made to these files: b." in note, "turn 1" in note) == (True, False)


def test_an_edit_takes_a_time_zone_only_if_it_is_one(chat):
    chat.ask(write("a"))
    with declined("bad-request"):
        chat.rewind(1, text="Again", timeZone="+08:00")
    fork = chat.rewind(1, text=(text := question()), timeZone="Asia/Shanghai")
    chat.dsh.wait_idle(fork.id)
    assert any("request: Asia/Shanghai" in each for each in chat.dsh.model.texts(chat.dsh.model.asked(text)[0]))
