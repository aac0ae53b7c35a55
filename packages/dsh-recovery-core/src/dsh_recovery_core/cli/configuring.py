"""`config` and `config set`."""

import json
from collections.abc import Iterator

import click
import msgspec

from dsh_recovery_core.bridge import reports
from dsh_recovery_core.cli.shared import dispatcher
from dsh_recovery_core.config import ConfigFile, Settings
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.terminal import json_option, print_json, print_table
from dsh_recovery_core.text import printable, shorten


@click.group(invoke_without_command=True)
@json_option
def config(as_json: bool) -> None:
    """Show the config in effect and where each value comes from, or change a value."""
    if click.get_current_context().invoked_subcommand:
        return
    file, plugins = _file(), dispatcher().plugins
    entries = list(_entries(None, file.general))
    for plugin in plugins:
        entries += _entries(plugin.name, plugin.settings) if plugin.settings else []
    if as_json:
        print_json(entries)
    else:
        rows = ((each["section"], each["key"], _shown(each["value"]), each["source"]) for each in entries)
        print_table(["Section", "Key", "Value", "From"], rows, empty="")
    for section in file.unclaimed(plugin.name for plugin in plugins):
        click.echo(f"[{printable(section)}] belongs to no installed plugin, and is ignored.", err=True)
    problems = [each.problem.message for each in plugins if each.problem and each.problem.code == "bad-config"]
    if problems or file.ignored:
        raise RecoveryError("bad-config", "\n".join([*problems, *file.ignored]))


@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("name", metavar="SECTION.KEY")
@click.argument("typed", metavar="VALUE")
def set_(name: str, typed: str) -> None:
    """Check a value, and write it to recovery.toml. The file keeps its comments and order.

    SECTION may be left out if only one plugin has KEY. Write a list as '["a", "b"]'.
    """
    from dsh_recovery_core.config.editing import set_value, value_of  # here, so that other commands start faster

    file, home, value = _file(), dispatcher().home, value_of(typed)
    table, _, key = name.rpartition(".")
    owner, key = set_value(file, table, key, value)
    click.echo(printable(f"Set {f'{owner}.{key}'.lstrip('.')} to {_shown(value)} in {file.path}."))
    if reports.running(home):
        click.echo("Restart dsh for it to take effect.")
    try:
        ConfigFile(home, file.sections).section(owner)
    except RecoveryError as error:
        click.echo(printable(f"The file still has a mistake. {error}"), err=True)


def _file() -> ConfigFile:
    file = dispatcher().config
    if isinstance(file, RecoveryError):
        raise file
    return file


def _shown(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 400)


def _entries(section: str | None, settings: Settings) -> Iterator[dict[str, object]]:
    for key, value in msgspec.to_builtins(settings.values).items():
        yield {"section": section, "key": key, "value": value, "source": str(settings.sources.get(key, "default"))}
