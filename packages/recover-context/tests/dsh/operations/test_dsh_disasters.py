"""The worst days, on real dsh with the real programs that cause them."""

import shutil

import pytest
from support.disasters import everything, make_project, rmtree_command
from support.rewind_scene import Chat, bash, listed, running_dsh, write

pytestmark = pytest.mark.xdist_group("disasters")


@pytest.fixture(scope="module")
def homeless_dsh(tmp_path_factory):
    """Its HOME is a scratch folder, in case a command goes astray."""
    with running_dsh(tmp_path_factory.mktemp("disasters"), HOME=str(tmp_path_factory.mktemp("user"))) as dsh:
        yield dsh


@pytest.fixture
def chat(homeless_dsh, tmp_path):
    (project := tmp_path / "project").mkdir()
    make_project(project)
    return Chat(homeless_dsh, project)


@pytest.mark.parametrize("by", ["rm", "a script"])
def test_a_deleted_project_comes_back_from_the_page(chat, by):
    before = everything(chat.folder)
    chat.ask(bash("cd .. && rm -rf project" if by == "rm" else rmtree_command(chat.folder)))
    assert not chat.folder.exists()
    preview = chat.preview(1)
    assert (preview["notRestorable"], preview["conflicts"]) == ([], [])
    fork = chat.rewind(1, planId=preview["planId"])
    assert everything(chat.folder) == before
    assert fork.ask(bash("cp a worked")).tree()["worked"][1] == b"edited\n"
    assert not any("KEY=1" in text for text in fork.context())


@pytest.mark.parametrize("command", ["git clean -fdx", "mkdir ../empty && rsync -a --delete ../empty/ ./"])
def test_what_a_cleaning_removes_comes_back_from_a_terminal(chat, command):
    if "rsync" in command and not shutil.which("rsync"):
        pytest.skip("needs rsync")
    before = everything(chat.folder)
    worked = chat.ask(bash(command)).tree()
    assert ".env" not in worked
    assert chat.files("restore", chat.id, 1, "--yes").returncode == 0
    assert everything(chat.folder) == before
    assert chat.files("undo", "--yes").returncode == 0
    assert chat.tree() == worked


def test_files_outside_the_workspace_are_a_ticked_group_of_their_own(chat, tmp_path):
    files = [tmp_path / "edited", tmp_path / "emptied"]
    for file in files:
        file.write_text("mine\n")
    chat.ask(
        {"tool": "read", "input": {"file_path": str(files[0])}},
        write(str(files[0])),
        bash("sed -i d ../emptied; touch made"),
    )
    assert [file.read_text() for file in files] == ["x", ""]
    assert listed(chat.preview(1)["changes"]) == {"made": "delete"} | dict.fromkeys(map(str, files), "rewrite")
    assert "Outside the workspace, to take back" in chat.files("restore", chat.id, 1, stdin="n\n").stderr
    chat.rewind(1)
    assert [file.read_text() for file in files] == ["mine\n"] * 2
