"""Looking through History: by file, by text, and for the first failure."""

from support.history_tools import story

from recover_context.dsh.reading.searching import Failure, SearchRequest, first_failure, search
from recover_context.dsh.reading.steps import Steering

__all__ = ["story"]  # a fixture


def found(story, **fields):
    page = search(story.recovery, SearchRequest(session_id=story.id, **fields))
    return [
        (turn.turn, getattr(part, "step", "edit"), [file.path for file in part.files])
        for turn in page.turns
        for part in (*turn.steps, *turn.edits)
    ]


def test_search_and_versions(story):
    story.ask("touch a.py data.py", "touch b.md", question="Begin")
    story.bench.write("a.py", "mine")
    story.ask("for n in 1 2 3; do touch f$n; done", question="Make MANY")
    assert found(story, path="a.py") == [(1, 1, ["a.py"]), (1, "edit", ["a.py"])]
    assert found(story, text=" B.MD ") == [(1, 2, ["b.md"])]
    assert found(story, text="f3", limit=1) == [(2, 1, ["f3"])]  # past the limit of an ordinary page
    assert found(story, text="many") == [(2, 1, ["f1", "f2", "f3"]), (2, 2, [])]
    assert found(story, text="touch", before=2) == [(1, 1, ["a.py", "data.py"]), (1, 2, ["b.md"])]
    assert found(story, text="%") == []


def test_failed_calls_steering_and_the_first_failure(story):
    def result(text):
        message = {"toolCallId": "c", "content": [{"type": "text", "text": text}]}
        story.events.append(("tool/result", {"turn": story.number, "step": story.steps, "message": message}))

    about = SearchRequest(session_id=story.id)
    with story.turn():
        story.step("touch a")
        result("[exit code: 1] is what it said before")
        story.events.append(("user/message", {"source": {"kind": "user"}, "content": [{"text": "Not that"}]}))
        story.step("touch b")
        result("no\n[exit code: 2]")
    [turn] = story.page().turns
    assert (turn.question, turn.steering) == ("A question", [Steering(1, "Not that")])
    assert [call.failed for step in turn.steps for call in step.calls] == [False, True]
    assert first_failure(story.recovery, about) == Failure(1, 2)
    with story.turn():
        for _ in range(2):
            story.step("touch c")
            story.bench.tracking.tests_ran(story.id, story.number, story.steps, False)
    assert first_failure(story.recovery, about) == Failure(2, 1)
