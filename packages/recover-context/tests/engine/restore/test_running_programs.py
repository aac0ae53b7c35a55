"""Rewinding while servers, loggers and build watchers go on writing."""

import sys

import pytest
from support.platform_limits import needing
from support.real_programs import named_as_holder, program
from support.rewind_bench import paths, reasons, refused

from recover_context.engine import Choices, Lineage, Rewind

TARGET = Rewind(Lineage("s"), 1)


def confirm(bench, plan_id, **choices):
    return bench.workspace.restores.run(TARGET, Choices(**choices), plan_id)[1]


@pytest.mark.parametrize("existed", [True, False])
def test_a_file_that_is_open_for_writing_is_left_and_its_process_named(bench, existed):
    if existed:
        bench.write("nohup.out", "")
    with program(bench.root, "pass") as server:
        with bench.turn(1), bench.tool():
            server.do("log = open('nohup.out', 'a', buffering=1); print('during', file=log)")
        [item] = bench.rewind(1).kept
        server.do("print('later', file=log)")
    assert (item.reason, item.holders[0].split()[0]) == ("in-use", named_as_holder(server))
    assert bench.read("nohup.out") == "during\nlater\n"
    assert paths(bench.rewind(1, on_conflict="overwrite").changes) == ["nohup.out"]


@needing("POSIX")
def test_a_file_in_use_can_be_ticked_and_one_that_is_only_read_is_restored(bench):
    bench.sh("echo old | tee written read")
    with program(bench.root, "held = open('written', 'a'), open('read')"):
        with bench.turn(1):
            bench.shell("echo new | tee written read")
        assert paths(bench.preview(1).changes) == ["read"]
        bench.rewind(1, include={"written"})
    assert (bench.read("written"), bench.read("read")) == ("old\n", "old\n")


def test_what_the_preview_showed_as_in_use_stays_when_its_process_ends(bench):
    with bench.turn(1):
        bench.shell("echo new > log")
    with program(bench.root, "held = open('log', 'a')"):
        plan_id = bench.preview(1).plan_id
    assert reasons(confirm(bench, plan_id).kept) == {"log": "in-use"}
    assert bench.read("log") == "new\n"


@pytest.mark.parametrize("choices", [{"exclude": {"grows"}}, {"on_conflict": "keep"}])
def test_a_file_that_is_kept_may_go_on_changing(bench, choices):
    with bench.turn(1):
        bench.shell("echo 1 > grows; touch made")
    bench.sh("echo 2 >> grows")
    plan_id = bench.preview(1).plan_id
    bench.sh("echo 3 >> grows; touch unrelated")
    assert paths(confirm(bench, plan_id, **choices).changes) == ["made"]
    assert bench.read("grows") == "1\n2\n3\n"


@pytest.mark.parametrize("working", [False, True])
def test_a_file_that_is_included_may_not_change_after_the_preview(bench, working):
    with bench.turn(1):
        pass
    bench.write("mine", "seen")
    plan_id = bench.workspace.previews.plan(TARGET, working=working).plan_id
    bench.write("mine", "unseen")
    with refused("plan-changed"):
        confirm(bench, plan_id, include={"mine"})
    assert bench.read("mine") == "unseen"


def test_the_preview_of_a_working_session_covers_its_further_changes(bench):
    with bench.turn(1):
        plan_id = bench.workspace.previews.plan(TARGET, working=True).plan_id
        bench.edit("later")
    assert paths(confirm(bench, plan_id).changes) == ["later"]


def test_a_plan_id_serves_only_the_target_that_was_previewed(bench):
    for turn in (1, 2):
        with bench.turn(turn):
            bench.edit(f"f{turn}")
    for plan_id in (bench.preview(2).plan_id, "", "0123456789abcdef"):
        with refused("plan-changed"):
            confirm(bench, plan_id)


def test_output_that_a_build_watcher_rewrites_does_not_stop_the_rewind(bench):
    def rebuild(phase, done, _):
        if phase == "write" and done == 1:
            bench.write("out.js", "rebuilt")

    bench.sh("echo old | tee app.ts out.js")
    with bench.turn(1), bench.tool(command="sed -i s/old/new/ app.ts; node check.js"):
        bench.sh("echo new | tee app.ts out.js")
    bench.last, plan = bench.workspace.restores.run(TARGET, progress=rebuild)
    assert (paths(plan.changes), reasons(plan.kept)) == (["app.ts"], {"out.js": "changed-meanwhile"})
    assert (bench.read("app.ts"), bench.read("out.js")) == ("old\n", "rebuilt")
    assert paths(bench.undo().items()) == ["app.ts"]


def test_an_undo_asks_before_it_passes_over_a_file_in_use(bench):
    bench.write("log", "old")
    with bench.turn(1):
        bench.edit("log", "new")
    bench.rewind(1)
    with program(bench.root, "held = open('log', 'a')"), refused("conflict"):
        bench.undo()
    bench.undo()
    assert bench.read("log") == "new"


@needing("deleting open files")
def test_a_file_in_use_can_be_ticked_although_it_goes_on_changing(bench):
    with bench.turn(1):
        bench.shell("echo started > server.log")
    with open(bench.root / "server.log", "a", buffering=1) as log:
        preview = bench.preview(1)
        assert reasons(preview.kept) == {"server.log": "in-use"}
        print("more", file=log)
        bench.workspace.restores.run(TARGET, Choices(include={"server.log"}), preview.plan_id)
    assert bench.tree() == {}


def test_a_stale_preview_names_the_file(bench):
    bench.write("a.py", "old")
    with bench.turn(1):
        bench.edit("a.py", "new")
    preview = bench.preview(1)
    bench.write("a.py", "mine")
    with refused("plan-changed") as refusal:
        confirm(bench, preview.plan_id)
    assert "a.py" in refusal.value.message


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells of a writer that no list of open files has")
@pytest.mark.parametrize("how", ["mapped and closed", "open by another name"])
def test_a_file_that_a_program_can_write_unseen_is_kept(bench, how):
    bench.needs_watcher()
    bench.write("a", "old")
    with bench.turn(1):
        bench.edit("a", "new")
    with program(bench.root, "import ctypes, os") as writer:
        if how == "mapped and closed":
            writer.do("libc = ctypes.CDLL(None); libc.mmap.restype = ctypes.c_void_p; held = os.open('a', os.O_RDWR)")
            writer.do("memory = libc.mmap(None, 3, 3, 1, held, ctypes.c_long(0)); os.close(held)")
        else:
            writer.do("os.link('a', '../alias'); held = os.open('../alias', os.O_RDWR)")
        [item] = bench.rewind(1).kept
        writer.do("ctypes.memmove(memory, b'own', 3)" if how == "mapped and closed" else "os.write(held, b'own')")
    assert (item.reason, item.holders, bench.read("a")) == ("in-use", ("?",), "own")
