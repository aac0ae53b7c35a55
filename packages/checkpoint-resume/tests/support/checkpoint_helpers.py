"""Script steps, and the stored files as a user would read them."""

import json

OTHER_PLUGINS = "interrupted-resume,recover-context"
HANG = {"hang": True}


def bash(command, **more):
    return {"tool": "bash", "input": {"command": command, "description": "A test step", **more}}


def write(name, content="x"):
    return {"tool": "write", "input": {"file_path": name, "content": content}}


def todos(**statuses):
    items = [{"content": content, "status": status} for status, content in statuses.items()]
    return {"tool": "todo_write", "input": {"todos": items}}


def folder(home):
    return home / "profiles" / "web" / "recovery"


def stored(home, session):
    path = folder(home) / f"{session}.jsonl"
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path.exists() else []


def steps(home, session):
    return [(line["stepType"], line["argSummary"]) for line in stored(home, session)]


def offered(dsh):
    return {each["sessionId"]: each for each in dsh.call("checkpoint-resume/list")["candidates"]}


def work_until_it_hangs(dsh, workspace, prompt, *work):
    """A session whose model has done `work` and is still thinking."""
    dsh.model.when(prompt, *work, HANG)
    session = dsh.create_session(workspace)
    dsh.prompt(session, prompt)
    dsh.wait_for(lambda: len(dsh.model.asked(prompt)) > len(work), "the model's last step")
    return session
