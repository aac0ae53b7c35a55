"""A file that the agent made may be the only copy of something. It then stays, or is a question."""

import os

import pytest
from support.platform_limits import needing
from support.rewind_bench import paths, reasons, refused

PAPERS = "mkdir ../papers; echo thesis > ../papers/a.pdf; echo notes > ../papers/b.pdf; touch -d yesterday ../papers/*"
ARCHIVE = "mkdir lib-1.0; echo code > lib-1.0/x.c; touch -d yesterday lib-1.0/*; tar czf lib.tgz lib-1.0; rm -r lib-1.0"


def contents(bench):
    return {content for _, content in bench.tree().values()}


@pytest.mark.parametrize(
    "commands",
    [
        ["cp -a ../papers sorted && rm -rf ../papers"],
        ["cp -r ../papers sorted && rm -rf ../papers"],
        ["cp -r ../papers sorted", "rm -rf ../papers"],
        ["cp -r ../papers sorted", "mv sorted docs", "rm ../papers/*"],
        ["mkdir sorted; mv ../papers/* sorted/"],
        ["cp ../papers/*.pdf .", "sh -c 'eval rm -r ../papers'"],
        ["eval 'mv ../pap''ers sorted'"],
        ["cat ../papers/a.pdf > a; cat ../papers/b.pdf > b; rm -r ../papers"],
    ],
)
@pytest.mark.parametrize("rescue", [False, True])
def test_papers_that_were_brought_in_survive_the_loss_of_their_originals(bench, commands, rescue):
    bench.restart(rescue_ignored=rescue)
    bench.sh(PAPERS)
    with bench.turn(1):
        for command in commands:
            bench.shell(command)
    if bench.preview(1).conflicts:
        assert all(each.only_copies == each.paths for each in bench.preview(1).questions)
    bench.rewind(1, on_conflict="keep")
    originals = {path.read_bytes() for path in bench.root.parent.glob("papers/*.pdf")}
    assert contents(bench) | originals >= {b"thesis\n", b"notes\n"}


@pytest.mark.parametrize("copy", ["cp -a", "cp -r"])
def test_a_copy_of_what_still_exists_goes_back_with_no_question(bench, copy):
    bench.sh(PAPERS)
    with bench.turn(1):
        bench.shell(f"{copy} ../papers sorted; echo new > sorted/index")
    bench.rewind(1)
    assert bench.tree() == {}


def test_the_agents_own_scratch_file_is_nobodys_only_copy(bench):
    bench.write("a.py", "old")
    with bench.turn(1):
        bench.shell("echo new > ../scratch")
        os.utime(bench.root.parent / "scratch", (1e9, 1e9))
        bench.shell("mv ../scratch a.py; touch made")
    assert (paths(bench.rewind(1).changes), bench.read("a.py")) == (["a.py", "made"], "old")


@pytest.mark.parametrize("scope", ["agent", "everything"])
@pytest.mark.parametrize(
    "commands", [["tar czf backup.tgz data && rm -r data"], ["tar czf backup.tgz data", "rm -r data"], ["sh pack.sh"]]
)
def test_an_archive_of_what_cannot_come_back_is_a_question(bench, commands, scope):
    bench.sh("mkdir data; echo rows > data/a.csv; echo data/ > .gitignore")
    bench.write("pack.sh", "tar czf backup.tgz data && rm -r data")
    bench.restart(rescue_ignored=False)
    with bench.turn(1):
        for command in [*commands, "touch made"]:
            bench.shell(command)
    assert [each.only_copies for each in bench.preview(1, scope=scope).questions] == [["backup.tgz"]]
    with refused("conflict"):
        bench.rewind(1, scope=scope)
    bench.rewind(1, scope=scope, on_conflict="keep")
    assert {"backup.tgz", "made"} & set(bench.tree()) == {"backup.tgz"}


def test_an_archive_goes_if_a_person_says_so_or_its_files_come_back(bench):
    bench.sh("mkdir data src; echo rows | tee data/a.csv src/a.py; echo data/ > .gitignore")
    bench.restart(rescue_ignored=False)
    with bench.turn(1):
        bench.shell("tar czf src.tgz src && rm -r src")
        bench.shell("tar czf data.tgz data && rm -r data")
    assert reasons(bench.preview(1).conflicts) == {"data.tgz": "unsure"}
    bench.rewind(1, on_conflict="overwrite")
    assert set(bench.tree()) == {".gitignore", "data", "src", "src/a.py"}


@pytest.mark.parametrize(
    "command",
    [
        "sed -i 's/one/unshelve later/' a.py",
        pytest.param("tar xzf lib.tgz", marks=needing("times that tar restores")),
        "tar xzf lib.tgz && mv lib-1.0 vendor",
        "mkdir vendor && tar xzf lib.tgz -C vendor && rm lib.tgz",
        "rm a.py; echo two > b.py",
    ],
)
def test_a_word_or_a_size_is_no_reason_to_keep_a_file(bench, command):
    bench.sh(f"echo one > a.py; {ARCHIVE}")
    original = bench.tree()
    with bench.turn(1):
        bench.shell(command)
    bench.rewind(1)
    assert bench.tree() == original


@needing("times that tar restores")
def test_files_from_an_archive_that_is_gone_for_good_are_a_question(bench):
    bench.sh(f"cd ..; {ARCHIVE}")
    with bench.turn(1):
        bench.shell("tar xzf ../lib.tgz")
    assert bench.preview(1).conflicts == []
    bench.sh("rm ../lib.tgz")
    assert reasons(bench.preview(1).conflicts) == {"lib-1.0/x.c": "unsure"}


def test_files_that_are_rewritten_together_are_not_each_others_origins(bench):
    bench.sh("echo a1 > a; echo b1 > b; echo c1 > c; sleep 0.05")
    with bench.turn(1):
        bench.shell("sed -i s/1/2/ a b c")
    assert paths(bench.rewind(1, exclude={"a"}).changes) == ["b", "c"]


def test_only_output_starts_ticked_among_the_files_of_earlier_conversations(bench):
    with bench.turn(1, "earlier"):
        bench.edit("feature.py")
        bench.shell("mkdir dist; echo built > dist/out.js; echo ran > run.log")
    with bench.turn(1):
        pass
    found = bench.preview(1, first_question=True).leftovers
    assert {item.path: item.ticked for item in found} == {"dist/out.js": True, "feature.py": False, "run.log": True}


@pytest.mark.parametrize(
    "command",
    ["cat ../papers/a.pdf > a.pdf", "eval 'c''p' ../papers/a.pdf .", "sh import.sh ../papers"],
)
def test_what_a_command_made_from_outside_files_is_a_question_once_they_are_gone(bench, command):
    bench.sh(f"{PAPERS}; echo 'cp $1/a.pdf .' > import.sh")
    with bench.turn(1):
        bench.shell(command)
    assert bench.preview(1).conflicts == []
    bench.sh("rm ../papers/*")
    assert reasons(bench.preview(1).items())["a.pdf"] in ("unsure", "only-copy")
