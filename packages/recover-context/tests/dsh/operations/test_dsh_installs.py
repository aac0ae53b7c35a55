"""After a package upgrade is taken back, the user and the model both get the install command."""

from support.rewind_scene import bash

ADVICE = "Run `pnpm install` in web."


def test_the_preview_the_terminal_the_bar_and_the_model_give_the_command(chat):
    chat.sh("mkdir -p web/node_modules/left-pad; cd web; echo 1 > package.json; echo 1 > pnpm-lock.yaml")
    chat.ask().ask(bash("cd web; echo 2 > package.json; echo 2 > pnpm-lock.yaml; mkdir node_modules/new"))
    assert any(ADVICE in note["text"] for note in chat.call("view", turn=2)["notes"])
    assert ADVICE in chat.files("restore", chat.id, 2, "--yes").stdout
    chat.undo()
    fork = chat.rewind(2)
    assert ADVICE in "".join(fork.call("state")["undo"]["leftUndone"])
    assert ADVICE in "".join(fork.notes())
    assert (chat.folder / "web/pnpm-lock.yaml").read_text() == "1\n"
