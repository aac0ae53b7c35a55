"""A switch leaves exactly the other attempt's files and git state, and the user's own edits."""

import itertools
import random
import shutil
import subprocess

import pytest
from support.faults import VISIBLE, strike
from support.git_bench import everything, git_state, litter
from support.platform_limits import needing
from support.rewind_bench import LINES, Bench, paths, reasons, refused

from recover_context.engine import Choices, Lineage, Reason, Rewind, Switch, Undo


class Attempts:
    """Plays dsh's side. Each attempt is a session that was forked from the current one."""

    def __init__(self, bench):
        self.bench, self.current = bench, "s0"
        self.lineages, self.turns, self.opened = {"s0": Lineage("s0")}, {"s0": 0}, {"s0": []}

    def ask(self, *commands):
        self.turns[self.current] += 1
        with self.bench.turn(self.turns[self.current], self.current):
            for command in commands:
                self.bench.shell(command)

    def rewind(self, turn, scope="agent", **choices):
        line, name = self.lineages[self.current], f"s{len(self.lineages)}"
        self.bench.restore(Rewind(line, turn, scope), **{"git": "if-safe", **choices})
        self.lineages[name] = Lineage(name, ((self.current, turn - 1), *line.ancestors))
        self.turns[name], self.opened[name], self.current = turn - 1, [self.bench.last], name

    def target(self, name):
        return Switch(name, tuple(self.lineages), tuple(self.opened[name]))

    def switch(self, name, **choices):
        plan = self.bench.restore(self.target(name), git="if-safe", **choices)
        self.opened[name].append(self.bench.last)
        self.current = name
        return plan


@pytest.fixture
def attempts(bench):
    return Attempts(bench)


def set_line(bench, path, number, text):
    lines = bench.read(path).splitlines(keepends=True)
    bench.write(path, "".join([*lines[:number], f"{text}\n", *lines[number + 1 :]]))


@pytest.mark.parametrize("seed", range(6))
def test_random_switches_with_the_users_edits_between(bench, attempts, seed):
    """The agent's lines and files follow the attempt. The user's, which are in the same files, only ever add up."""
    chance, names = random.Random(seed), ["a", "d/b", "d/e/c"]
    bench.write("shared", LINES)
    after = {"s0": [{}]}  # by attempt, the agent's work after each turn
    users = {}

    def work():
        state = dict(after[attempts.current][-1])
        attempts.turns[attempts.current] += 1
        with bench.turn(attempts.turns[attempts.current], attempts.current):
            for key in chance.sample([*names, 0, 3], 2):
                state[key] = text = chance.choice(["x", "y", None] if key in names else "xy")  # attempts often agree
                with bench.tool(key if key in names else "shared"):
                    if key not in names:
                        set_line(bench, "shared", key, text)
                    elif text:
                        bench.write(key, text)
                    else:
                        (bench.root / key).unlink(missing_ok=True)
        after[attempts.current].append(state)

    for move in range(40):
        others, history = sorted(after.keys() - {attempts.current}), after[attempts.current]
        action = chance.choice(["work", "work", "edit", "rewind", "switch", "switch", "undone switch"])
        if action == "edit":
            users[line := chance.choice([8, 12, 16])] = f"user {move}"
            set_line(bench, "shared", line, users[line])
        elif action == "rewind" and history[1:]:
            attempts.rewind(turn := chance.randrange(1, len(history)))
            after[attempts.current] = history[:turn]
        elif action == "switch" and others:
            attempts.switch(chance.choice(others))
        elif action == "undone switch" and others:
            bench.restore(attempts.target(chance.choice(others)))
            bench.undo()
            attempts.opened[attempts.current].append(bench.last)
        else:
            work()
        state = after[attempts.current][-1] | users
        wanted = {name: state[name] for name in names if state.get(name)}
        wanted["shared"] = "".join(f"{state.get(n, f'line {n + 1}')}\n" for n in range(20))
        assert {path: data.decode() for path, (_, data) in bench.tree().items() if data} == wanted, (move, action)


@needing("git")
def test_git_follows_even_where_two_attempts_did_the_same(bench, attempts):
    bench.git_init()
    bench.sh("echo 0 > a; git add a; git commit -qm start")
    states = {"start": everything(bench)}
    for name, work in {
        "s0": "echo A > a; git commit -qam A",
        "s1": "echo B > b; git add b",
        "s2": "echo C > c",
    }.items():
        attempts.ask("git switch -qc feature", work)
        states[name] = everything(bench)
        attempts.rewind(1)
    attempts.ask("git switch -qc feature", "echo D > c")
    for name in ("s0", "s1", "s0", "s3", "s2"):
        attempts.switch(name)
        assert name == "s3" or everything(bench) == states[name]
    attempts.rewind(1)
    assert everything(bench) == states["start"]


def commit(name):
    return f"echo {name} > {name}; git add {name}; git commit -qm {name}"


def play(bench, attempts, moves):
    """A capital is an attempt's commit, `u` the user's, and `-` a rewind."""
    bench.git_init()
    bench.sh(commit("start"))
    for move in moves:
        if move == "-":
            attempts.rewind(1)
        elif move == "u":
            bench.sh(commit(move))
        else:
            attempts.ask(commit(move) if move.isupper() else f"echo {move} > {move}")


def git(bench, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=bench.root, text=True).split()


@needing("git")
@pytest.mark.parametrize(("moves", "log"), [("A-Bu", "A start"), ("A-bu", "A start"), ("a-Bu", "start")])
def test_under_a_commit_of_the_users_the_way_forward_gives_that_attempt(bench, attempts, moves, log):
    play(bench, attempts, moves)
    before = git(bench, "log", "--format=%s")
    plan = bench.workspace.previews.plan(attempts.target("s0"), Choices(git="if-safe"))
    [command] = [each.first for each in plan.git if each.first]
    assert not any(each.put_back for each in plan.git)
    bench.sh(command)
    assert all(each.put_back for each in attempts.switch("s0").git)
    assert git(bench, "log", "--format=%s") == log.split()
    assert git(bench, "status", "--porcelain") == ["??", "a"] * (moves[0] == "a") + ["??", "u"]
    assert git(bench, "log", "--format=%s", command.partition("git branch ")[2].split()[0]) == before


@needing("git")
@pytest.mark.parametrize("moves", ["a-B-u", "a-B-uC"])
def test_an_attempt_in_between_is_no_obstacle_under_a_commit_of_the_users(bench, attempts, moves):
    play(bench, attempts, moves)
    assert all(each.put_back for each in attempts.switch("s0").git)
    assert (git(bench, "log", "--format=%s"), git(bench, "status", "--porcelain")) == (["u", "start"], ["??", "a"])


@needing("git")
@pytest.mark.parametrize("moves", ["A-uB", "A-uB-"])
def test_commits_that_cannot_come_back_are_named(bench, attempts, moves):
    play(bench, attempts, moves)
    missing = [each for each in attempts.switch("s0").git if each.brought_back and not each.put_back]
    assert [git(bench, "log", "--format=%s", each.to) for each in missing] == [["A", "start"]]
    assert "u" in git(bench, "log", "--format=%s")


def test_an_edit_that_clashes_is_asked_about_once_and_stays_with_its_attempt(bench, attempts):
    attempts.ask("echo A > a")
    attempts.rewind(1)
    attempts.ask("echo B > b")
    attempts.rewind(1)
    attempts.ask("echo C > c")
    bench.write("c", "mine")
    assert reasons(bench.workspace.previews.plan(attempts.target("s0")).conflicts) == {"c": Reason.CREATED_THEN_EDITED}
    with refused("conflict"):
        attempts.switch("s0")
    attempts.switch("s0", on_conflict="overwrite")
    attempts.switch("s1")
    assert list(bench.tree()) == ["b"]
    attempts.switch("s2")
    assert (list(bench.tree()), bench.read("c")) == (["c"], "mine")


def test_what_a_rewind_took_of_the_users_comes_back(bench, attempts):
    attempts.ask("echo A > a")
    bench.write("notes", "mine")
    left = bench.tree()
    attempts.rewind(1, "everything")
    attempts.ask("echo B > b")
    attempts.switch("s0")
    assert bench.tree() == left


def test_an_unsure_change_is_a_question(bench, attempts):
    attempts.ask("echo A > a")
    attempts.rewind(1)
    with bench.turn(1, "s1"), bench.long_command("pytest"):
        bench.write("notes", "mine")
    assert [each.paths for each in bench.workspace.previews.plan(attempts.target("s0")).questions] == [["notes"]]
    assert paths(attempts.switch("s0", on_conflict="keep").changes) == ["a"]
    assert sorted(bench.tree()) == ["a", "notes"]


@needing("git")
@pytest.mark.parametrize("harm", ["rm .env; echo new > .env.local", "echo x >> ../outside", "mv a b"])
def test_what_was_rescued_or_moved_goes_both_ways(bench, attempts, harm):
    def state():
        files = {name: entry for name, entry in bench.tree().items() if not name.startswith(".git/")}
        return files, bench.read("../outside")

    bench.git_init()
    bench.sh("echo '.env*' > .gitignore; echo key | tee .env a ../outside; git add .; git commit -qm start")
    attempts.ask(harm)
    harmed = state()
    attempts.rewind(1)
    attempts.ask("echo B > c")
    sound = state()
    plan = attempts.switch("s0")
    assert state() == harmed, plan
    plan = attempts.switch("s1")
    assert state() == sound, plan


@needing("git")
@pytest.mark.parametrize("harm", ["rm -rf .git", "rm -rf .git; git init -q"])
def test_a_switch_brings_a_repository_back_and_never_deletes_one(bench, attempts, harm):
    bench.git_init()
    bench.sh("echo 0 > a; git add a; git commit -qm start")
    start = everything(bench)
    attempts.ask(harm)
    attempts.rewind(1)
    assert reasons(attempts.switch("s0").not_restorable) == {".git": "repository-stays"}
    assert everything(bench) == start
    attempts.ask(harm)
    assert attempts.switch("s1").not_restorable == []
    assert everything(bench) == start


@needing("git")
def test_a_switch_brings_back_a_repository_that_an_undo_deleted(bench, attempts):
    play(bench, attempts, "")
    start = everything(bench)
    attempts.ask("rm -rf .git")
    attempts.rewind(1)
    bench.undo()
    attempts.switch("s1")
    assert everything(bench) == start


def test_another_conversations_work_stays(bench, attempts):
    attempts.ask("echo A > a")
    attempts.rewind(1)
    with bench.turn(1, "neighbour"):
        bench.shell("echo N > n")
    attempts.switch("s0")
    assert sorted(bench.tree()) == ["a", "n"]


@needing("git")
def test_a_kill_at_every_step(tmp_path):
    def state():
        return git_state(bench.root), {name: entry for name, entry in bench.tree().items() if name[:4] != ".git"}

    bench = Bench(tmp_path / "live", watch=False)
    attempts = Attempts(bench)
    bench.sh("git init -q --template=; git config user.name t; git config user.email t@example.com")
    bench.sh("echo 0 > a; git add a; git commit -qm start")
    attempts.ask("echo A | tee a first same; git commit -qam A")
    new = state()
    attempts.rewind(1)
    attempts.ask("echo B | tee a second; echo A > same; git commit -qam B")
    old = state()
    bench.restart()
    shutil.copytree(tmp_path / "live", tmp_path / "saved")
    for point in itertools.count():
        struck = strike(bench, "kill", point, lambda _: bench.restore(attempts.target("s0"), git=True), VISIBLE)
        bench.restart()
        for operation in bench.workspace.restores.unfinished():
            bench.workspace.restores.finish(operation.id)
        switches = bench.workspace.restores.all()[1:]
        assert (state(), litter(bench)) == (new if switches else old, []), point
        if not struck:
            break
        bench.restart()
        shutil.rmtree(tmp_path / "live")
        shutil.copytree(tmp_path / "saved", tmp_path / "live")
    bench.restore(Undo(switches[0].id))
    assert (state(), point > 10) == (old, True)
    bench.engine.close()
