"""`file_history` on real dsh. Each test looks at the files, and at what the model was sent."""

import json

import pytest
from support.rewind_scene import Chat, bash

pytestmark = pytest.mark.xdist_group("rewind")


def history(action, path, **more):
    return {"tool": "file_history", "input": {"action": action, "path": path, **more}}


def answers(chat, *steps):
    """The results of `steps`, as the model got them."""
    chat.ask(*steps)
    messages = chat.dsh.model.asked(chat.questions[-1])[-1]["messages"]
    parts = [part for each in messages if isinstance(each["content"], list) for part in each["content"]]
    return [json.dumps(part["content"]) for part in parts if part["type"] == "tool_result"][-len(steps) :]


def test_the_model_puts_back_what_it_deleted(chat):
    chat.sh("mkdir src; echo precious > src/a; echo other > src/b")
    chat.ask(bash("echo edited > src/a"), bash("rm -r src"))
    log, shown, older, _ = answers(
        chat,
        history("log", "."),
        history("show", "src/a"),
        history("show", "src/a", point=1),
        history("restore", "src"),
    )
    assert ("1.2 deleted src/a" in log, "edited" in shown, "precious" in older) == (True, True, True)
    assert (chat.texts(), chat.call("state")["undo"]) == ({"src/a": "edited\n", "src/b": "other\n"}, None)

    chat.put(**{"src/a": "mine\n"})
    refused, misused = answers(chat, history("restore", "src/a", point="1"), history("erase", "src/a"))
    assert ("someone else changed src/a" in refused, "must be log" in misused) == (True, True)
    assert chat.texts()["src/a"] == "mine\n"
    chat.rewind(2, onConflict="overwrite")  # the restore was the agent's change, like any other
    assert chat.texts() == {}


def test_it_obeys_the_sessions_limits(chat):
    chat.put(a="precious")
    chat.ask(bash("rm a"))
    for line, why in (
        ("/permission read-only", "read-only"),
        ("/permission workspace-write", None),
        ("/plan", "plan mode"),
    ):
        chat.dsh.run_command(chat.id, line)
        if why:
            shown, refused = answers(chat, history("show", "a"), history("restore", "a"))
            assert ("precious" in shown, why in refused, chat.texts()) == (True, True, {})
    chat.dsh.run_command(chat.id, "/plan off")
    chat.ask(history("restore", "a"))
    assert chat.texts() == {"a": "precious"}


def test_it_keeps_to_its_workspace_and_conversation_and_shows_nothing_rescued(chat, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "file"
    outside.write_text("SECRET outside")
    chat.put(**{".gitignore": ".env", ".env": "SECRET key", "theirs": "SECRET theirs"})
    (chat.folder / "link").symlink_to(outside.parent)
    Chat(chat.dsh, chat.folder).ask(bash("rm theirs"))
    chat.ask(bash(f"rm .env {outside}"))
    chat.dsh.run_command(chat.id, "/permission workspace-write")
    others = (str(outside), "link/file", "theirs")
    refusals = answers(chat, *(history(action, path) for path in others for action in ("show", "restore")))
    assert [("outside the part" in each, "no stored change" in each) for each in refusals] == [(True, False)] * 4 + [
        (False, True)
    ] * 2
    chat.ask(history("log", "."), history("show", ".env"), history("show", ".env", point="1"), history("restore", "."))
    assert (chat.texts(), outside.exists()) == ({".gitignore": ".env", ".env": "SECRET key"}, False)
    assert "SECRET" not in json.dumps(chat.dsh.model.asked(chat.questions[-1]))
