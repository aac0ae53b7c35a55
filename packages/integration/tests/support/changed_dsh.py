"""Makes the real dsh behave as another release might, through a plugin that alters its services."""

import json
from pathlib import Path

PLUGIN = """
export function apply(ctx) {{
  ctx.inject(['sessionController', 'workspaceRegistry'], (scope) => {{
    const controller = Object.getPrototypeOf(scope.sessionController)
    const registry = Object.getPrototypeOf(scope.workspaceRegistry)
    {code}
  }})
}}
"""
# As dsh 0.1.5 does, a fork goes on to the end of the turn.
FORK_ROUNDS_UP = """
const { fork } = controller
controller.fork = function ({ sessionId }) { return fork.call(this, { sessionId }) }
"""


def change(dsh, code):
    """`code` can alter `controller` and `registry`, the prototypes of two services."""
    return _load(dsh, PLUGIN.format(code=code))


def imitate_next_releases(dsh, *more_rows):
    return _load(dsh, Path(__file__).with_name("next_dsh.mjs").read_text(encoding="utf-8"), *more_rows)


def _load(dsh, plugin, *more_rows):
    (folder := dsh.home / "changes").mkdir()
    (folder / "package.json").write_text(json.dumps({"name": "changes", "version": "1.0.0"}))
    (folder / "changes.mjs").write_text(plugin, encoding="utf-8")
    row = {"id": "changes", "name": str(folder / "changes.mjs")}
    (dsh.home / "cordis.patch.yml").write_text(json.dumps([{"insert": [row, *more_rows]}]))
    return dsh
