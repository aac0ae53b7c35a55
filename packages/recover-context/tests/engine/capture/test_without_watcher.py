"""With no watcher, a scan is the costly part. Which calls go without one, and that nothing is lost by it."""

import os
import time

import pytest
from support.platform_limits import needs
from support.rewind_bench import LINES, Bench, paths, reasons, refused

from recover_context.engine import Lineage, Rewind
from recover_context.engine.worktree.scan import Scan


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path, watch=False)
    bench.write(".gitignore", ".env\n")
    for name in ("a.py", "b.py", "src/c.py", ".env"):
        bench.write(name, f"{name}\n{LINES}")
    yield bench
    bench.engine.close()


class Scans:
    """Counts the full scans, and makes each take a second by the monotonic clock."""

    def __init__(self, monkeypatch):
        self.count, self.seconds, self.skipped, self.afterwards = 0, 1, 0, lambda: None
        real, clock = Scan.everything, time.monotonic

        def everything(scan, **options):
            found = real(scan, **options)
            self.count, self.skipped = self.count + 1, self.skipped + self.seconds
            self.afterwards()
            return found

        monkeypatch.setattr(Scan, "everything", everything)
        monkeypatch.setattr(time, "monotonic", lambda: clock() + self.skipped)


@pytest.fixture
def scans(monkeypatch):
    return Scans(monkeypatch)


@pytest.mark.parametrize(
    "command",
    ["echo x >> a.py", "rm a.py .env", "mv a.py src/new.py", "cp b.py a.py; echo x > new", "echo x > .env"],
)
def test_a_command_that_names_its_files_needs_no_scan_and_destroys_no_edit(bench, scans, command):
    with bench.turn(1):
        for name in ("a.py", "src/c.py", ".env"):
            bench.write(name, f"the user's {name}")
        before, count = bench.tree(), scans.count
        bench.shell(command)
        assert scans.count == count
    assert bench.tree() != before
    bench.rewind(1)
    assert bench.tree() == before


@pytest.mark.parametrize(
    "command",
    [
        "mkdir empty; echo x >> b.py",
        "rm -r src",
        "rm src/*.py",
        "ln -s src/c.py link; echo x > link",
        "ln src/c.py twin; echo x > twin",
        "echo x > ../twin",
        "echo x > ../link",
        "git add -A; echo x >> b.py",
        "git checkout -q -- src; echo x >> b.py",
    ],
)
def test_a_command_that_can_reach_further_than_it_names_is_still_taken_back_whole(bench, command):
    needs("POSIX")
    bench.git_init()
    bench.sh("git add -A; git commit -qm first; ln -s work/src/c.py ../link")
    if "../twin" in command:
        bench.sh("ln src/c.py ../twin")

    def state():
        files = {path: each for path, each in bench.tree().items() if not path.startswith(".git/")}
        return files, bench.sh("git status --porcelain")

    with bench.turn(1):
        bench.write("src/c.py", "the user's")
        before = state()
        bench.shell(command)
    bench.rewind(1, on_conflict="overwrite", git=True)
    assert state() == before


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude"])
@pytest.mark.parametrize("by", ["a command", "an edit tool"])
def test_a_secret_stays_out_of_the_store_when_the_agent_removes_its_rule(bench, by, rules):
    bench.git_init()
    (bench.root / ".gitignore").replace(bench.root / rules)
    with bench.turn(1):
        bench.shell(f"echo > {rules}") if by == "a command" else bench.edit(rules, "")
    with bench.workspace.access.locked() as (store, _):
        assert not store.index.load().get(b".env").digest


def test_what_the_user_saves_elsewhere_during_such_a_command_is_theirs(bench):
    with bench.turn(1), bench.long_command("echo x >> a.py; sleep 14", run="echo x >> a.py"):
        bench.write("b.py", "mine")
    assert paths(bench.rewind(1).changes) == ["a.py"]
    assert bench.read("b.py") == "mine"


def two_scripts(bench, scans, *, waits=True, second="./second", meanwhile=lambda: None):
    """Returns how many scans lie between them. The user works `meanwhile`, when the first scan has just passed."""
    bench.workspace.capture()
    time.sleep(0.03)  # so that no stamp is too new to trust
    with bench.turn(1):
        with bench.tool(command="./first"):
            bench.write("first", "x")
            count, at, scans.afterwards = scans.count, time.time(), meanwhile
        scans.afterwards = lambda: None
        with bench.tool(command=second, at=at if waits else time.time() + 1):
            count = scans.count - count
            (bench.root / "a.py").unlink()
    return count


def test_a_call_that_was_waiting_for_a_scan_needs_no_second_one(bench, scans):
    before = bench.tree()
    assert two_scripts(bench, scans) == 1
    bench.rewind(1)
    assert bench.tree() == before


@pytest.mark.parametrize("why", ["it came later", "it names the file", "it names the folder", "the capture was slow"])
def test_but_it_looks_again_if(bench, scans, why):
    def save():
        bench.write("a.py", "mine")
        scans.skipped += 5 * (why == "the capture was slow")
        scans.afterwards = lambda: None

    second = {"it names the file": "./second; rm a.py", "it names the folder": "./second; rm -r ./"}.get(why, "./2")
    two_scripts(bench, scans, waits=why != "it came later", second=second, meanwhile=save)
    bench.rewind(1)
    assert bench.read("a.py") == "mine"


@pytest.mark.parametrize(
    ("call", "late"),
    [
        ({"command": "echo x >> a.py"}, "save"),
        ({"command": "./script"}, "save"),
        ({"command": "./script"}, "delete"),
        ({"path": "a.py"}, "save"),
    ],
)
def test_what_was_done_between_a_calls_end_and_its_capture_is_a_question(bench, call, late):
    needs("times finer than a second")
    with bench.turn(1):
        running = bench.tracking.before_tool("s", 1, **call)
        bench.sh("echo x >> a.py")
        ended = time.time()
        time.sleep(0.05)
        bench.write("a.py", "mine") if late == "save" else (bench.root / "a.py").unlink()
        bench.tracking.after_tool(running, ended=ended)
    worked = bench.tree()
    assert reasons(bench.preview(1).conflicts) == {"a.py": "unsure"}
    with refused("conflict"):
        bench.rewind(1)
    bench.rewind(1, on_conflict="keep")
    assert bench.tree() == worked


def test_a_late_capture_asks_nothing_if_nobody_worked_meanwhile_or_a_date_is_in_the_future(bench):
    before = bench.tree()
    with bench.turn(1):
        running = bench.tracking.before_tool("s", 1, command="rm b.py; echo x >> a.py; touch -d tomorrow new")
        bench.sh("rm b.py; echo x >> a.py; echo > new")
        os.utime(bench.root / "new", (time.time() + 86400,) * 2)
        ended = time.time()
        time.sleep(0.05)
        bench.tracking.after_tool(running, ended=ended)
    bench.rewind(1)
    assert bench.tree() == before


def previewed(bench, scope="agent", work="echo x >> src/c.py; mkdir -p src/new; echo x > src/new/made"):
    """Returns the target and its preview, after which every stamp is old enough to be trusted."""
    needs("times finer than a second")
    bench.write("far/away/file", "old")
    with bench.turn(1):
        bench.shell(work)
    time.sleep(0.03)
    return Rewind(Lineage("s"), 1, scope), bench.preview(1, scope=scope)


def test_confirming_needs_no_scan_and_an_edit_elsewhere_stays_the_users(bench, scans):
    request = previewed(bench)
    bench.write("far/away/file", "mine")
    count = scans.count
    bench.confirm(*request)
    assert (scans.count, bench.read("src/c.py")) == (count, f"src/c.py\n{LINES}")
    assert reasons(bench.preview(1).kept) == {"far/away/file": "other-author"}


@pytest.mark.parametrize("after", ["the preview", "the check"])
@pytest.mark.parametrize("mine", ["src/new/mine", "src/beside", ".gitignore"])
def test_but_it_scans_if_anything_has_changed_on_the_way_to_its_files(bench, mine, after):
    request = previewed(bench)
    if after == "the preview":
        bench.write(mine, "mine")
    done = bench.confirm(*request, lambda: after == "the check" and bench.write(mine, "mine"))
    assert (reasons(done.kept)[mine], bench.read(mine)) == ("other-author", "mine")


def test_confirming_scans_if_a_call_has_run_since_the_preview(bench):
    request = previewed(bench)
    bench.tracking.before_tool("other", 1, command="./script")
    bench.write("far/away/file", "the call's")
    assert paths(bench.confirm(*request).kept) == ["far/away/file"]


def test_confirming_a_return_for_everyone_scans(bench):
    request = previewed(bench, "everything")
    bench.write("far/away/file", "mine")
    with refused("plan-changed"):
        bench.confirm(*request)


@pytest.mark.parametrize("work", ["echo x >> .gitignore", "chmod 700 far"])
def test_an_edit_that_the_capture_after_the_writes_would_find_is_found_before_them(bench, work):
    needs("file modes")
    request = previewed(bench, work=work)
    bench.write("far/away/file", "mine")
    assert reasons(bench.confirm(*request).kept) == {"far/away/file": "other-author"}
