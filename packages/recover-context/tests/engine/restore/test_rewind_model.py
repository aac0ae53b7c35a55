"""Agents, a user, rewinds, reverts and undos in any order, against a model that knows only who changed which path."""

import itertools
import os
import shutil
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule
from support.platform_limits import has
from support.rewind_bench import LINES, Bench

from recover_context.engine.model.targets import Lineage, Revert, Rewind

PATHS = st.sampled_from(["a", "b", "d", "d/a", "d/e/f"])
VERBS = st.sampled_from(["create", "prepend", "append", "delete", "rename", "chmod", "symlink", "folder"])
ACTS = st.lists(st.tuples(st.sampled_from(["s", "s", "user", "other"]), VERBS, PATHS, PATHS), min_size=1, max_size=5)


def foreign_lines(tree):
    contents = (content for _, content in tree.values() if isinstance(content, bytes))
    return {line for content in contents for line in content.splitlines() if line.startswith((b"user", b"other"))}


def differing(one, other):
    return {path for path in one.keys() | other.keys() if one.get(path) != other.get(path)}


class Rewinding(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.base = Path(tempfile.mkdtemp())
        self.bench = Bench(self.base)
        for path in ("a", "d/a"):
            self.bench.write(path, LINES)
        self.serial = itertools.count()
        self.starts = []  # the tree as each turn began
        self.moved_by_agent = set()  # lines in files that it renamed; a file that it made goes with them
        self.log = []  # (turn, who, paths)

    def teardown(self):
        problems = self.bench.workspace.upkeep.verify().problems
        self.bench.engine.close()
        shutil.rmtree(self.base)
        assert problems == []

    def act(self, who, verb, name, other):
        path, line = self.bench.root / name, f"{who} {next(self.serial)}\n"
        if verb in ("delete", "symlink", "folder") and os.path.lexists(path):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        actions = {
            "create": lambda: self.bench.write(name, line + LINES),
            "prepend": lambda: path.write_text(line + path.read_text()),
            "append": lambda: path.write_text(path.read_text() + line),
            "delete": lambda: None,
            "rename": lambda: path.rename(self.bench.root / other),
            "chmod": lambda: path.chmod(path.stat().st_mode ^ 0o010),
            "symlink": lambda: path.symlink_to(f"/nowhere/{line.strip()}"),
            "folder": lambda: path.mkdir(parents=True),
        }
        with suppress(OSError):
            actions[verb]()

    @rule(acts=ACTS)
    def play_turn(self, acts):
        self.starts.append(self.bench.tree())
        turn = len(self.starts)
        with self.bench.turn(turn):
            for who, verb, path, other in acts:
                before = self.bench.tree()
                self.bench.current = (who, turn)
                by_edit_tool = verb in ("create", "append")
                with nullcontext() if who == "user" else self.bench.tool(path if by_edit_tool else None):
                    self.act(who, verb, path, other)
                if (who, verb) == ("s", "rename"):
                    self.moved_by_agent |= foreign_lines({p: before[p] for p in before if p.startswith(path)})
                self.log.append((turn, who, differing(before, self.bench.tree())))

    def touched(self, test):
        return {path for turn, who, paths in self.log if test(turn, who) for path in paths}

    @precondition(lambda self: self.starts)
    @rule(
        pick=st.integers(0, 9),
        how=st.sampled_from(["agent", "agent", "revert", "everything"]),
        on_conflict=st.sampled_from(["keep", "keep", "overwrite"]),
        undos=st.integers(0, 2),
    )
    def go_back(self, pick, how, on_conflict, undos):
        number = pick % len(self.starts) + 1
        start, before = self.starts[number - 1], self.bench.tree()
        target = Revert(Lineage("s"), number) if how == "revert" else Rewind(Lineage("s"), number, how)
        self.bench.restore(target, on_conflict=on_conflict)
        after = self.bench.tree()
        if how == "everything":
            assert after == start
        else:
            last = number if how == "revert" else len(self.starts)
            ours = self.touched(lambda turn, who: who == "s" and number <= turn <= last)
            theirs = self.touched(lambda turn, who: turn >= number and (who != "s" or turn > last))
            self.check_agent_scope(start, before, after, ours, theirs, on_conflict)
        for count in range(undos):
            self.bench.undo()
            assert self.bench.tree() == (after if count else before)
        self.log.append((len(self.starts), "rewind", differing(before, self.bench.tree())))

    def check_agent_scope(self, start, before, after, ours, theirs, on_conflict):
        for path in differing(before, after) - ours:
            assert path not in before, "only a missing parent folder may be made"
            assert any(each.startswith(path + "/") for each in ours)
        for path in ours:
            if not any(f"{a}/".startswith(f"{b}/") for each in theirs for a, b in [(path, each), (each, path)]):
                assert after.get(path) == start.get(path)
        if on_conflict == "keep":
            assert foreign_lines(before) - foreign_lines(after) <= self.moved_by_agent

    @rule()
    def restart(self):
        self.bench.restart()


TestRewinding = Rewinding.TestCase
TestRewinding.settings = settings(
    max_examples=60 if has("file modes") else 10,  # Wine and the case-insensitive disk are slow
    stateful_step_count=12,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
