"""Strike a rewind, an undo and a switch at every step, on real dsh: chat and files end up all old or all new."""

import http.client
import itertools
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.rewind_scene import Chat, bash, declined, question, run_headless, running_dsh, write

from dsh_recovery_core.testing import DshError

pytestmark = pytest.mark.xdist_group("rewind-crashes")

SABOTEUR = Path(__file__).parents[2].joinpath("support", "rewind_saboteur.py").read_text(encoding="utf-8")
WORK = "echo new | tee edited excluded; rm deleted; ln -sf new link; mkdir made; echo new > made/inner"


@pytest.fixture(scope="module")
def dsh(tmp_path_factory):
    with running_dsh(tmp_path_factory.mktemp("crashes"), plugins={"saboteur": SABOTEUR}) as dsh:
        yield dsh


class Trial:
    """A pinned session with one turn, which is rewound and asked again. `worked` and `rewound` are its two trees."""

    def __init__(self, dsh, folder):
        folder.mkdir()
        self.dsh, self.chat = dsh, Chat(dsh, folder)
        self.chat.sh("echo old | tee edited excluded deleted; ln -s old link")
        before = self.chat.tree()
        self.chat.ask(bash(WORK))
        dsh.rpc("workspace/pinSession", request={"sessionId": self.chat.id})
        self.worked = self.chat.tree()
        self.rewound = {**before, "excluded": self.worked["excluded"]}
        self.asked = self.rewind_id = self.fork_id = None

    def key(self, action):
        return {"rewind": self.chat.id, "undo": self.rewind_id, "switch": self.fork_id}[action]

    def run(self, action):
        if action == "undo":
            return self.dsh.call("recover-context/undo", rewindId=self.rewind_id)
        if action == "switch":
            return self.dsh.call("recover-context/switch", sessionId=self.fork_id, to=self.chat.id)
        self.asked = question()
        return self.chat.rewind(1, text=self.asked, exclude=["excluded"])

    def strike(self, action, point, how):
        self.dsh.call("saboteur/arm", key=self.key(action), point=point, how=how)
        with suppress(DshError, OSError, http.client.HTTPException):
            self.run(action)

    def check(self):
        """Assert that conversation and files agree, and return whether they stand rewound."""
        dsh, chat = self.dsh, self.chat
        forks = [fork for fork in chat.forks() if not fork.archived]
        if not chat.stored.archived:
            pinned = json.loads((dsh.home / "storages/workspace.json").read_text())["global"]["pinnedSessionIds"]
            assert (chat.tree(), forks, chat.id in pinned) == (self.worked, [], True)
            assert [turn.prompt.text for turn in dsh.sessions.turns(chat.stored)] == chat.questions
            return False
        [fork] = forks
        dsh.wait_for(lambda: dsh.model.asked(self.asked), "the new question")
        dsh.wait_idle(fork.id)
        [request] = dsh.model.asked(self.asked)
        texts = dsh.model.texts(request)
        assert [text for text in texts if "SCRIPT[" in text] == [self.asked]
        assert sum("does not show: excluded." in text for text in texts) == 1, texts
        assert (chat.tree(), "(rewind " in dsh.sessions.title(fork)) == (self.rewound, True)
        self.rewind_id, self.fork_id = chat.call("state")["undo"]["rewindId"], fork.id
        return True

    def ready_for(self, action):
        if self.check() != (action != "rewind"):
            self.run("undo" if action == "rewind" else "rewind")
            self.check()


def steps_of(trial, action):
    trial.ready_for(action)
    trial.strike(action, None, None)
    return trial.dsh.call("saboteur/plots")[trial.key(action)]["steps"]


def unfinished(dsh):
    log = json.loads(dsh.cli("files", "log", "--json").stdout)
    return [each for each in log["rewinds"] if each["state"] == "unfinished"]


def assert_sound(dsh):
    verified = dsh.cli("files", "verify")
    assert verified.returncode == 0, verified.stdout


@pytest.fixture(scope="module")
def trials(dsh, tmp_path_factory):
    """As many as are asked for, and the same ones again for the next test."""
    made, folder = [], tmp_path_factory.mktemp("trials").resolve()

    def take(count):
        with ThreadPoolExecutor(4) as pool:
            made.extend(pool.map(lambda number: Trial(dsh, folder / str(number)), range(len(made), count)))
        return made[:count]

    return take


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("action", "victim"), [("rewind", "dsh"), ("undo", "dsh"), ("rewind", "sidecar")])
def test_a_kill_at_every_step(dsh, trials, action, victim, record_property):
    steps = steps_of(trials(1)[0], action)
    assert {"archive", "commit", "replace", "unlink", "fork" if action == "rewind" else "unarchive"} <= set(steps)
    struck = trials(len(steps))
    with ThreadPoolExecutor(len(struck)) as pool:
        list(pool.map(lambda trial: trial.ready_for(action), struck))
        requests = [pool.submit(trial.strike, action, point, "freeze") for point, trial in enumerate(struck)]

        def frozen():
            plots = dsh.call("saboteur/plots")
            return [(plot := plots.get(t.key(action))) and plot["struck"] and plot["how"] == "freeze" for t in struck]

        dsh.wait_for(lambda: all(each or request.done() for each, request in zip(frozen(), requests, strict=True)))
        points = sum(map(bool, frozen()))
        plots = dsh.call("saboteur/plots")
        # A kill between dsh taking the question and the model getting it would be an ordinary interrupted turn.
        asked = [each.asked for each in struck if "ask" in plots[each.key(action)]["steps"][:-1]]
        dsh.wait_for(lambda: all(map(dsh.model.asked, asked)), "the questions that dsh has taken")
        sidecar = psutil.Process(dsh.bridge()["sidecarPid"])
        sidecar.suspend()  # or it would see dsh go, and stop in good order
        if victim == "dsh":
            dsh.kill()
        sidecar.kill()
    if victim == "dsh":
        dsh.start()
    dsh.wait_for(lambda: dsh.bridge()["state"] == "running" and dsh.bridge()["sidecarPid"] != sidecar.pid)
    dsh.wait_for(lambda: not unfinished(dsh), "every operation to be settled")
    assert {trial.check() for trial in struck} == {False, True}
    assert_sound(dsh)
    assert points >= len(steps) - 2  # a run can need a commit or two fewer
    record_property("points", points)
    print(f"{action}, {victim} killed: {points} points: {steps}")


@pytest.mark.timeout(900)
@pytest.mark.parametrize("action", ["rewind", "undo", "switch"])
def test_a_failure_at_every_step(dsh, trials, action, record_property):
    [trial] = trials(1)
    for point in itertools.count():
        trial.ready_for(action)
        key = trial.key(action)
        trial.strike(action, point, "fail")
        plot = dsh.call("saboteur/plots")[key]
        with declined("unknown-turn"):
            trial.chat.rewind(99)  # any request first settles what is unfinished
        if not plot["struck"]:
            break
    assert trial.check() == (action == "rewind")
    assert unfinished(dsh) == []
    assert_sound(dsh)
    record_property("points", point)
    print(f"{action}, a step fails: {point} points")


def test_a_process_killed_in_a_capture_leaves_the_store_to_the_other(dsh, workspace, tmp_path):
    chat = Chat(dsh, workspace).ask(write("a"))
    dsh.install("headless")
    stalled = tmp_path / "stalled"
    with run_headless(dsh, workspace, question(bash("echo 1 > stall")), STALL=str(stalled)) as headless:
        dsh.wait_for(stalled.exists, "the other process's capture")
        for process in (psutil.Process(headless.pid), *psutil.Process(headless.pid).children(recursive=True)):
            process.kill()
    assert chat.ask(write("b")).rewind(1).texts() == {"stall": "1\n"}
    assert_sound(dsh)


def test_a_preview_waits_for_the_turns_queued_behind_a_slow_first_capture(dsh, workspace):
    (workspace / "gate").write_text("slow to read")
    chat = Chat(dsh, workspace)
    for _ in range(20):
        chat.ask()
    assert chat.preview(20)["question"]["text"] == chat.questions[-1]


def test_of_many_files_only_the_changed_one_is_read(dsh, workspace):
    subprocess.run(
        "for d in $(seq 100); do mkdir $d; (cd $d; touch $(seq 150)); done", shell=True, cwd=workspace, check=True
    )
    chat = Chat(dsh, workspace).ask().ask()
    chat.preview(2)
    before = len(dsh.call("saboteur/reads"))
    chat.ask(bash("echo 1 > 7/7")).preview(3)
    assert set(dsh.call("saboteur/reads")[before:]) == {str(workspace / "7/7")}
