import sys
from pathlib import Path
from types import SimpleNamespace

from dsh_recovery_core import hookimpl
from dsh_recovery_core.setup.runtime import find_dsh

OUR_PLUGINS = "checkpoint-resume,interrupted-resume,recover-context"
PROBE = Path(__file__).with_name("probe_plugin.py").read_text(encoding="utf-8")


def bash(command, **more):
    return {"tool": "bash", "input": {"command": command, "description": "A test step", **more}}


def write(name, content="x"):
    return {"tool": "write", "input": {"file_path": name, "content": content}}


def external_agent_rows():
    """The rows of a dsh patch that offer `external_agent.py` as the tool `external`."""
    # A profile cannot import this plugin by name. It is beside an npm dsh, and inside the executable of PyPI's.
    module = "node_modules/@deepseek-ai/dsh-subagent-acp/lib/index.js"
    beside = (str(folder / module) for folder in Path(find_dsh()).parents if (folder / module).exists())
    acp = next(beside, f"/snapshot/node/{module}")
    agent = {"command": sys.executable, "args": [str(Path(__file__).with_name("external_agent.py"))]}
    tool = {"provider": "acp", "toolName": "external", "maxDepth": "provider-managed"}
    return [
        {"id": "acp", "name": acp, "config": agent},
        {"id": "acp-tool", "name": "@deepseek-ai/dsh-tool-subagent", "config": tool},
    ]


def plugin(**hooks):
    """A plugin with these hooks. Each is a function, or a pair of a function and options for `hookimpl`."""
    pairs = {name: hook if isinstance(hook, tuple) else (hook, {}) for name, hook in hooks.items()}
    return SimpleNamespace(**{f"recovery_{name}": hookimpl(hook, **options) for name, (hook, options) in pairs.items()})


def host(dsh, method, *args, **options):
    return dsh.call("probe/host", method=method, args=args, options=options)


def heard(dsh, root, *hooks):
    events = dsh.get("/api/probe/heard").json()
    own = [each for each in events if each.get("call", each)["session"]["rootId"] == root]
    return [each for each in own if not hooks or each["hook"] in hooks]
