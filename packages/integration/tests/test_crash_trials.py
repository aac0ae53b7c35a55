"""Seeded crashes of real dsh, with every plugin loaded: no continuation doubled, missed or wrong.

The seed fixes the signal, the kind of trial and each delay; what dsh is doing at that instant varies with the
machine. The verdict comes from dsh's logs and the model's requests, never from our own records.

Starting dsh is most of a trial's cost, so the full run (`DSH_RECOVERY_TRIALS`) cuts a crowd of sessions with each kill.
"""

import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest
from support.core_helpers import OUR_PLUGINS, bash, write
from support.resume_helpers import NO_RETRIES
from support.run_helpers import PROGRAM, Run, child_of, kill_tree, shown

from dsh_recovery_core.testing import Dsh, script

FULL_RUN = os.environ.get("DSH_RECOVERY_TRIALS")
KINDS = ("second-kill", "two-dsh", "sidecar-alone", "errors", "headless", "under-run", "one-kill")
SEEDS = range(int(FULL_RUN or 5))
CROWD, JOBS = (24, 3) if FULL_RUN else (0, 1)
SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP) if os.name == "posix" else (signal.SIGTERM,)
CONFIG = "[interrupted-resume]\nstartup_delay_ms = 0\nquiet_ms = 0\nstagger_ms = 100\n"
ERRORS = "continue_after_errors = true\nerror_delays_ms = [300, 300, 300]\n"
HANG = {"hang": True}
WORK = [write("a.txt"), bash("sleep 0.2; echo one >> effects"), write("b.txt"), bash("echo two >> effects")]
ANSWER = "Checked, and finished."
DELEGATE = {"tool": "subagent", "input": {"description": "Help", "prompt": f"Dig. {script(HANG)}"}}


class Trial:
    def __init__(self, seed, dsh, other, folder):
        self.random = random.Random(seed)
        self.signal = SIGNALS[seed % len(SIGNALS)]
        self.dsh, self.other, self.folder = dsh, other, folder
        self.sessions = {}

    def begin(self, role, *steps):
        (folder := self.folder / role.partition(" ")[0]).mkdir(exist_ok=True)
        session = self.sessions[role] = self.dsh.create_session(folder)
        self.dsh.prompt(session, f"Be {role}. {script(*steps)}")
        return session

    def set_to_work(self, crowd):
        """First the sessions whose fate is certain, then two that the crash catches at any stage."""
        self.begin("finished")
        self.begin("thinking", HANG)
        self.begin("stopped", HANG)
        for number in range(crowd):
            self.begin(f"thinking {number}", HANG)
        self.dsh.wait_for(lambda: all(self.dsh.model.asked(f"Be {role}.") for role in self.sessions), "the model")
        self.dsh.rpc("session/cancel", request={"sessionId": self.sessions["stopped"]})
        self.dsh.wait_idle(self.sessions["stopped"])
        self.dsh.wait_idle(self.sessions["finished"])
        self.begin("working", *WORK)
        self.begin("delegating", DELEGATE)
        # Counting requests as well as seconds spreads the instants over the work on a machine of any speed.
        requests = len(self.dsh.model.requests) + self.random.randrange(8)
        self.dsh.wait_for(
            lambda: len(self.dsh.model.requests) >= min(requests, 11 + crowd), "the work to get under way"
        )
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

    def under_run(self):
        """`run` does the restarts. The second kill comes while dsh boots, or during the recovery."""
        first = child_of(self.dsh, self.dsh.process)
        first.send_signal(self.signal)
        self.dsh.wait_for(lambda: not first.is_running(), "dsh to end")
        second = child_of(self.dsh, self.dsh.process)
        if self.random.random() < 0.7:
            self.dsh.wait_for(lambda: any(self.dsh.home.glob("dsh-recovery/claims/*/*.json")), "a claim")
        time.sleep(self.random.uniform(0, 1.2) ** 3)
        second.send_signal(self.random.choice(SIGNALS))
        self.dsh.wait_for(lambda: not second.is_running(), "the second dsh to end")

    def errors(self):
        """An outage fails each session twice, and dsh is killed while they wait or try again."""
        self.dsh.model.when("[Auto-resume] Turn 1 ended early", {"status": 503})
        self.dsh.wait_idle(self.begin("locked-out", {"status": 401}))
        for number in range(CROWD // 2 + 2):
            self.begin(f"limited {number}", {"status": 429})
        self.dsh.wait_for(lambda: self.dsh.model.asked("ended early"), "the first try")
        time.sleep(self.random.uniform(0, 1.5))
        self.one_kill()

    def headless(self):
        """Jobs under `run`, side by side. Each one's dsh gets up to three signals. Returns the faults."""
        with ExitStack() as stack, ThreadPoolExecutor(JOBS) as pool:
            runs = {}
            for role in (f"job {number}" for number in range(JOBS)):
                (folder := self.folder / role).mkdir()
                task = f"Be {role}. {script(*WORK, {'text': ANSWER})}"
                runs[role] = stack.enter_context(Run(self.dsh, folder, "run", "--", "dsh", "headless", task))
            list(pool.map(self.harass, runs, runs.values(), [random.Random(self.random.random()) for _ in runs]))
            return [fault for role, run in runs.items() for fault in self.judge_job(role, run)]

    def harass(self, role, run, chance):
        def wait_for(condition):
            return self.dsh.wait_for(lambda: run.process.poll() is not None or condition(), role)

        for _ in range(3):
            requests = len(self.dsh.model.asked(f"Be {role}."))
            with suppress(psutil.NoSuchProcess):
                victim = wait_for(lambda: psutil.Process(run.process.pid).children())
                if victim is True:  # the job has finished
                    return
                if chance.random() < 0.25:
                    time.sleep(chance.uniform(0, 4))  # it is booting, or only just at work
                else:
                    wait_for(lambda before=requests: len(self.dsh.model.asked(f"Be {role}.")) > before)
                    time.sleep(chance.uniform(0, 0.8))
                victim[0].send_signal(chance.choice(SIGNALS))
                wait_for(lambda process=victim[0]: not process.is_running())

    def judge_job(self, role, run):
        if (outcome := (run.wait(), run.stdout)) != (0, f"{ANSWER}\n"):
            yield f"wrong: {role} ended with {outcome}"
        used = [each.id for each in self.dsh.sessions.all() if each.cwd == str(self.folder / role) and each.last_turn]
        self.sessions[role] = used[0]
        if len(used) > 1 or len(shown(self.dsh, used[0], "user")) > 1:
            yield f"doubled: the task of {role}"
        if not self.dsh.model.asked(f"Be {role}."):
            yield f"missed: the task of {role}"

    def judge(self):
        """How many interruptions there were, and each fault."""
        interruptions, faults = 0, []
        for role, session in self.sessions.items():
            turns, in_history = read_turns(self.dsh, session)
            for number, (is_cut, sent) in enumerate(turns, 1):
                # The subagent never ends, so a parent that finished its first turn has lost it.
                due = int(is_cut or ((role, number) == ("delegating", 1) and has_cut_subagent(self.dsh, session)))
                interruptions += due
                if len(sent) != due:
                    faults.append(f"{'missed' if not sent else 'doubled' if due else 'wrong'}: {role}, turn {number}")
            if len(in_history) != len(set(in_history)):
                faults.append(f"doubled: {role} has one message twice")
            texts = [self.dsh.model.texts(request) for request in self.dsh.model.asked(f"Be {role}.")]
            heard = [Counter(text[:120] for text in each if text.startswith("[Auto-resume")) for each in texts]
            if any(count > 1 for each in heard for count in each.values()):
                faults.append(f"doubled: the model of {role} heard of one turn twice")
            if any(heard) != any(sent for _, sent in turns) or (role.startswith("thinking") and not any(heard)):
                faults.append(f"missed: the model of {role} was not told")
            if role in ("finished", "stopped", "locked-out") and len(turns) != 1:
                faults.append(f"wrong: {role} had another turn")
        return interruptions, faults


def read_turns(dsh, session):
    """Per turn: whether it is due a continuation, and the ids of those that followed it. Then those in the history."""
    turns, in_history = [], []
    types = "turn/start", "turn/end", "agent/inbox/spliced", "user/message"
    for kind, data in reversed(list(dsh.sessions.events(dsh.sessions.get(session), *types))):
        if kind == "turn/start":
            turns.append([True, set()])
        elif kind == "turn/end":
            reason = data["reason"]
            turns[-1][0] = reason["kind"] == "interrupted" or reason.get("reason") == {"kind": "disposed"}
            turns[-1][0] |= reason.get("error", {}).get("status") in (429, 503)
        for message in data.get("inserted", [data] if kind == "user/message" else []):
            if message["source"]["kind"] == "interrupted-resume":
                in_history.append(message["id"]) if kind == "user/message" else turns[-1][1].add(message["id"])
    return turns, in_history


def has_cut_subagent(dsh, session):
    return any(child.last_turn for child in dsh.sessions.subagents(dsh.sessions.get(session)))


def is_at_rest(dsh):
    time.sleep(0.3)  # each look costs dsh a scan
    try:
        reply = dsh.get("/api/interrupted-resume/status")
    except OSError:  # `run` is restarting it
        return False
    return reply.status == 200 and all(
        each["decision"] == "skip" and each["code"] != "running" for each in reply.json()["decisions"]
    )


def try_web(trial, kind):
    dsh, other = trial.dsh, trial.other
    if kind == "errors":
        (dsh.home / "cordis.patch.yml").write_text(NO_RETRIES)
    dsh.configure(CONFIG + (ERRORS if kind == "errors" else ""))
    dsh.start(command=[PROGRAM, "run", "--", "dsh", "web"]) if kind == "under-run" else dsh.install().start()
    try:
        assert {each["name"] for each in dsh.bridge()["plugins"] if not each["problem"]} >= set(OUR_PLUGINS.split(","))
        trial.set_to_work(0 if kind == "errors" else CROWD)
        getattr(trial, kind.replace("-", "_"))()
        live = [dsh, other] if other.process else [dsh]
        with suppress(TimeoutError):  # the faults say more
            dsh.wait_for(lambda: all(map(is_at_rest, live)) and not trial.judge()[1])
        time.sleep(0.5)  # for a second message, were one on its way
        return trial.judge()
    finally:
        if kind == "under-run":
            kill_tree(dsh.process.pid)


def try_headless(trial):
    faults = trial.headless()
    interruptions, more = trial.judge()
    return interruptions, faults + more


@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", SEEDS)
def test_every_interruption_is_continued_exactly_once(seed, dsh, model, workspace):
    kind = KINDS[seed % len(KINDS)]
    model.when("[Auto-resume", bash("sleep 0.5" if kind == "headless" else "ls"), {"text": ANSWER})
    with Dsh(dsh.home, model) as other:
        trial = Trial(seed, dsh, other, workspace)
        interruptions, faults = try_headless(trial) if kind == "headless" else try_web(trial, kind)

    path = dsh.home / "interrupted-resume" / "resume.log"
    log = path.read_text() if path.exists() else ""
    retries = sum("attempt" in line and "may not have arrived" in line for line in log.splitlines())
    print(f"trial {seed}: {kind}, {trial.signal.name}: {interruptions} interruptions, {retries} cut sends, {faults}")
    assert faults == [], log
