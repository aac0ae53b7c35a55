"""Reading history: its pages, and `files log`, `show`, `compare`, `cat` and `export`."""

import json
import os
import random
import shutil
import subprocess

import pytest
from support.history_tools import SESSION, Story, output, refusal, story
from support.platform_limits import needing
from support.rewind_bench import LINES, tree_of
from support.store_samples import load
from support.store_tools import files, files_json, sql

from recover_context import plugin
from recover_context.engine import Lineage, Point
from recover_context.engine.history.diff import Version, patch
from recover_context.engine.store.schema import STORE

__all__ = ["story"]  # a fixture

AWKWARD = r"""
sed -i 's/line 7/seven/' text.txt; printf 'a\r\nB\r\n' > crlf.txt; printf 'caf\351 x' > latin.txt; chmod +x run.sh
head -c 300 /dev/urandom | cat - /dev/zero | head -c 900 > 'a blob.bin'; rm gone.txt empty; : > new-empty
rm link; echo real > link; ln -s text.txt new-link; rm was-file; mkdir was-file; echo x > was-file/inner
echo x > '中文 名.txt'; echo x > "$(printf 'tab\tand"\377')"; printf 'x\0y' > old.bin
"""


def names(files):
    return [each.path for each in files]


def apply(text, folder):
    subprocess.run(["git", "apply", "--whitespace=nowarn", "-"], input=text, cwd=folder, check=True)


def test_a_patch_takes_an_export_to_the_next_point(story, tmp_path):
    bench = story.bench
    for name, content in {"text.txt": LINES, "crlf.txt": "a\r\nb\r\n", "latin.txt": b"caf\xe9", "empty": ""}.items():
        bench.write(name, content)
    bench.sh("echo x | tee run.sh gone.txt was-file; ln -s text.txt link; printf 'x\\0' > old.bin")
    before = bench.tree()
    story.ask(AWKWARD)
    after = bench.tree()
    story.ask("rm -r ./*")
    for number, command in enumerate([("show", "last", "1.1"), ("compare", "last:1", "3f2a:2")]):
        output("export", "last", 1, folder := tmp_path / f"export{number}")
        assert tree_of(folder) == before
        apply(files(*command).stdout_bytes, folder)
        assert tree_of(folder) == after
    assert files("cat", "last", 2, "a blob.bin").stdout_bytes == after["a blob.bin"][1]


@needing("git")
def test_random_edits_give_patches_that_apply(tmp_path):
    chance, text, wanted = random.Random(1), b"", {}
    for number in range(150):
        old = [chance.choice([b"a\n", b"b\n", b"\n", b"%d\n" % n]) for n in range(chance.choice([0, 2, 30, 300]))]
        new = list(old)
        for _ in range(chance.randint(1, 4)):
            at = chance.randint(0, len(new))
            new[at : at + chance.randint(0, 2)] = [b"a\n", b"new\n"][: chance.randint(0, 2)]
        old, new = (b"".join(side) + chance.choice([b"", b"", b"end"]) for side in (old, new))
        if number == 0:  # too different for difflib
            old, new = (b"top\n" + b"".join(b"%s%d\n" % (side, n) for n in range(5000)) for side in (b"x", b"y"))
        (tmp_path / str(number)).write_bytes(old)
        text += patch(b"%d" % number, Version(0o100644, old), Version(0o100644, new))
        wanted[str(number)] = new
    apply(text, tmp_path)
    assert {name: (tmp_path / name).read_bytes() for name in wanted} == wanted


def test_a_page_has_each_step_and_the_users_edits_between_them(story):
    bench = story.bench
    bench.write("a.txt", LINES)
    with story.turn("Fix it"):
        story.step("sed -i 's/line 1$/first/' a.txt; echo x > made.txt; mkdir __pycache__; echo x > __pycache__/c.pyc")
        story.step()
        bench.sh("sed -i 's/line 10/mine/' a.txt")
        story.step("sed -i 's/line 20/last/' a.txt")
        bench.tracking.tests_ran(SESSION, 1, 3, False)
        bench.tracking.tests_ran(SESSION, 1, 3, True)
    bench.write("later.txt")
    story.ask()
    with bench.workspace.access.locked():  # as during a long capture
        second, first = story.page().turns
        shown = output("show", "last", 1)
        assert "later.txt" in output("log", "last")
        assert "+mine" in output("compare", "last:1", "last:2")
        output("export", "last", 2, bench.root.parent / "exported")
        assert output("cat", "last", "1.3", "a.txt") == LINES.replace("line 1\n", "first\n").replace("line 10", "mine")
    steps = [([n for n in names(each.files) if "pyc" not in n], each.tests) for each in first.steps]
    assert steps == [(["a.txt", "made.txt"], None), ([], None), (["a.txt"], "failed"), ([], None)]
    assert [(e.author, e.after_step, names(e.files)) for e in first.edits] == [
        ("user", 2, ["a.txt"]),
        ("user", None, ["later.txt"]),
    ]
    assert (first.question, second.files, second.edits) == ("Fix it", [], [])
    assert ("+first" in shown, "+last" in shown, "+mine" in shown) == (True, True, False)
    change = first.steps[2].files[0]
    assert bench.workspace.history.diff("a.txt", change.first, change.last).text.endswith("-line 20\n+last\n")


def test_pages_reach_every_turn_once(story):
    for number in range(45):
        story.ask(f"echo {number} > {number}.txt")
    seen, before = [], None
    for _ in range(3):
        page = story.page(before)
        seen, before = seen + [(each.turn, names(each.files)) for each in page.turns], page.before
    assert (seen, before) == ([(number + 1, [f"{number}.txt"]) for number in reversed(range(45))], None)


@pytest.mark.parametrize("steps", [0, 120])
def test_paging_up_from_any_turn_misses_none(story, steps):
    for _ in range(7 if steps else 45):
        story.ask(*[None] * steps)
    pages = [story.page(before=2)]
    while pages[-1].newer:
        pages.append(story.page(pages[-1].newer))
    assert {each.turn for page in pages for each in page.turns} == set(range(1, story.number + 1))
    assert len(pages) == (3 if steps else 4)


def test_a_fork_inside_a_turn_has_only_the_steps_that_it_kept(story):
    story.ask("echo 1 > one", "echo 2 > two", "echo 3 > three")
    output("restore", "last", "1.2", "--yes")
    fork = story.fork("session-77", 1, 2)
    fork.ask("echo other > two")
    assert [(each.turn, names(each.files)) for each in fork.page().turns] == [(2, ["two"]), (1, ["one"])]
    assert "two" not in output("show", "77", 1)
    assert "Its points are 1 and 1.1 to 1.1" in refusal("show", "77", "1.2")
    assert "-2\n+other\n" in output("compare", "3f2a:1.3", "77:now", "two")
    assert plugin.recovery_changed_files(fork.recovery, fork.recovery.sessions.get(fork.id)) == ["one", "two"]


def test_the_changed_files_follow_new_work_and_restores(story):
    def changed():
        with story.bench.workspace.access.locked():
            return plugin.recovery_changed_files(story.recovery, story.recovery.sessions.get(SESSION))

    story.ask("echo x > z; echo x > scratch; mkdir d", "rm scratch; echo x > d/a; echo x > run.$((1+1)).log")
    story.bench.write("mine")
    Story(story.bench, story.home, "other").ask("echo x > theirs")
    assert changed() == ["z", "d/a"]
    story.ask("echo x > b")
    assert changed() == ["z", "d/a", "b"]
    output("restore", SESSION, 2, "--yes")
    assert changed() == ["z", "d/a"]
    output("undo", "--yes")
    assert changed() == ["z", "d/a", "b"]


def test_rescued_content_is_given_only_to_one_who_names_the_file(story, tmp_path):
    story.bench.sh("mkdir conf; echo .env > .gitignore; echo SECRET=1 > conf/.env; echo x > conf/a")
    story.ask("rm conf/.env conf/a")
    for arguments in (("show", "last", 1), ("show", "last", 1, "conf"), ("compare", "last:1", "last:now", ".")):
        result = files(*arguments)
        assert ("SECRET" in result.output, "conf/.env" in result.stderr, "-x" in result.stdout) == (False, True, True)
    assert "SECRET" not in repr(story.page())
    assert "conf/.env: It is ignored" in output("export", "last", 1, tmp_path / "all")
    assert sorted(tree_of(tmp_path / "all")) == [".gitignore", "conf", "conf/a"]
    assert "-SECRET=1" in output("show", "last", 1, "conf/.env")
    assert output("cat", "last", 1, "conf/.env") == "SECRET=1\n"
    output("export", "last", 1, tmp_path / "one", "conf/.env")
    assert sorted(tree_of(tmp_path / "one")) == ["conf", "conf/.env"]


@needing("file modes")
def test_export_names_what_it_lacks_and_outlives_the_workspace(story, tmp_path):
    bench = story.bench
    bench.restart(track_size_cap=100)
    bench.sh(
        "mkdir -p dist/x node_modules/p empty; echo x | tee a dist/x/b node_modules/p/c; seq 99 > big; mkfifo pipe"
    )
    story.ask("echo y > a")
    assert "not an empty folder" in refusal("export", "last", 1, ".")
    assert "not an empty folder" in refusal("export", "last", 1, "a")
    assert "No file or folder nope" in refusal("export", "last", 1, tmp_path / "none", "nope")
    os.chdir(tmp_path)
    shutil.rmtree(bench.root)
    report = output("export", "3f2a", "now", "out")
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o700
    assert {name: content for name, (_, content) in tree_of(tmp_path / "out").items()} == {"a": b"y\n", "empty": None}
    assert sorted(line.split(":")[0].strip() for line in report.partition("Not written:\n")[2].splitlines()) == [
        *("big", "dist/", "node_modules", "pipe")
    ]


def test_log_shows_questions_and_files_in_80_columns(story, monkeypatch):
    story.ask("mkdir src; echo 1 > src/a.py", "echo 2 > b.txt", question="写一个解析器 " * 20)
    story.ask("echo 3 > b.txt", question="Then \x1b[2J this")
    output("restore", "last", "2", "--yes")
    text = output("log", "--steps")
    assert max(sum(2 if char > "⹿" else 1 for char in line) for line in text.splitlines()) <= 80
    assert ("Session 3f2a9c1b\n" in text, "1.2    bash echo 2 > b.txt" in text, "\x1b" in text) == (True, True, False)
    monkeypatch.chdir("src")
    [turn] = files_json("log", "last", "--steps", "--path", "a.py")["turns"]
    assert (turn["sessionId"], turn["changed"], [each["step"] for each in turn["steps"]]) == (SESSION, 2, [1])
    assert output("cat", "last", 2, "../b.txt") == output("cat", "last", 2, story.bench.root / "b.txt") == "2\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("show", "last", 9), "Its turns are 1 to 3."),
        (("cat", "last", "2.9", "a"), "Its points are 2 and 2.1 to 2.2."),
        (("restore", "last", "2.9", "--yes"), "Its points are 2 and 2.1 to 2.2."),
        (("show", "last", 1), "Turns that have one: 2 to 3."),
        (("restore", "last", "1.2", "--yes"), "Turns that have one: 2 to 3."),
        (("show", "last", "2.0"), "is not a point"),
        (("show", "last", "now"), "is not a point"),
        (("compare", "last", "last:2"), "is not SESSION:POINT"),
        (("cat", "last", 2, "nope"), "No file nope"),
        (("cat", "last", 2, "../a"), "outside the workspace"),
        (("restore", "last", 2, "nope", "--yes"), "There is no nope"),
        (("show", "nobody", 1), "There is no session"),
    ],
)
def test_a_bad_argument_names_the_good_ones(story, arguments, words):
    for number in range(3):
        story.ask(f"echo {number} > a")
    sql(story.bench, "UPDATE meta SET value = 1 WHERE key = 'horizon'")
    assert words in refusal(*arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        ("diff", "last", 2, "calc.py"),
        ("diff", "last", 2, "src/clac.py"),
        ("restore", "last", 2, "--yes", "--exclude", "calc.py"),
        ("restore", "last", 2, "--yes", "calc.py"),
        ("cat", "last", 2, "calc.py"),
        ("compare", "last:1", "last:2", "src/src/calc.py"),
        ("show", "last", 2, "calc.py"),
    ],
)
def test_a_wrong_path_is_answered_with_the_right_one(story, arguments):
    story.ask("mkdir src; echo 1 | tee src/calc.py src/other.py")
    story.ask("echo 2 | tee src/calc.py src/other.py")
    assert " src/calc.py" in files(*arguments).stderr
    assert story.bench.read("src/other.py") == "2\n"


def test_turns_of_the_first_release_show_whole(story):
    story.id = "s"
    for _ in range(3):
        story.ask(None)
    expected = load(story.bench, "store-v1-rewound")
    turns = story.page().turns
    assert [(each.snapshot, each.steps) for each in turns] == [("kept", [])] * 3
    assert names(turns[1].files) == ["d/a.txt", "made2", "merged.txt"]
    assert output("cat", "s", 2, "d/a.txt") == expected["before"]["2"]["d/a.txt"]
    assert "+two\n" in output("show", "s", 2)
    assert "stored whole" in refusal("restore", "s", "2.2", "--yes")
    assert sql(story.bench, "PRAGMA user_version") == [(len(STORE),)]
    assert story.bench.workspace.history.made_in(Lineage("s"), {}, Point(1))
    assert json.loads(output("log", "s", "--steps", "--json"))["turns"][0]["steps"] == []
