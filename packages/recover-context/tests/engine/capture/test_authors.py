"""Every change is put down to whoever could have made it, and to nobody if that is not certain."""

import mmap
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.plan_text import plan_lines
from support.rewind_bench import Bench, die, in_child, paths, permissions_enforced, reasons, refused

from dsh_recovery_core import RecoveryError
from recover_context.engine.capture.capturer import Capturer
from recover_context.engine.model.targets import Lineage, Rewind
from recover_context.engine.worktree.scan import Scan


def kept(bench):
    return {item.path: item.author.via or item.author.kind for item in bench.preview(1).kept}


def test_another_sessions_work_is_kept_even_from_another_process(bench, tmp_path):
    other = Bench(tmp_path)
    with bench.turn(1, "B"), other.turn(1, "A"):
        other.edit("a.txt")
    other.engine.close()
    assert [(item.path, item.author.session) for item in bench.rewind(1, "B").kept] == [("a.txt", "A")]
    assert bench.read("a.txt") == "x"


def test_an_edit_tool_owns_its_path_alone(bench):
    with bench.turn(1), bench.tool("a"):
        bench.write("a")
        bench.write("b")
    assert (paths(bench.preview(1).changes), kept(bench)) == (["a"], {"b": "user"})


def test_two_sessions_shells_make_a_change_uncertain_but_a_subagents_does_not(bench):
    with bench.turn(1), bench.tool():
        bench.shell("touch ours")
        other = bench.tracking.before_tool("other", 1)
        bench.write("whose")
        bench.tracking.after_tool(other)
    assert (paths(bench.preview(1).changes), kept(bench)) == (["ours"], {"whose": "concurrent"})


def test_a_subagent_still_running_after_the_turn_is_reversed(bench):
    with bench.turn(1):
        pass
    bench.tracking.before_tool("s", 1, command="echo x > c.txt")
    bench.write("c.txt")
    bench.rewind(1)
    assert bench.tree() == {}


def test_a_background_job_alone_is_uncertain(bench):
    with bench.turn(1):
        job = bench.tracking.job_started("s", 1)
        bench.write("during")
        bench.shell("touch by-shell")
        bench.tracking.after_tool(job)
        bench.write("after")
    assert kept(bench) == {"during": "background-job", "after": "user"}


def test_changes_while_a_call_waits_for_approval_are_uncertain(bench):
    with bench.turn(1), bench.tool() as call:
        bench.tracking.awaiting_approval(call)
        bench.write("waiting")
        bench.tracking.approved(call)
        bench.write("running")
    assert (paths(bench.preview(1).changes), kept(bench)) == (["running"], {"waiting": "approval"})


def test_a_call_left_open_by_a_dead_process_is_uncertain_once(bench):
    def crash():
        bench.tracking.turn_started("s", 1)
        bench.tracking.before_tool("s", 1)
        bench.write("cut")
        die()

    assert in_child(crash)
    bench.restart()
    assert bench.workspace.history.changed_in_turn(Lineage("s"), 1) == ["cut"]
    bench.write("later")
    assert kept(bench) == {"cut": "interrupted", "later": "user"}


@pytest.mark.parametrize("scope", ["agent", "everything"])
def test_a_tool_released_early_is_not_restorable(bench, scope):
    with bench.turn(1):
        bench.write("a", "half")
        call = bench.tracking.before_tool("s", 1)
        bench.write("a", "whole")
        bench.tracking.after_tool(call, released_early=True)
        bench.edit("b")
    assert reasons(bench.rewind(1, scope=scope).not_restorable) == {".": "capture-gap", "a": "capture-gap"}
    assert (set(bench.tree()), bench.read("a")) == ({"a"}, "whole")


def test_a_failed_capture_never_passes_for_a_good_one(bench, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    with bench.turn(1):
        bench.write("users")
        with monkeypatch.context() as patch:
            patch.setattr(Capturer, "capture", full_disk)
            call = bench.tracking.before_tool("s", 1)
        assert "No space" in call.error.message
        bench.tracking.after_tool(call)
        call = bench.tracking.before_tool("s", 1)
        with monkeypatch.context() as patch:
            patch.setattr(Capturer, "capture", full_disk)
            with pytest.raises(RecoveryError):
                bench.tracking.after_tool(call)
        bench.write("whose")
    plan = bench.rewind(1)
    assert (plan.changes, paths(plan.not_restorable), kept(bench)) == ([], [".", "users"], {"whose": "interrupted"})


def test_nested_workspaces_are_not_credited_with_each_others_changes(bench):
    bench.write("inner/seed")
    inner = bench.engine.get(bench.root / "inner")
    inner.tracking.turn_started("in", 1)
    with bench.turn(1), bench.tool():
        call = inner.tracking.before_tool("in", 1, "theirs")
        bench.write("inner/theirs")
        inner.tracking.after_tool(call)
        bench.write("ours")
    call = inner.tracking.before_tool("in", 1)
    with bench.turn(2):
        bench.edit("inner/ours")
    inner.tracking.after_tool(call)
    assert paths(inner.previews.plan(Rewind(Lineage("in"), 1)).changes) == ["theirs"]
    assert paths(bench.preview(1).changes) == ["inner/ours", "ours"]


def test_what_the_watcher_cannot_see_is_found_at_the_end_of_the_turn(bench):
    bench.needs_watcher()
    bench.sh("echo a > linked; ln linked ../alias; echo b > mapped")
    with open(bench.root / "mapped", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory, bench.turn(1):
        bench.write("../alias", "through the link")
        memory[0:1] = b"c"
    assert kept(bench) == {"linked": "unwatched", "mapped": "unwatched"}


def test_sessions_in_parallel_threads_each_own_their_edits(bench):
    def work(session):
        bench.tracking.turn_started(session, 1)
        for number in range(5):
            call = bench.tracking.before_tool(session, 1, f"{session}{number}")
            bench.write(f"{session}{number}", session)
            bench.tracking.after_tool(call)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, "abcd"))
    bench.rewind(1, "a")
    assert set(bench.tree()) == {f"{session}{number}" for session in "bcd" for number in range(5)}


def test_a_write_during_the_checking_scan_keeps_its_author(bench, monkeypatch):
    everything = Scan.everything

    def write_then_scan(scan, **options):
        bench.write("busy", "more")
        return everything(scan, **options)

    with bench.turn(1), bench.tool(command="make > busy"), monkeypatch.context() as patch:
        bench.write("busy", "some")
        patch.setattr(Scan, "everything", write_then_scan)
        plan = bench.preview(1)
    assert (paths(plan.changes), plan.conflicts) == (["busy"], [])


def test_a_call_is_the_author_of_deletions_and_named_paths_beside_another_sessions_job(bench):
    bench.sh("mkdir test src; touch test/a src/b.py src/c.py")
    bench.tracking.job_started("idle", 1)
    with bench.turn(1), bench.tool(command="make clean; cd src && sed -i s/a/b/ *.py; cp -r x 'new dir'"):
        bench.sh("rm -r test; echo new | tee src/b.py src/bundle.js; mkdir 'src/new dir'; touch 'src/new dir/d'")
    plan = bench.rewind(1)
    assert paths(plan.changes) == ["src/b.py", "src/new dir", "src/new dir/d", "test", "test/a"]
    assert reasons(plan.kept) == {"src/bundle.js": "uncertain"}
    assert "No file" not in "\n".join(plan_lines(bench.preview(1)))


def test_only_what_changed_during_this_sessions_own_work_is_listed_as_uncertain(bench):
    job = bench.tracking.job_started("idle", 1)
    with bench.turn(1):
        bench.write("between calls")
        bench.shell("true")
        bench.tracking.after_tool(job)
        bench.tracking.job_started("s", 1)
    bench.write("during its job")
    with bench.turn(2):
        pass
    bench.write("job of an earlier turn")
    assert reasons(bench.preview(1).kept)["between calls"] == "other-author"
    assert reasons(bench.preview(1).kept)["during its job"] == "uncertain"
    assert reasons(bench.preview(2).kept) == {"job of an earlier turn": "other-author"}


def test_a_write_through_mmap_by_a_program_that_exits_is_the_agents(bench):
    bench.write("mapped", "old")
    script = "import mmap; file = open('mapped', 'r+b'); mmap.mmap(file.fileno(), 0)[:] = b'new'"
    with bench.turn(1):
        bench.shell(f'{sys.executable} -c "{script}"')
    bench.rewind(1)
    assert bench.read("mapped") == "old"


def test_the_preview_says_where_a_command_ran_outside_the_workspace(bench):
    with bench.turn(1), bench.tool(command="make", cwd=str(bench.root.parent)):
        pass
    assert reasons(bench.preview(1).items()) == {bench.root.parent.as_posix(): "ran-outside"}


@pytest.mark.parametrize("restarted", [False, True])
def test_a_turn_with_a_read_only_store_is_a_gap_and_nothing_in_it_is_the_users(bench, restarted):
    with bench.turn(1):
        bench.edit("first")
    bench.restart()
    bench.sh(f"chmod -R a-w {bench.store}")
    with permissions_enforced():
        with refused("store-failed"):
            bench.tracking.turn_started("s", 2)
        call = bench.tracking.before_tool("s", 2)
        bench.write("agents")
        with refused("store-failed"):
            bench.tracking.after_tool(call)
    bench.sh(f"chmod -R u+w {bench.store}")
    if restarted:  # only the conversation then knows of turn 2
        bench.restart()
    with bench.turn(3):
        pass
    bench.write("users")
    plan = bench.preview(1, last_turn=3 * restarted)
    assert reasons(plan.not_restorable) == {".": "capture-gap", "agents": "capture-gap"}
    assert (paths(plan.changes), reasons(plan.kept)) == (["first"], {"users": "other-author"})


def test_another_process_can_tell_that_captures_fail_until_one_works(bench, tmp_path, monkeypatch):
    def broken(*_, **__):
        raise OSError(5, "Input/output error")

    other = Bench(tmp_path)
    bench.tracking.warm_up()
    with monkeypatch.context() as patch, refused("store-failed"):
        patch.setattr(Capturer, "capture", broken)
        bench.tracking.turn_started("s", 1)
    assert "Input/output error" in other.tracking.probe()[0].message
    bench.tracking.turn_started("s", 2)
    assert other.tracking.probe() == []
    other.engine.close()


@pytest.mark.parametrize(
    ("command", "group"),
    [
        ("sleep 2; wc -l results.csv && cat results.csv | grep x", "kept"),
        ("cat other >> results.csv", "changes"),
        ("cat other | tee results.csv", "changes"),
    ],
)
def test_a_command_that_only_reads_a_jobs_output_is_not_its_author(bench, command, group):
    bench.tracking.job_started("idle", 1)
    with bench.turn(1), bench.tool(command=command):
        bench.write("results.csv")
    assert paths(getattr(bench.preview(1), group)) == ["results.csv"]
