"""`doctor --trial`: each plugin's main job on the user's own dsh, in a scratch home, with a scripted model."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from dsh_recovery_core.cli.demo import NO_WAITING, shell_step, write_step
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.plugins.loading import installed
from dsh_recovery_core.plugins.values import Finding
from dsh_recovery_core.setup.runtime import find_dsh, run_dsh
from dsh_recovery_core.testing import Dsh, ScriptedModel
from dsh_recovery_core.text import shorten

_FOLDERS = re.compile(r"""(?<![^\s"'`(=\[])(?:file://)?/?(?:~|[A-Za-z]:)?[\\/]\S*[\\/]""")  # of an absolute path
_MAX_LINE = 600


def continuation(dsh: Dsh, folder: Path) -> None:
    question = "Write the parser."
    dsh.model.when(question, write_step("parser.py", "pass"), {"hang": True})
    session = dsh.create_session(folder)
    dsh.prompt(session, question)
    dsh.wait_for(lambda: len(dsh.model.asked(question)) == 2, "the model's second step")
    dsh.kill()
    dsh.start()
    dsh.wait_for(lambda: dsh.model.asked("[Auto-resume"), "the continuation")
    dsh.wait_idle(session)
    requests = dsh.model.asked("[Auto-resume")
    _expect("the number of continuations", len(requests), 1)
    _expect("the questions that the model sees", _asked(dsh, question), [question])


def hand_over(dsh: Dsh, folder: Path) -> None:
    question = "Add the form."
    dsh.model.when(question, write_step("login.html", "<form>"), write_step("login.css", "form {}"))
    dsh.ask(source := dsh.create_session(folder), question)
    done = dsh.call("checkpoint-resume/resume", sessionId=source, force=True)
    _expect("the refusal", None if done["ok"] else done, None)
    dsh.ask(done["newSessionId"], "Go on.")
    _expect("the questions that the model sees", _asked(dsh, question, "Go on."), ["Go on."])
    _expect("the number of summaries", sum("login.css" in text for text in dsh.model.texts()), 1)


def rewind(dsh: Dsh, folder: Path) -> None:
    first, second = "Write the plan.", "Spoil it."
    dsh.model.when(first, write_step("plan.md", "good"))
    dsh.model.when(second, shell_step("mv plan.md old.md", "Clear up"), write_step("junk.txt", "junk"))
    session = dsh.create_session(folder)
    dsh.ask(session, first)
    dsh.ask(session, second)
    (folder / "mine.txt").write_text("mine")
    worked = {"old.md": "good", "junk.txt": "junk", "mine.txt": "mine"}
    _expect("the files before the rewind", _contents(folder), worked)

    # A slow shell makes it a question whose change the move was. Here it is known to be the agent's.
    done = dsh.call("recover-context/rewind", sessionId=session, turn=2, onConflict="overwrite")
    _expect("the files after the rewind", _contents(folder), {"plan.md": "good", "mine.txt": "mine"})
    dsh.ask(done["newSessionId"], "What have I asked?")
    _expect("the questions that the model sees", _asked(dsh, first, second), [first])
    preview = dsh.call("recover-context/preview", sessionId=done["newSessionId"], turn=1)
    _expect("the files of the earlier turn", [each["path"] for each in preview["changes"]], ["plan.md"])

    dsh.call("recover-context/undo", rewindId=done["rewindId"])
    _expect("the files after the undo", _contents(folder), worked)
    _expect("whether the session is still archived", dsh.sessions.get(session).archived, False)


JOBS: dict[str, tuple[str, Callable[[Dsh, Path], None]]] = {
    "interrupted-resume": ("A crash and its continuation", continuation),
    "checkpoint-resume": ("A hand-over", hand_over),
    "recover-context": ("A rewind and its undo", rewind),
}


def run_trial(command_line: str | None) -> Iterator[Finding]:
    """`command_line` starts dsh. By default that is the one on PATH, which the user's own `dsh` would run."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        private = {str(scratch): "<scratch>", sys.prefix: "<python>", str(Path.home()): "~"}
        for finding in _findings(_command(command_line), scratch):
            yield Finding(finding.level, shorten(without_paths(finding.text, private), _MAX_LINE))


def without_paths(text: str, names: Mapping[str, str]) -> str:
    """Fit for a bug report: the folders in `names` are replaced, and any other path keeps only its last part."""
    for folder in sorted(names, key=len, reverse=True):
        if Path(folder).name:  # a home can be the root
            text = text.replace(folder, names[folder]).replace(quote(folder), names[folder])
    return re.sub(r"token=[\w-]+", "token=…", _FOLDERS.sub("…/", text))


def _command(line: str | None) -> list[str]:
    if line is None:
        return [os.path.abspath(shutil.which("dsh") or find_dsh())]
    try:
        program, *arguments = [line] if shutil.which(line) else shlex.split(line, posix=sys.platform != "win32")
    except ValueError:
        program, arguments = line, []
    if (found := shutil.which(program)) is None:
        raise RecoveryError("no-dsh", f"{program!r} is not a program. Give a dsh, or `npx @deepseek-ai/dsh`.")
    return [os.path.abspath(found), *arguments]


def _findings(command: Sequence[str], scratch: Path) -> Iterator[Finding]:
    plugins = {candidate.name: candidate.version for candidate in installed()}
    packages = ", ".join(" ".join(each) for each in {"core": version("dsh-recovery-core"), **plugins}.items())
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    yield Finding("ok", f"dsh-recovery {packages}; on {system}.")
    with ScriptedModel() as model, Dsh(scratch / "home", model) as dsh:
        dsh.command = command
        dsh.env |= dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1")
        which = "dsh"
        try:
            which = f"dsh {run_dsh(dsh.home, '--version', command=command, env=dsh.env)}".strip()
            run_dsh(dsh.home, "--profile", "web", "--dump-config", command=command, env=dsh.env)  # creates the profile
            dsh.configure(NO_WAITING).install().start()
        except Exception as error:
            yield _failure(f"Starting {which} with the plugins", error)
            return
        yield Finding("ok", f"{which} starts with the plugins.")
        for plugin, (title, job) in JOBS.items():
            if plugin in plugins:
                (folder := scratch / plugin).mkdir()
                yield _attempt(title, job, dsh, folder)
            else:
                yield Finding("note", f"{title} was not tried: {plugin} is not installed.")
        with suppress(OSError, subprocess.TimeoutExpired):  # dsh has died, which a job has reported
            status = dsh.bridge()
            yield from (
                Finding("problem", f"{name} is off: {why}") for name, why in status.get("turnedOff", {}).items()
            )
            yield from (
                Finding("problem", f"{name}: {each['last']}") for name, each in status.get("faults", {}).items()
            )
            dsh.stop()  # after a kill, the sidecar could still write to the folder while it is being removed


def _attempt(title: str, job: Callable[[Dsh, Path], None], dsh: Dsh, folder: Path) -> Finding:
    try:
        job(dsh, folder)
    except Exception as error:  # a dsh that has changed can answer with anything
        return _failure(title, error)
    return Finding("ok", f"{title} worked.")


def _failure(title: str, error: Exception) -> Finding:
    return Finding("problem", f"{title} failed. {type(error).__name__}: {' '.join(str(error).split())}")


def _expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise AssertionError(f"{what}: expected {wanted}, but found {found}")


def _asked(dsh: Dsh, *questions: str) -> list[str]:
    return [text for text in dsh.model.texts() if text in questions]


def _contents(folder: Path) -> dict[str, str]:
    return {path.name: path.read_text() for path in folder.iterdir()}
