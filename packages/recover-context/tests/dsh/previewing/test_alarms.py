"""Which losses raise the bar above the composer, what it says, and when it goes."""

import os

import pytest
from support.platform_limits import needing

from recover_context.dsh.previewing.alarms import alarms
from recover_context.engine import Lineage, Revert

pytestmark = needing("deleting open files")
NOTES = "notes/0.md, notes/1.md, notes/10.md and 9 more"


@pytest.fixture
def project(bench):
    bench.git_init()
    bench.write(".gitignore", "*.bin\n.env\n")
    for n in range(12):
        for name in ("src/{}.py", "dist/{}.js", "node_modules/{}/index.js", ".pytest_cache/{}"):
            bench.write(name.format(n), str(n))
    bench.sh("git add .gitignore src && git commit -qm first")
    for n in range(12):
        bench.write(f"notes/{n}.md", f"note {n}")
    bench.write("train.bin", os.urandom(6 << 20))
    return bench


def run(bench, command, turn=1):
    with bench.turn(turn), bench.tool(command=command, step=2):
        bench.sh(command)


def said(bench, language="en"):
    found = alarms(bench.workspace, "s")
    return [" ".join(text.say(language).strip() for text in (each.label, *each.sentences)) for each in found]


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf dist node_modules .pytest_cache",
        "rm -r src",
        "rm notes/1.md notes/2.md",
        "mv notes docs",
        "mv train.bin model.bin",
        "git add notes && git commit -qm notes && git gc -q",
        "git stash -uq",
    ],
)
def test_ordinary_work_raises_nothing(project, command):
    run(project, command)
    assert said(project) == []


def test_nor_does_the_agent_clearing_up_after_itself(project):
    run(project, "git clone -q . copy && mkdir out && cp notes/* out")
    run(project, "rm -rf copy out", turn=2)
    assert said(project) == []


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("rm -rf .git", "The agent deleted .git, with its history. It is saved, and can come back."),
        ("rm -rf .git && git init -q .", "The agent deleted .git, with its history. It is saved, and can come back."),
        ("rm -r notes", f"The agent deleted 12 files that git does not have. Saved: {NOTES}."),
        ("rm train.bin", "The agent deleted 1 file that git does not have. Saved: train.bin."),
        ("cd .. && rm -rf work", "The agent deleted the whole workspace. It is saved, and can come back."),
    ],
)
def test_a_loss_is_told_until_it_is_restored_and_again_after_an_undo(project, command, text):
    run(project, command)
    project.restart()
    assert said(project) == [text]
    button = alarms(project.workspace, "s")[0].button
    project.restore(Revert(Lineage("s"), button.turn, button.step))
    assert (said(project), project.read("notes/3.md"), project.sh("git log --format=%s")) == ([], "note 3", b"first\n")
    project.undo()
    assert said(project) == [text]


def test_bringing_back_only_some_of_it_leaves_the_bar(project):
    run(project, "rm -r notes")
    project.restore(Revert(Lineage("s"), 1, only=("notes/1.md",)))
    assert len(said(project)) == 1


def test_what_could_not_be_saved_is_named_and_outlasts_the_restore(project):
    project.restart(max_rescue_bytes=1 << 20)
    run(project, "rm -r notes train.bin")
    lost = "Could not be saved: train.bin."
    assert said(project) == [f"The agent deleted 13 files that git does not have. Saved: {NOTES}. {lost}"]
    project.rewind(1)
    assert said(project) == [f"The agent destroyed 1 file that could not be saved. {lost}"]
