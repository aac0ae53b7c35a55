"""How long a turn waits for the plugins. Two dsh, one with them and one without, take turns at the same work."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from contenders import Ours
from measuring import Figure
from on_dsh import SETTLE_SECONDS, altered_python, edits_and_commands
from trees import Tree

from dsh_recovery_core.setup.patch import WEB_FIX
from dsh_recovery_core.setup.runtime import find_dsh
from dsh_recovery_core.testing import Dsh, ScriptedModel, script

_CALLS, _FILES, _THINKING = 30, 40_000, 0.5


def turn(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    """The model answers at once, which is the worst case."""
    tree = trees[0]
    without, with_plugins = _compare(scratch, tree.copy, lambda number: edits_and_commands(tree, number), repeats, 20)
    yield Figure(f"Turn of 20 edits and 10 shell calls in {tree.name}, no plugins", without, "s")
    yield Figure("The same with the three plugins", with_plugins / without, "× as long", at_most=1.08)


def unwatched(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    def make_tree(folder: Path) -> Path:
        return trees[0].sample(folder, _FILES)

    without, with_plugins = _compare(scratch, make_tree, _commands, min(repeats, 3), 18, watch=False)
    with closing(Ours(scratch / "equipped-tree", watch=False)) as ours:
        ours.start()
        scan = statistics.median(ours.measure(ours.capture).wall for _ in range(11))
    yield Figure(f"Turn of {_CALLS} commands, each after {_THINKING} s of thinking, no plugins", without, "s")
    yield Figure(f"A bare scan of its {_FILES:,} files", scan * 1000, "ms")
    yield Figure("Waiting for the plugins, with no watcher", (with_plugins - without) / scan, "scans", at_most=20)


def _commands(number: int) -> str:
    """Of every five, two only read, one names what it writes, and two run a script."""
    commands = []
    for index in range(_CALLS // 5):
        path = f"made-{number}/{index}"
        first, second = (f'python3 -S -c \'open("{path}.{end}", "w").write("x")\'' for end in "ab")
        commands += ["ls part-0", f"echo x >> {path}", first, f"grep -n x {path}", second]
    calls = ({"tool": "bash", "input": {"command": each, "description": "Work"}} for each in commands)
    return script(*(step | {"pause": _THINKING} for step in (*calls, {"text": "done"})))


def _compare(
    scratch: Path,
    make_tree: Callable[[Path], Path],
    work: Callable[[int], str],
    repeats: int,
    made: int,
    *,
    watch: bool = True,
) -> list[float]:
    """A turn's seconds without the plugins and with them. Turn N must leave `made` files in the folder `made-N`."""
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel())
        bare, equipped = (stack.enter_context(Dsh(scratch / name, model, timeout=300)) for name in ("bare", "equipped"))
        bare.start(command=(find_dsh(), "web", "--patch", str(WEB_FIX)), wait=False)
        if not watch:
            equipped.python = altered_python(scratch / "python", "unwatched")
        equipped.install().start()
        folders = {dsh: make_tree(scratch / f"{dsh.home.name}-tree") for dsh in (bare, equipped)}
        times = {dsh: [] for dsh in folders}
        time.sleep(SETTLE_SECONDS)
        warm_up = 2 if watch else 1
        for number in range(warm_up + repeats):
            for dsh in list(folders)[:: 1 if number % 2 else -1]:
                (output := folders[dsh] / f"made-{number}").mkdir()
                session = dsh.create_session(folders[dsh])
                times[dsh].append(_timed_turn(dsh, model, session, work(number)))
                if len(list(output.iterdir())) != made:
                    raise SystemExit("A tool call of the scripted turn failed.")
                if dsh is equipped:
                    plan = dsh.call("recover-context/preview", sessionId=session, turn=1)
                    if sum(each["path"].startswith(output.name) for each in plan["changes"]) != made:
                        raise SystemExit("The turn's changes were not all captured as the agent's.")
    return [statistics.median(each[warm_up:]) for each in times.values()]


def _timed_turn(dsh: Dsh, model: ScriptedModel, session: str, prompt: str) -> float:
    """By the times in dsh's own log. Nothing polls dsh meanwhile."""
    time.sleep(1)
    model.requests.clear()
    dsh.prompt(session, prompt)
    dsh.wait_for(lambda: len(model.requests) > _CALLS)
    time.sleep(1)
    dsh.wait_idle(session)
    end, start = (at for at, *_ in dsh.sessions.timed_events(dsh.sessions.get(session), "turn/start", "turn/end"))
    return (end - start) / 1000
