"""Shorthand for playing the user of a real dsh."""

import json
import os
import subprocess
import threading
import uuid
from contextlib import contextmanager

import pytest
from support.rewind_bench import tree_of

from dsh_recovery_core.setup.runtime import find_dsh
from dsh_recovery_core.testing import Dsh, DshError, ScriptedModel, make_environment, script

OTHER_PLUGINS = "checkpoint-resume,interrupted-resume"


@contextmanager
def running_dsh(folder, *, config="", plugins=None, script=None, **env):
    """A dsh with recover-context alone, or with more Python `plugins` or one JavaScript plugin."""
    with ScriptedModel() as model, Dsh(folder / "home", model) as dsh:
        dsh.env |= {"DSH_RECOVERY_DISABLE": OTHER_PLUGINS, **env}
        if plugins:
            dsh.python = make_environment(folder / "env", plugins)
        if script:
            add_script(dsh, script)
        yield dsh.configure(config).install().start()


def add_script(dsh, source, name=None):
    """Load a JavaScript plugin: by its path or, with a `name`, as that package of the web profile."""
    package = dsh.home / "profiles" / "web" / "node_modules" / (name or "test-plugin")
    package.mkdir(parents=True)
    manifest = {"name": package.name, "version": "1.0.0", "type": "module", "main": "index.js"}
    (package / "package.json").write_text(json.dumps(manifest))
    (package / "index.js").write_text(source)
    row = {"id": package.name, "name": name or str(package / "index.js")}
    (dsh.home / "cordis.patch.yml").write_text(json.dumps([{"insert": [row]}]))


def run_headless(dsh, folder, task, **env):
    command = [find_dsh(), "--profile", "headless", task]
    return subprocess.Popen(command, cwd=folder, env=dsh.env | env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def bash(command, **more):
    return {"tool": "bash", "input": {"command": command, "description": "A test step", **more}}


def write(name, content="x"):
    return {"tool": "write", "input": {"file_path": name, "content": content}}


def read(name):
    return {"tool": "read", "input": {"file_path": name}}


def edit(name, old, new):
    return {"tool": "edit", "input": {"file_path": name, "old_string": old, "new_string": new}}


def subagent(*steps):
    return {"tool": "subagent", "input": {"description": "A child", "prompt": script(*steps)}}


def slow_command(folder, meanwhile):
    """A step that takes over 2 s. While it runs, the user calls `meanwhile`."""
    gate = folder.parent / f"gate-{uuid.uuid4().hex[:8]}"
    os.mkfifo(gate)

    def user():
        with gate.open("w"):  # opens once the command reads it
            meanwhile()

    threading.Thread(target=user, daemon=True).start()
    return bash(f"python3 -c 'import time; open(\"../{gate.name}\").read(); time.sleep(2.1)' # <b>tests</b>")


def question(*steps):
    return f"{uuid.uuid4().hex[:8]} {script(*steps)}"


@contextmanager
def declined(code):
    with pytest.raises(DshError) as caught:
        yield caught
    assert caught.value.code == code, caught.value


class Chat:
    """A session of `dsh` in `folder`, with the questions that its model ought to remember."""

    def __init__(self, dsh, folder, session=None, questions=()):
        self.dsh, self.folder, self.questions = dsh, folder, list(questions)
        self.id = session or dsh.create_session(folder)

    def ask(self, *steps):
        self.questions.append(question(*steps))
        self.dsh.ask(self.id, self.questions[-1])
        return self

    def start(self, *steps):
        """Ask, and return once the model hangs after `steps`."""
        text = question(*steps, {"hang": True})
        self.questions.append(text)
        self.dsh.prompt(self.id, text)
        self.dsh.wait_for(lambda: len(self.dsh.model.asked(text)) > len(steps), "the model's last step")
        return self

    def call(self, route, **body):
        return self.dsh.call(f"recover-context/{route}", sessionId=self.id, **body)

    def preview(self, turn, **body):
        return self.call("preview", turn=turn, **body)

    def rewind(self, turn, **body):
        """The chat to go on in. Its `outcome` is the route's answer."""
        outcome = self.call("rewind", turn=turn, **body)
        fork = outcome["newSessionId"]
        chat = Chat(self.dsh, self.folder, fork, self.questions[: turn - 1]) if fork else self
        chat.outcome = outcome
        return chat

    def undo(self, **body):
        return self.dsh.call("recover-context/undo", rewindId=self.call("state")["undo"]["rewindId"], **body)

    def context(self):
        """Ask one more question, and return what the model was sent in the user's role."""
        self.ask()
        return self.dsh.model.texts(self.dsh.model.asked(self.questions[-1])[-1])

    def remembers(self):
        """Whether the model is sent its questions, each once and in order, and no other."""
        return [text for text in self.context() if " SCRIPT[" in text[:16]] == self.questions

    def notes(self):
        return [text for text in self.context() if text.startswith(("[Rewind]", "[回退]"))]

    @property
    def stored(self):
        return self.dsh.sessions.get(self.id)

    def forks(self):
        return [each for each in self.dsh.sessions.all() if each.parent_id == self.id and not each.is_subagent]

    def files(self, *arguments, **options):
        return self.dsh.cli("files", *map(str, arguments), **options)

    def put(self, **texts):
        for name, text in texts.items():
            (self.folder / name).write_text(text)

    def sh(self, command):
        subprocess.run(command, shell=True, cwd=self.folder, check=True, capture_output=True)

    @property
    def store(self):
        roots = (self.dsh.home / "storages" / "recover-context").glob("*/root")
        return next(root.parent for root in roots if root.read_text() == str(self.folder))

    def tree(self):
        return tree_of(self.folder)

    def texts(self):
        files = (path for path in self.folder.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {str(path.relative_to(self.folder)): path.read_text() for path in files}


def listed(items, field="action"):
    return {item["path"]: item.get(field) for item in items}
