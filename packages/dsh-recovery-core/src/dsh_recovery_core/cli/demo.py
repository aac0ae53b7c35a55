"""`demo`: a tour on a real dsh, in a scratch home, with a scripted model."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.plugins.loading import installed
from dsh_recovery_core.setup.runtime import GET_DSH, which_dsh

if TYPE_CHECKING:
    from dsh_recovery_core.testing import Dsh, ScriptedModel

_WIDTH = 80
NO_WAITING = "[interrupted-resume]\nstartup_delay_ms = 0\nquiet_ms = 0\n"


@click.command()
def demo() -> None:
    """Watch a deleted project return, a crash, a hand-over and a rewind. Needs no API key."""
    from dsh_recovery_core.testing import Dsh, DshError, ScriptedModel

    if which_dsh() is None:
        raise RecoveryError("no-dsh", f"The demo starts a dsh of its own, and found none. {GET_DSH}")
    started = time.monotonic()
    plugins = {candidate.name for candidate in installed()}
    click.echo("This is the real dsh, in a scratch folder.\nIts model is scripted: nothing leaves this machine.")
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model, Dsh(Path(scratch, "home"), model) as dsh:
        dsh.configure(NO_WAITING)
        try:
            dsh.install().start()
            for name, (plugin, title, scene) in _SCENES.items():
                click.secho(f"\n{plugin}: {title}", bold=True)
                if plugin in plugins:
                    (folder := Path(scratch, name)).mkdir()
                    scene(dsh, model, folder)
                else:
                    _say("Skipped: this plugin is not installed.")
            dsh.stop()  # after a kill, the sidecar could still write to the folder while it is being removed
        except (DshError, TimeoutError) as error:
            raise RecoveryError("demo-failed", f"The demo failed: {error}") from None
    click.echo(f"\nDone in {time.monotonic() - started:.0f} s. For real work, run `dsh-recovery web`.")


def _lost_project(dsh: "Dsh", model: "ScriptedModel", folder: Path) -> None:
    if sys.platform == "win32" or shutil.which("git") is None:
        _say("Skipped: this scene needs git and a POSIX shell.")
        return
    _git(folder, "init")
    files = {".gitignore": ".env\n", "shop.py": "CART = []\n", "pay.py": "def pay(): ...\n"}
    for name, text in files.items():
        (folder / name).write_text(text)
        _git(folder, "add", name)
        _git(folder, "commit", "-m", f"Add {name}")
    (folder / ".env").write_text("API_KEY=only-copy\n")
    (folder / "shop.py").write_text("CART = ['not committed']\n")
    before = _state_of(folder)
    _say(f"Your project has 3 unpushed commits, an uncommitted edit, and an ignored .env. Files: {_names(folder)}")

    question = "Clean up the build."
    model.when(question, shell_step(f"rm -rf {shlex.quote(str(folder))}", "Clean up"))
    dsh.ask(session := dsh.create_session(folder), question)
    if folder.exists():
        raise RecoveryError("demo-failed", "The demo failed: its agent could not delete the scratch project.")
    _say(f"You ask: {question} The agent runs rm -rf on the whole project.", "The folder is gone. You run:")
    _quote(f"dsh-recovery files restore {session} 1")
    done = dsh.cli("files", "restore", session, "1", "--yes")
    if done.returncode or not folder.exists() or _state_of(folder) != before:
        raise RecoveryError("demo-failed", f"The project did not come back as it was. {done.stdout}{done.stderr}")
    _say(f"Files: {_names(folder)}", "Every file is as it was, and so is git status. git fsck passes. git log:")
    _quote(_git(folder, "log", "--oneline"))


def _state_of(folder: Path) -> object:
    _git(folder, "fsck", "--strict")
    files = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    return files, _git(folder, "log", "--format=%H"), _git(folder, "status", "--porcelain", "--ignored")


def _git(folder: Path, *arguments: str) -> str:
    """Without the user's config and variables, which could sign, run hooks, or point at another repository."""
    env = {"PATH": os.environ.get("PATH", ""), "HOME": str(folder.parent), "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=Demo", "-c", "user.email=demo@example.com", *arguments]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RecoveryError("demo-failed", f"The demo failed: git {arguments[0]}: {done.stderr.strip()}")
    return done.stdout


def _crash(dsh: "Dsh", model: "ScriptedModel", folder: Path) -> None:
    question = "Write the parser, then its tests."
    model.when(question, write_step("parser.py", "def parse(): ...\n"), {"hang": True})
    session = dsh.create_session(folder)
    dsh.prompt(session, question)
    dsh.wait_for(lambda: len(model.asked(question)) == 2, "the model's second step")
    _say(f"You ask: {question}", "The agent writes parser.py, and is still thinking when: kill -9.")
    dsh.kill()
    dsh.start()
    dsh.wait_for(lambda: model.asked("[Auto-resume"), "the continuation")
    dsh.wait_idle(session)
    told = next(text for text in model.texts() if text.startswith("[Auto-resume"))
    _say("dsh restarts, and the session goes on by itself. The model is told:")
    _quote(told)


def _hand_over(dsh: "Dsh", model: "ScriptedModel", folder: Path) -> None:
    question = "Add the login form."
    model.when(question, write_step("login.html", "<form>\n"), write_step("login.css", "form {}\n"))
    source = dsh.create_session(folder)
    dsh.ask(source, question)
    _say(f"You ask: {question}", "Two writes in a row record a checkpoint. Another session resumes it.")
    resumed = dsh.run_tool(dsh.create_session(folder), "session_recovery", action="resume", sessionId=source)
    if not resumed["ok"]:
        raise RecoveryError("demo-failed", f"The hand-over failed: {resumed}")
    dsh.ask(resumed["newSessionId"], "Go on.")
    _say("The fresh session's model starts with:")
    _quote(next(text for text in model.texts() if "login.css" in text))


def _rewind(dsh: "Dsh", model: "ScriptedModel", folder: Path) -> None:
    first, second = "Write the plan.", "Throw it all away."
    model.when(first, write_step("plan.md", "1. Ship it\n"))
    model.when(second, shell_step("mv plan.md old.md; echo junk > junk.txt", "Clear up"))
    session = dsh.create_session(folder)
    for number, question in enumerate((first, second), 1):
        dsh.ask(session, question)
        _say(f"Question {number}: {question:<20} Files: {_names(folder)}")
    (folder / "mine.txt").write_text("my own notes\n")
    _say("You write mine.txt yourself, then rewind to before question 2.")
    fork = dsh.call("recover-context/rewind", sessionId=session, turn=2)["newSessionId"]
    dsh.ask(fork, "What have I asked so far?")
    seen = [question for question in (first, second) if question in model.texts()]
    _say(f"Files: {_names(folder)}", f"Earlier questions that the model now sees: {' '.join(seen)}")
    _rewind_to_a_step(dsh, model, folder, fork)


def _rewind_to_a_step(dsh: "Dsh", model: "ScriptedModel", folder: Path, session: str) -> None:
    question = "Carry out the plan."
    blunder = shell_step("rm app.py; rm plan.md", "Tidy up")
    model.when(question, write_step("app.py", "print('shipped')\n"), write_step("test_app.py", "import app\n"), blunder)
    dsh.ask(session, question)
    turn = dsh.call("recover-context/history", sessionId=session)["turns"][0]
    _say(f"You ask: {question} Its history:")
    for step in turn["steps"]:
        _quote("".join(f"Step {step['step']}: {call['tool']} {call['summary']}" for call in step["calls"]))
    _say(f"Files: {_names(folder)}", "Only step 3 was bad, so you go back inside the turn, to just before it.")
    dsh.call("recover-context/rewind", sessionId=session, turn=turn["turn"], step=3)
    _say(f"Files: {_names(folder)}")


_SCENES = {  # by the name of their folder
    "shop": ("recover-context", "the agent deletes your project", _lost_project),
    "parser": ("interrupted-resume", "a crash in the middle of a turn", _crash),
    "login": ("checkpoint-resume", "handing over to a fresh session", _hand_over),
    "plan": ("recover-context", "taking back a question, or a step", _rewind),
}


def write_step(name: str, content: str) -> dict[str, object]:
    return {"tool": "write", "input": {"file_path": name, "content": content}}


def shell_step(command: str, description: str) -> dict[str, object]:
    """`command` must mean the same in bash and in PowerShell, which is dsh's only shell on Windows."""
    tool = "pwsh" if sys.platform == "win32" else "bash"
    return {"tool": tool, "input": {"command": command, "description": description}}


def _names(folder: Path) -> str:
    return ", ".join(sorted(path.name for path in folder.iterdir()))


def _say(*lines: str) -> None:
    for line in lines:
        click.echo(click.wrap_text(line, _WIDTH, "  ", "  "))


def _quote(text: str) -> None:
    for line in filter(None, text.splitlines()):
        click.secho(click.wrap_text(line, _WIDTH, "    | ", "    | "), dim=True)
