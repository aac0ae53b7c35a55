"""What becomes of the conversation, on real dsh."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.rewind_scene import Chat, add_script, bash, declined, listed, question, running_dsh, write

from dsh_recovery_core.testing import Dsh, DshError

pytestmark = pytest.mark.xdist_group("rewind")

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


@pytest.fixture
def two_turns(chat):
    return chat.ask(write("a", "1")).ask(bash("printf 2 > a; printf 2 > b"))


def test_the_fork_forgets_the_question_and_is_no_wider_than_its_source(two_turns):
    chat, dsh = two_turns, two_turns.dsh
    dsh.rpc("session/rename", request={"sessionId": chat.id, "title": "Parser"})
    dsh.run_command(chat.id, "/permission read-only")
    fork = chat.rewind(2, planId=chat.preview(2)["planId"])
    assert fork.outcome["question"] == {"text": chat.questions[1], "attachments": 0}
    assert (fork.texts(), fork.notes(), fork.remembers()) == ({"a": "1"}, [], True)
    assert (dsh.sessions.title(fork.stored), fork.stored.cwd) == ("Parser (rewind 1)", chat.stored.cwd)
    assert dsh.events(fork.id, "sandbox/mode")[-1]["mode"] == "read-only"
    assert chat.stored.archived
    assert [turn.prompt.text for turn in dsh.sessions.turns(chat.stored)] == chat.questions
    assert json.loads((dsh.home / "dsh-recovery/claims" / chat.id / "2.json").read_text())["action"] == "rewind"


def test_a_fork_rewinds_again_and_undoes_in_order(two_turns):
    chat = two_turns
    second = chat.rewind(2)
    first_id = second.outcome["rewindId"]
    third = second.ask(write("c")).rewind(1)
    assert (third.texts(), third.remembers()) == ({}, True)
    assert chat.dsh.sessions.title(third.stored).endswith("session (rewind 2)")
    assert chat.call("state")["undo"] is None
    with declined("rewound-again"):
        chat.dsh.call("recover-context/undo", rewindId=first_id)
    assert third.undo()["sessionId"] == second.id
    undone = second.undo()
    assert chat.texts() == {"a": "2", "b": "2"}  # it archives a later turn, so it is a switch
    assert [each.stored.archived for each in (chat, second, third)] == [False, True, True]
    assert chat.notes() == []
    assert (chat.remembers(), chat.call("state")["undo"]) == (True, None)
    with declined("already-undone"):
        chat.dsh.call("recover-context/undo", rewindId=first_id)

    assert chat.dsh.call("recover-context/undo", rewindId=undone["rewindId"])["sessionId"] == second.id
    assert (chat.texts(), chat.stored.archived, second.remembers()) == ({"a": "1", "c": "x"}, True, True)
    assert second.undo()["sessionId"] == chat.id


def test_files_alone_leave_the_conversation_and_tell_the_model(two_turns):
    assert two_turns.rewind(2, what="files").outcome["newSessionId"] is None
    assert (two_turns.texts(), two_turns.forks()) == ({"a": "1"}, [])
    assert two_turns.call("state")["undo"]["what"] == "files"
    [note] = two_turns.notes()
    assert "before turn 2: a, b." in note
    assert two_turns.remembers()


def test_the_conversation_alone_leaves_the_files_and_tells_the_model_in_its_language(two_turns):
    fork = two_turns.rewind(2, what="conversation", text="换个做法")
    fork.dsh.wait_idle(fork.id)
    [note] = [text for text in fork.dsh.model.texts(fork.dsh.model.asked("换个做法")[0]) if text.startswith("[回退]")]
    assert ("：a, b。" in note, fork.texts()) == (True, {"a": "2", "b": "2"})


def test_a_running_turn_is_stopped_and_undo_brings_back_its_queue_and_pin(chat):
    dsh = chat.ask(write("a", "1")).dsh
    dsh.prompt(chat.id, question(bash("for _ in $(seq 5000); do echo more >> a; sleep 0.02; done")))
    dsh.wait_for(lambda: "more" in chat.texts()["a"])
    dsh.prompt(chat.id, queued := question())
    dsh.rpc("workspace/pinSession", request={"sessionId": chat.id})
    preview = chat.preview(2)
    assert (preview["running"], preview["queued"]) == (True, 1)
    with declined("busy"):
        chat.rewind(2, what="files")
    fork = chat.rewind(2)
    assert (fork.remembers(), fork.texts(), dsh.model.asked(queued)) == (True, {"a": "1"}, [])
    fork.undo()
    assert [message.text for message in dsh.sessions.tail(chat.stored).inbox] == [queued]
    assert chat.id in json.loads((dsh.home / "storages/workspace.json").read_text())["global"]["pinnedSessionIds"]
    assert "more" in chat.texts()["a"]


@pytest.mark.parametrize("keep", [True, False])
def test_an_edited_question_is_asked_once_with_its_attachments(chat, keep):
    dsh = chat.dsh
    address = f"/api/session/uploadFileBinary?sessionId={chat.id}&name=data.csv"
    receipt = dsh.post(address, b"1,2\n", headers={"content-type": "application/octet-stream"}).json()["value"]
    parts = [
        {"type": "image", "mediaType": "image/png", "data": PIXEL},
        {"type": "file", "receiptId": receipt["receiptId"]},
    ]
    dsh.prompt(chat.id, old := question(write("old")), extra=parts)
    dsh.wait_idle(chat.id)
    assert chat.preview(1)["question"] == {"text": old, "attachments": 2}
    fork = chat.rewind(1, text=(new := question(write("new"))), keepAttachments=keep)
    dsh.wait_idle(fork.id)
    assert fork.texts() == {"new": "x"}
    sent = dsh.model.asked(new)[0]
    assert (dsh.model.texts(sent).count(new), old in dsh.model.texts(sent)) == (1, False)
    assert ("data.csv" in json.dumps(sent["messages"])) == keep
    [before], [after] = dsh.sessions.turns(chat.stored), dsh.sessions.turns(fork.stored)
    assert after.prompt.content[:-1] == (before.prompt.content[1:] if keep else [])
    [file] = chat.call("attachments", turn=1)["files"]
    assert (file["name"], Path(file["path"]).read_bytes()) == ("data.csv", b"1,2\n")


def test_a_refusal_costs_nothing(two_turns):
    chat = two_turns
    previewed = chat.preview(2)["planId"]
    chat.start()
    chat.dsh.prompt(chat.id, "queued")
    chat.put(b="mine")
    before = chat.tree()
    for code, request in [
        ("conflict", {}),
        ("plan-changed", {"planId": previewed, "onConflict": "overwrite"}),
        ("unknown-path", {"exclude": ["A"], "onConflict": "keep"}),
        ("bad-request", {"text": " ", "onConflict": "keep"}),
        ("bad-request", {"text": "again", "what": "files"}),
        ("bad-request", {"dryRun": True, "onConflict": "keep"}),
    ]:
        with declined(code):
            chat.rewind(2, **request)
    for turn, code in [(0, "bad-request"), (4, "no-snapshot"), (9, "unknown-turn")]:
        with declined(code):
            chat.preview(turn)
    with declined("not-found"):
        chat.dsh.call("recover-context/rewind", sessionId=f"../{chat.id}", turn=1)
    with declined("unknown-rewind"):
        chat.dsh.call("recover-context/undo", rewindId="../../x")
    preview = chat.preview(2)
    assert (chat.tree(), chat.forks(), preview["running"], preview["queued"]) == (before, [], True, 1)

    fork = chat.rewind(2, onConflict="keep")
    assert (fork.texts(), listed(fork.outcome["kept"], "reason")) == ({"a": "1", "b": "mine"}, {"b": "conflict"})
    assert "does not show: b." in fork.notes()[0]


def test_a_veto_stops_it_unless_forced(two_turns):
    two_turns.put(RELEASING="")
    with declined("vetoed") as refusal:
        two_turns.rewind(2)
    assert "objector objects: Not during a release." in str(refusal.value)
    assert two_turns.rewind(2, force=True).texts() == {"a": "1", "RELEASING": ""}


def test_two_tabs_make_one_fork(two_turns):
    def click(_):
        try:
            return two_turns.rewind(2) and "done"
        except DshError as error:
            return error.code

    with ThreadPoolExecutor() as tabs:
        assert set(tabs.map(click, range(2))) in ({"done", "archived"}, {"done", "busy"})
    assert len(two_turns.forks()) == 1


def test_the_slash_command_lists_previews_rewinds_and_undoes(two_turns):
    chat = two_turns

    def slash(line, session=chat.id):
        return chat.dsh.run_command(session, f"/rewind {line}")

    assert f"Turn 2, 2 files: {chat.questions[1][:8]}" in slash("")["text"]
    assert "Delete     b (Changed by the agent’s command)" in slash("preview 2")["text"]
    for line in ("2 sideways", "preview", "undo", "1 2", "revert 2 conversation"):
        assert slash(line)["kind"] == "error"
    assert (slash("Revert 2")["kind"], chat.texts()) == ("success", {"a": "1"})
    assert (slash("undo")["kind"], chat.texts()) == ("success", {"a": "2", "b": "2"})
    said = slash("1")["text"]
    [fork] = chat.forks()
    assert (fork.id in said, chat.texts(), chat.stored.archived) == (True, {}, True)
    assert chat.id in slash("undo", fork.id)["text"]
    assert (chat.texts(), chat.remembers()) == ({"a": "2", "b": "2"}, True)


BRIEFED = """
from dsh_recovery_core import Intent, Route, hookimpl

@hookimpl
def recovery_routes(recovery):
    async def brief(body):
        return await recovery.briefing(Intent("continue", recovery.sessions.get(body["sessionId"])))

    return [Route("/api/test/briefing", brief, dict)]
"""


def test_after_a_restart_and_beside_a_second_dsh(tmp_path, workspace):
    with running_dsh(tmp_path, plugins={"briefed": BRIEFED}) as dsh:
        stopped = Chat(dsh, workspace).ask(write("a", "1")).start(write("b"))
        dsh.rpc("session/cancel", request={"sessionId": stopped.id})
        dsh.wait_idle(stopped.id)
        fork = stopped.rewind(2).ask(write("c"))
        assert dsh.run_command(fork.id, "/compact")["kind"] == "success"

        (other := tmp_path / "other").mkdir()
        cut = Chat(dsh, other)
        dsh.prompt(cut.id, question(write("done"), bash("echo $$ > pid.tmp; mv pid.tmp half; exec sleep 120")))
        dsh.wait_for((other / "half").exists)
        orphan = int((other / "half").read_text())
        try:
            dsh.kill()
            dsh.start()
            assert dsh.call("test/briefing", sessionId=cut.id) == ["Files changed in the interrupted turn: done, half."]
            with declined("orphans"):
                cut.rewind(1)
            assert set(cut.rewind(1, force=True).texts()) == {"half"}
        finally:
            os.kill(orphan, signal.SIGKILL)

        fork.ask(write("d"))
        assert set(fork.texts()) == {"a", "c", "d"}
        with Dsh(dsh.home, dsh.model) as second:
            second.env = dsh.env
            with declined("held-elsewhere"):
                Chat(second.start(), workspace, fork.id).rewind(1)
            elsewhere = Chat(second, workspace).ask(write("e"))
            assert listed(fork.preview(1)["kept"], "author")["e"]["session"] == elsewhere.id
        again = fork.rewind(2)
        assert (set(again.texts()), again.remembers()) == ({"a", "e"}, True)
        assert set(again.rewind(1).texts()) == {"e"}


def test_it_stands_down_beside_the_original(dsh, workspace):
    dsh.env["DSH_RECOVERY_DISABLE"] = "checkpoint-resume,interrupted-resume"
    add_script(dsh.install(), "export function apply() {}", "dsh-recover-context")
    chat = Chat(dsh.start(), workspace).ask(write("a"))
    assert (chat.call("state")["reason"]["code"], dsh.bridge()["ui"]) == ("rival", [])
    with declined("rival"):
        chat.rewind(1)
    assert not (dsh.home / "storages" / "recover-context").exists()
