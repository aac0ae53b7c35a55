"""Seeded crashes of real dsh, with every plugin loaded: no continuation doubled, missed or wrong.

The seed fixes the signal, the kind of trial and each delay; what dsh is doing at that instant varies with the
machine. The verdict comes from dsh's logs and the model's requests, never from our own records.
"""

import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from core_helpers import OUR_PLUGINS, bash, write

from dsh_recovery_core.testing import Dsh, script

TRIALS = int(os.environ.get("DSH_RECOVERY_TRIALS", "3"))
KINDS = ("second-kill", "two-dsh", "sidecar-alone", "one-kill")
SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)
CONFIG = "[interrupted-resume]\nstartup_delay_ms = 0\nquiet_ms = 0\nstagger_ms = 100\n"
HANG = {"hang": True}
WORK = [write("a.txt"), bash("sleep 0.2; echo one >> effects"), write("b.txt"), bash("echo two >> effects")]
DELEGATE = {"tool": "subagent", "input": {"description": "Help", "prompt": f"Dig. {script(HANG)}"}}


class Trial:
    def __init__(self, seed, dsh, other, folder):
        self.random = random.Random(seed)
        self.signal = SIGNALS[seed % len(SIGNALS)]
        self.dsh, self.other, self.folder = dsh, other, folder
        self.sessions = {}

    def begin(self, role, *steps):
        (self.folder / role).mkdir()
        session = self.sessions[role] = self.dsh.create_session(self.folder / role)
        self.dsh.prompt(session, f"Be {role}. {script(*steps)}")
        return session

    def set_to_work(self):
        """Three sessions whose fate is certain, then two that the crash catches at any stage."""
        self.begin("finished")
        self.begin("thinking", HANG)
        self.begin("stopped", HANG)
        self.dsh.wait_for(lambda: all(self.dsh.model.asked(f"Be {role}.") for role in self.sessions), "the model")
        self.dsh.rpc("session/cancel", request={"sessionId": self.sessions["stopped"]})
        self.dsh.wait_idle(self.sessions["stopped"])
        self.dsh.wait_idle(self.sessions["finished"])
        self.begin("working", *WORK)
        self.begin("delegating", DELEGATE)
        # Counting requests as well as seconds spreads the instants over the work on a machine of any speed.
        requests = len(self.dsh.model.requests) + self.random.randrange(8)
        self.dsh.wait_for(lambda: len(self.dsh.model.requests) >= min(requests, 11), "the work to get under way")
        time.sleep(self.random.uniform(0, 0.3))

    def restart_and_wait_for_recovery_to_begin(self):
        """Returns at a random instant after a claim: before its message is sent, as it is, or in the new turn."""
        self.dsh.start(wait=False)
        deadline = time.monotonic() + self.dsh.timeout
        while not any(self.dsh.home.glob("dsh-recovery/claims/*/*.json")) and time.monotonic() < deadline:
            time.sleep(0.002)
        time.sleep(self.random.uniform(0, 1.2) ** 3)

    def kill_sidecar(self):
        psutil.Process(self.dsh.wait_for(lambda: self.dsh.bridge().get("sidecarPid"), "the Python side")).kill()

    def one_kill(self):
        self.dsh.kill(self.signal)
        self.dsh.start()

    def second_kill(self):
        self.dsh.kill(self.signal)
        self.restart_and_wait_for_recovery_to_begin()
        self.dsh.kill(self.random.choice(SIGNALS))
        self.dsh.start()

    def sidecar_alone(self):
        """First under running turns, which must be left alone; then in the middle of recovery."""
        self.kill_sidecar()
        log = self.dsh.home / "interrupted-resume" / "resume.log"
        self.dsh.wait_for(lambda: log.read_text().count("] running") > 1, "the new Python side")
        self.dsh.wait_for(lambda: "scan:" in log.read_text().rpartition("] running")[2], "its scan")
        self.dsh.kill(self.signal)
        self.restart_and_wait_for_recovery_to_begin()
        self.kill_sidecar()

    def two_dsh(self):
        """Either both start after the crash, or the second has been watching the first one's live turns."""
        if self.random.random() < 0.5:
            self.other.start()
        self.dsh.kill(self.signal)
        with ThreadPoolExecutor() as pool:
            list(pool.map(Dsh.start, [self.dsh, *([] if self.other.process else [self.other])]))

    def judge(self):
        """How many interruptions there were, and each fault."""
        interruptions, faults = 0, []
        for role, session in self.sessions.items():
            turns, shown = read_turns(self.dsh, session)
            for number, (is_cut, sent) in enumerate(turns, 1):
                # The subagent never ends, so a parent that finished its first turn has lost it.
                due = int(is_cut or ((role, number) == ("delegating", 1) and has_cut_subagent(self.dsh, session)))
                interruptions += due
                if len(sent) != due:
                    faults.append(f"{'missed' if not sent else 'doubled' if due else 'wrong'}: {role}, turn {number}")
            if len(shown) != len(set(shown)):
                faults.append(f"doubled: {role} has one message twice")
            texts = [self.dsh.model.texts(request) for request in self.dsh.model.asked(f"Be {role}.")]
            heard = [Counter(text[:120] for text in each if text.startswith("[Auto-resume")) for each in texts]
            if any(count > 1 for each in heard for count in each.values()):
                faults.append(f"doubled: the model of {role} heard of one turn twice")
            if any(heard) != any(sent for _, sent in turns) or (role == "thinking" and not any(heard)):
                faults.append(f"missed: the model of {role} was not told")
            if role in ("finished", "stopped") and len(turns) != 1:
                faults.append(f"wrong: {role} had another turn")
        return interruptions, faults


def read_turns(dsh, session):
    """Per turn: whether it was cut, and the ids of the continuations that followed it. Then those in the history."""
    turns, shown = [], []
    types = "turn/start", "turn/end", "agent/inbox/spliced", "user/message"
    for kind, data in reversed(list(dsh.sessions.events(dsh.sessions.get(session), *types))):
        if kind == "turn/start":
            turns.append([True, set()])
        elif kind == "turn/end":
            reason = data["reason"]
            turns[-1][0] = reason["kind"] == "interrupted" or reason.get("reason") == {"kind": "disposed"}
        for message in data.get("inserted", [data] if kind == "user/message" else []):
            if message["source"]["kind"] == "interrupted-resume":
                shown.append(message["id"]) if kind == "user/message" else turns[-1][1].add(message["id"])
    return turns, shown


def has_cut_subagent(dsh, session):
    return any(child.last_turn for child in dsh.sessions.subagents(dsh.sessions.get(session)))


def is_at_rest(dsh):
    reply = dsh.get("/api/interrupted-resume/status")
    return reply.status == 200 and all(
        each["decision"] == "skip" and each["code"] != "running" for each in reply.json()["decisions"]
    )


@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", range(TRIALS))
def test_every_interruption_is_continued_exactly_once(seed, dsh, model, workspace):
    kind = KINDS[seed % len(KINDS)]
    model.when("[Auto-resume", bash("ls"), {"text": "Checked, and finished."})
    with Dsh(dsh.home, model) as other:
        trial = Trial(seed, dsh.configure(CONFIG).install().start(), other, workspace)
        assert {each["name"] for each in dsh.bridge()["plugins"] if not each["problem"]} >= set(OUR_PLUGINS.split(","))
        trial.set_to_work()
        getattr(trial, kind.replace("-", "_"))()
        live = [dsh, other] if other.process else [dsh]
        with suppress(TimeoutError):  # the faults say more
            dsh.wait_for(lambda: not trial.judge()[1] and all(map(is_at_rest, live)))
        time.sleep(0.5)  # for a second message, were one on its way
        interruptions, faults = trial.judge()

    log = (dsh.home / "interrupted-resume" / "resume.log").read_text()
    retries = sum("attempt" in line and "may not have arrived" in line for line in log.splitlines())
    print(f"trial {seed}: {kind}, {trial.signal.name}: {interruptions} interruptions, {retries} cut sends, {faults}")
    assert faults == [], log
