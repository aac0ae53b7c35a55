"""Finds plugins by entry point, and checks each one's hooks and config."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import msgspec
import pluggy

from dsh_recovery_core.config import ConfigFile, ConfigSection
from dsh_recovery_core.errors import RecoveryError, describe
from dsh_recovery_core.host import Host
from dsh_recovery_core.plugins import hookspecs
from dsh_recovery_core.plugins.dispatch import Dispatcher, Plugin
from dsh_recovery_core.plugins.recovery import Recovery

IMPORT_SECONDS = 15.0


@dataclass(frozen=True)
class Candidate:
    name: str
    version: str
    load: Callable[[], object]


def load_all(home: Path, candidates: Sequence[Candidate] | None = None, *, host: Host | None = None) -> Dispatcher:
    """Load `candidates`, by default the installed plugins, and give each its `Recovery`."""
    loaded = [_load(candidate) for candidate in (installed() if candidates is None else candidates)]
    plugins = [plugin for plugin, _ in loaded]
    config = _configure(home, plugins, {plugin.name: section for plugin, section in loaded if section})
    dispatcher = Dispatcher(home, config, plugins, host)
    dispatcher.contexts = {plugin.name: Recovery(dispatcher, plugin) for plugin in plugins}
    return dispatcher


def installed() -> list[Candidate]:
    """The plugins installed in this environment, except those named in `$DSH_RECOVERY_DISABLE`."""
    disabled = os.environ.get("DSH_RECOVERY_DISABLE", "").lower().replace(",", " ").split()
    points = {point.name: point for point in entry_points(group=hookspecs.GROUP)}
    return [
        Candidate(name, point.dist.version if point.dist else "", point.load)
        for name, point in sorted(points.items())
        if name.lower() not in disabled
    ]


def _load(candidate: Candidate) -> tuple[Plugin, ConfigSection | None]:
    """Never raises. An error is stored as the plugin's `problem`, which turns it off."""
    plugin = Plugin(candidate.name, candidate.version)
    try:
        _add_hooks(plugin, _import(candidate))
        section: Any = plugin.hooks["recovery_config"].function() if "recovery_config" in plugin.hooks else None
        if section:
            msgspec.structs.fields(section.schema)  # what is no schema fails here, where it harms no other plugin
        return plugin, section
    except RecoveryError as error:
        plugin.problem = error
    except (Exception, SystemExit) as error:
        plugin.problem = _broken(error)
    return plugin, None


def _configure(home: Path, plugins: list[Plugin], sections: dict[str, ConfigSection]) -> ConfigFile | RecoveryError:
    try:
        config = ConfigFile(home, sections)
    except RecoveryError as error:
        for plugin in plugins:
            plugin.problem = plugin.problem or error
        return error
    for plugin in plugins:
        try:
            plugin.settings = config.section(plugin.name) if plugin.name in sections else None
        except Exception as error:
            plugin.problem = error if isinstance(error, RecoveryError) else _broken(error)
    return config


def _broken(error: BaseException) -> RecoveryError:
    return RecoveryError("broken-plugin", f"it failed to load: {describe(error)}")


def _import(candidate: Candidate) -> object:
    """Import in a thread, so that a plugin which hangs on import does not keep the others from loading."""
    module: Future[object] = Future()

    def run() -> None:
        try:
            module.set_result(candidate.load())
        except BaseException as error:
            module.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return module.result(IMPORT_SECONDS)
    except TimeoutError:
        raise RecoveryError("broken-plugin", f"importing it took more than {IMPORT_SECONDS:g} s") from None


def _add_hooks(plugin: Plugin, module: object) -> None:
    """pluggy rejects a misspelt hook or argument. Each plugin has its own manager, so that no other is rejected."""
    manager = pluggy.PluginManager(hookspecs.GROUP)
    manager.add_hookspecs(hookspecs)
    manager.register(module, plugin.name)
    manager.check_pending()
    for caller in manager.get_hookcallers(module) or ():
        for implementation in caller.get_hookimpls():
            if implementation.wrapper or implementation.hookwrapper:
                reason = "hook wrappers are not supported"
            elif caller.name in plugin.hooks:
                reason = f"only one implementation of {caller.name} can be used"
            else:
                plugin.hooks[caller.name] = implementation
                continue
            name = getattr(implementation.function, "__name__", caller.name)
            plugin.ignored.append(f"`{name}` is never called, because {reason}.")
