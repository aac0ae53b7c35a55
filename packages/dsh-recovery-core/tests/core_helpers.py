from pathlib import Path

OUR_PLUGINS = "checkpoint-resume,interrupted-resume,recover-context"
PROBE = Path(__file__).with_name("probe_plugin.py").read_text(encoding="utf-8")


def bash(command, **more):
    return {"tool": "bash", "input": {"command": command, "description": "A test step", **more}}


def write(name, content="x"):
    return {"tool": "write", "input": {"file_path": name, "content": content}}
