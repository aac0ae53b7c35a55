"""Seeded random work on real dsh, with a user who saves, commits and switches branches during the agent's commands.

Under default choices, all of the user's bytes and commits survive, or the rewind asks. The files and git judge that.
"""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.random_work import SEEDS, SOURCES, Play, marks, unnamed
from support.rewind_scene import bash, write

from dsh_recovery_core.testing import DshError

PAST_THE_RULE = 2.2  # seconds: what is saved during a script's first two counts as the script's
# Each of these waits at the pipe `../gate` while the user works.
READERS = ["cat ../gate", "git log --oneline | head -3; cat ../gate"]
KNOWN = ["echo {mark} > {mark}.txt; cat ../gate"]
SCRIPTS = [
    "sh ../test.sh",
    "sh ../test.sh {source}; git status -s",
    "sed -n 1,5p .env; sh ../test.sh",
    "sed -i '{line}s/$/ {mark}/' {source}; sh ../test.sh",
    "git commit -q --allow-empty -m {mark}; sh ../test.sh",
    "git checkout -q -b {mark}; sh ../test.sh",
    "sh ../test.sh {source} {mark}",
]
QUICK = [
    "sed -i '{line}s/$/ {mark}/' {source}",
    "mv {source} {other}",
    "rm {source}",
    "mv ../papers/{paper} {mark}.txt",
    "cp -a ../papers {mark} && rm -r ../papers",
    "cp -r ../papers {mark}",
    "rm ../papers/{paper}",
    "tar cf {mark}.tar -C .. papers && rm -r ../papers",
]


class Meanwhile(Play):
    def __init__(self, chat, seed):
        super().__init__(chat, seed)
        self.outside, self.commits, self.branches = self.folder.parent, set(), set()
        os.mkfifo(self.outside / "gate")
        (self.outside / "test.sh").write_text('cat ../gate; [ -z "$2" ] || echo "$2" >> "$1"\n')
        (self.outside / "papers").mkdir()
        for name in "ab":
            (paper := self.outside / "papers" / name).write_text(f"USER{next(self.marks)}\n")
            os.utime(paper, (1e9, 1e9))
        chat.sh(f"git checkout -qb side; echo USER{next(self.marks)} >> src/d.txt; git commit -qam side")
        chat.sh("git checkout -q main")

    def turn(self):
        rng, steps, pauses = self.rng, [], []
        for _ in range(rng.randint(1, 3)):
            mark, (source, other) = f"AGENT{next(self.marks)}", rng.sample(SOURCES, 2)
            kind = rng.choices([READERS, KNOWN, SCRIPTS, QUICK, None], [1, 1, 3, 4, 1])[0]
            if kind is None:
                steps.append(write(f"notes/{mark}.md", mark))
                continue
            values = {"mark": mark, "source": source, "other": other, "line": rng.randint(1, 12)}
            steps.append(bash(command := rng.choice(kind).format(**values, paper=rng.choice("ab"))))
            print("The agent runs:", command)
            pauses += [] if kind is QUICK else [PAST_THE_RULE * (kind is SCRIPTS)]
        with ThreadPoolExecutor() as pool:
            user = pool.submit(lambda: [self.work_after(pause) for pause in pauses])
            self.chat.ask(*steps)
            user.result()

    def work_after(self, pause):
        gate = self.chat.dsh.wait_for(self.open_gate, "the command to start")
        with gate:
            time.sleep(pause)
            self.user_edits()
            act = self.rng.choice(["", "", "commit", "new branch", "switch"])
            print("The user does in git:", act or "nothing")
            if act == "commit" and self.try_git(f"commit -qa --allow-empty -m mine{next(self.marks)}"):
                self.commits.add(self.git("rev-parse HEAD").strip())
            elif act == "new branch" and self.try_git(f"checkout -qb {(name := f'mine{next(self.marks)}')}"):
                self.branches.add(name.encode())
            elif act == "switch":
                self.try_git("checkout -q side")

    def open_gate(self):
        try:
            gate = os.open(self.outside / "gate", os.O_WRONLY | os.O_NONBLOCK)
        except OSError:  # nobody reads it yet
            return None
        (self.outside / "gate").unlink()  # the next command gets a pipe of its own
        os.mkfifo(self.outside / "gate")
        return open(gate, "wb")

    def try_git(self, arguments):
        return subprocess.run(f"git {arguments}", shell=True, cwd=self.folder, capture_output=True).returncode == 0

    def users_marks(self):
        papers = {path: (0, path.read_bytes()) for path in self.outside.glob("papers/*")}
        return marks(self.tree() | papers, b"USER")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_what_the_user_does_during_commands_survives_or_the_rewind_asks(either_chat, seed):
    chat = either_chat
    play, starts = Meanwhile(chat, seed), {}
    for turn in range(1, play.rng.randint(1, 2) + 1):
        starts[turn] = play.tree()
        play.turn()
    turn, worked, users, git_state = play.rng.choice(list(starts)), play.tree(), play.users_marks(), play.git_state()
    plan = chat.preview(turn, git="if-safe")
    options = {"turn": turn, "planId": plan["planId"], "git": any(each["putBack"] for each in plan["git"])}
    try:
        outcome = chat.call("rewind", **options)
        print("It asked nothing.")
    except DshError as refusal:
        assert (refusal.code, play.tree(), play.git_state()) == ("conflict", worked, git_state)  # noqa: PT017
        print("It asked about", [(each["path"], each["reason"]) for each in plan["conflicts"]])
        outcome = chat.call("rewind", **options, onConflict="keep")

    assert users - play.users_marks() == set()
    assert play.commits <= set(play.git("rev-list --branches").split())
    assert play.branches <= set(play.git("branch --format='%(refname:short)'").split())
    undone, rewound = marks(worked, b"AGENT") - marks(starts[turn], b"AGENT"), play.tree()
    left = {path for path in rewound if marks({path: rewound[path]}, b"AGENT") & undone}
    assert unnamed(left, outcome["kept"], outcome["notRestorable"], plan["conflicts"]) == set()
    chat.dsh.call("recover-context/undo", rewindId=outcome["rewindId"])
    assert (play.tree(), play.git_state()) == (worked, git_state)
