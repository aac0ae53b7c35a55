"""What several commands need. A plugin's print() goes to standard error here, so that JSON output stays JSON."""

import sys
from contextlib import redirect_stdout
from typing import Any

import anyio
import click

from dsh_recovery_core.plugins.dispatch import Dispatcher
from dsh_recovery_core.plugins.loading import load_all
from dsh_recovery_core.setup.profile import DEFAULT_PROFILES
from dsh_recovery_core.state.paths import dsh_home

profile_option = click.option("--profile", help=f"Only this dsh profile.  [default: {', '.join(DEFAULT_PROFILES)}]")


def dispatcher() -> Dispatcher:
    """The installed plugins, loaded once per command line."""
    kept: dict[str, Dispatcher] = click.get_current_context().meta
    if __name__ not in kept:
        with redirect_stdout(sys.stderr):
            kept[__name__] = load_all(dsh_home())
    return kept[__name__]


def gather(hook: str, kind: type, *, even_off: bool = False) -> list[tuple[str, Any]]:
    """Each item that the plugins return from `hook`, with its plugin's name."""
    loaded = dispatcher()
    with redirect_stdout(sys.stderr):
        return [
            (plugin.name, item)
            for plugin in (loaded.plugins if even_off else loaded.implementing(hook))
            for item in loaded.items(anyio.run(loaded.call_one, plugin, hook, {}), kind)
        ]
