"""Whatever goes wrong, the caller learns what happened and has a way on. On real dsh."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.rewind_scene import Chat, bash, declined, question, write

pytestmark = pytest.mark.xdist_group("rewind")


def heard(chat):
    """What `recovery_restored` was told about this workspace."""
    lines = (chat.dsh.home / "restored.jsonl").read_text().splitlines()
    return [each for each in map(json.loads, lines) if each["workspace"] == str(chat.folder)]


def test_a_background_job_is_named_and_stops_no_restore_of_files(chat):
    chat.ask(bash("sleep 600 # the server", run_in_background=True)).ask(write("a"))
    preview = chat.preview(2)
    assert (preview["jobs"], preview["needsReview"]) == (["sleep 600 # the server"], True)

    goes_on = "This background job goes on, and may change files: sleep 600 # the server"
    assert chat.dsh.run_command(chat.id, "/rewind preview revert 2")["text"].splitlines()[-1] == goes_on
    assert chat.call("view", turn=2, revert=True)["notes"] == [{"text": goes_on, "kind": "note"}]
    assert goes_on in chat.files("restore", chat.id, 2).stderr
    for route in ("preview", "rewind"):
        with declined("bad-request"):
            chat.call(route, turn=2, what="files", only=["a"], git=True)
    said = chat.dsh.run_command(chat.id, "/rewind 2 files")
    assert (said["kind"], "sleep 600 # the server" in said["text"], chat.texts()) == ("success", True, {})
    assert (chat.undo()["jobs"], chat.texts()) == (["sleep 600 # the server"], {"a": "x"})
    assert "sleep 600 # the server" in chat.files("restore", chat.id, 2, "--yes").stdout
    assert chat.texts() == {}
    assert chat.rewind(1).outcome["jobs"] == []  # stopped with the session


def test_a_repeated_revert_leaves_the_first_one_to_undo_and_then_to_redo(chat):
    chat.ask(write("a")).ask(write("b"))
    first, _ = chat.call("revert", turn=1), chat.call("revert", turn=1)
    assert chat.call("state")["undo"]["rewindId"] == first["rewindId"]
    undone = chat.undo()
    state = chat.call("state")
    assert (set(chat.texts()), state["undo"], state["redo"]["rewindId"]) == ({"a", "b"}, None, undone["rewindId"])
    assert chat.dsh.run_command(chat.id, "/rewind redo")["kind"] == "success"
    assert (set(chat.texts()), chat.call("state")["redo"]) == ({"b"}, None)


def test_a_request_that_is_sent_again_gets_the_first_answer(chat):
    chat.ask(write("a"))
    request = {"turn": 1, "text": question(), "requestId": uuid.uuid4().hex}
    with ThreadPoolExecutor() as tabs:
        answers = list(tabs.map(lambda _: chat.call("rewind", **request), range(2)))
    [fork] = chat.forks()
    chat.dsh.wait_idle(fork.id)
    assert len({(each["rewindId"], each["newSessionId"]) for each in answers}) == 1
    assert (answers[0]["newSessionId"], len(chat.dsh.model.asked(request["text"]))) == (fork.id, 1)
    assert chat.call("state")["successor"] == fork.id


def test_an_answer_too_large_to_send_is_shortened(chat):
    deep = "/".join(["d" * 250] * 14)
    chat.ask(bash(f"touch top; mkdir -p {deep}; cd {deep}; seq 9600 | xargs touch"))
    preview = chat.preview(1, limit=100)
    assert (len(preview["changes"]), preview["omitted"]) == (100, {"changes": 9515})
    assert "top" in [item["path"] for item in preview["changes"]]
    outcome = chat.rewind(1, planId=preview["planId"]).outcome
    assert (len(outcome["changes"]) + outcome["omitted"]["changes"], chat.texts()) == (9615, {})
    assert Chat(chat.dsh, chat.folder, outcome["sessionId"]).call("state")["undo"]["rewindId"] == outcome["rewindId"]


def test_the_conversation_rewinds_while_the_store_is_broken(chat):
    chat.ask(write("a")).ask(write("b"))
    lock = chat.store / "lock"
    chat.dsh.wait_for(lambda: chat.preview(2))
    lock.unlink()
    lock.mkdir()  # now nothing can be written to the store, even by root
    try:
        with declined("store-failed"):
            chat.rewind(2)
        offer = "/rewind 2 conversation"
        assert offer in chat.dsh.run_command(chat.id, "/rewind 2")["text"]
        assert offer in chat.files("restore", chat.id, 2, "--yes").stderr
        said = chat.dsh.run_command(chat.id, offer)
        assert (said["kind"], "cannot be undone" in said["text"]) == ("success", True), said
        [fork] = chat.forks()
        assert (chat.stored.archived, chat.call("state")["successor"]) == (True, fork.id)
    finally:
        lock.rmdir()
    fork = Chat(chat.dsh, chat.folder, fork.id, chat.questions[:1])
    assert (fork.remembers(), len(fork.notes()), set(fork.texts())) == (True, 1, {"a", "b"})
    assert fork.call("state")["undo"] is None


def test_an_undo_is_previewed_with_the_turns_that_it_would_archive(chat):
    fork = chat.ask(write("a")).rewind(1)

    def preview():
        return chat.dsh.call("recover-context/preview-undo", rewindId=fork.outcome["rewindId"])

    assert not preview()["needsReview"]
    fork.ask(write("later"))
    assert [preview()[key] for key in ("needsReview", "laterTurns", "staying", "switchTo")] == [True, 1, [], chat.id]
    assert "1 turn was asked since" in chat.dsh.run_command(fork.id, "/rewind preview undo")["text"]

    said = chat.dsh.run_command(fork.id, "/rewind undo")["text"]
    assert ("1 turn was asked since" in said, "/rewind undo yes" in said, fork.stored.archived) == (True, True, False)
    chat.dsh.run_command(fork.id, "/rewind undo yes")
    assert (fork.stored.archived, set(chat.texts())) == (True, {"a"})


def test_plugins_see_the_target_and_hear_of_every_restore(chat):
    chat.ask(write("a")).ask(write("b"))
    chat.put(RELEASING="")
    veto = chat.preview(2, revert=True)["veto"]
    assert veto == {"plugin": "objector", "reason": "Not during a release. (revert of turn 2)"}
    assert "(rewind of turn 2, step 2)" in chat.preview(2, step=2)["veto"]["reason"]
    assert "objector objects" in chat.dsh.run_command(chat.id, "/rewind preview 1")["text"]
    assert "Add `--force` to go ahead anyway." in chat.files("restore", chat.id, 1).stderr
    (chat.folder / "RELEASING").unlink()

    chat.call("revert", turn=1, step=1)
    chat.files("undo", chat.call("state")["undo"]["rewindId"], "--yes")
    chat.files("restore", chat.id, 2, "--yes")
    fork = chat.rewind(1)
    assert [(each["kind"], each["turn"], each["paths"], each["newSessionId"]) for each in heard(chat)] == [
        ("revert", 1, ["a"], None),
        ("undo", 1, ["a"], None),
        ("restore", 2, ["b"], None),
        ("rewind", 1, ["a"], fork.id),
    ]
    assert [each["step"] for each in heard(chat)] == [1, 1, None, None]
