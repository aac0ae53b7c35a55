"""Every list and count of changed files agrees, and none has a cache in it."""

import pytest
from support.history_tools import SESSION, story
from support.rewind_bench import paths
from support.store_tools import files

from recover_context.engine import Lineage

__all__ = ["story"]  # a fixture

FILL = "mkdir -p {0}/v; touch {0}/CACHEDIR.TAG; echo {1} | tee {0}/v/a {0}/v/b"


@pytest.mark.parametrize("folder", [".mypy_cache", ".ruff_cache", "unheard-of"])
def test_a_cache_is_taken_back_and_never_listed(story, folder):
    bench, lineage = story.bench, Lineage(SESSION)
    bench.write("app.py", "old")
    before = bench.tree()
    story.ask("echo new > app.py", FILL.format(folder, 1))
    history = bench.workspace.history
    assert history.changed_in_turn(lineage, 1) == history.changed_files(lineage) == ["app.py"]
    assert history.turns()[0].changed == story.page().turns[0].file_count == 1
    assert folder not in files("show", "last", 1).output
    assert paths(bench.rewind(1, SESSION).items()) == ["app.py"]
    assert bench.tree() == before
    assert bench.workspace.restores.changed_paths(bench.last) == ["app.py"]
    assert paths(bench.undo().items()) == ["app.py"]
    assert bench.read(f"{folder}/v/a") == "1\n"


@pytest.mark.parametrize("folder", [".pytest_cache", "unheard-of"])
@pytest.mark.parametrize("command", [FILL.format("{0}", 22), "rm -r {0}"], ids=["rewritten", "deleted"])
def test_a_cache_that_cannot_go_back_is_no_loss_and_no_question(bench, folder, command):
    bench.sh(FILL.format(folder, 1))
    with bench.turn(1):
        bench.shell(command.format(folder))
    bench.sh(FILL.format(folder, 333))
    assert bench.rewind(1).items() == []
    assert bench.read(f"{folder}/v/a") == "333\n"


def test_a_cache_is_no_leftover(bench):
    with bench.turn(1, "earlier"):
        bench.shell("touch made .eslintcache")
    with bench.turn(1):
        pass
    assert paths(bench.preview(1, first_question=True).leftovers) == ["made"]


def test_what_git_tracks_or_an_edit_tool_writes_is_no_cache(bench):
    bench.git_init()
    bench.write("old.pyc")
    bench.sh("git add old.pyc; git commit -qm one; mkdir .ruff_cache")
    with bench.turn(1):
        bench.shell("rm old.pyc")
        bench.edit(".ruff_cache/notes.md")
    listed = bench.workspace.history.changed_in_turn(Lineage("s"), 1)
    assert listed == paths(bench.preview(1).changes) == [".ruff_cache/notes.md", "old.pyc"]


def test_a_folder_of_tracked_files_is_no_build_output(bench):
    bench.git_init()
    bench.sh("mkdir -p build web/build; touch build/make.py build/new.py web/build/a.js; git add build/make.py")
    bench.workspace.capture()
    with bench.workspace.access.reading() as store:
        index = store.index.load()
    assert [bool(index.role_of(path)) for path in (b"build/new.py", b"web/build/a.js")] == [False, True]
