"""The `dsh-recovery` command. Exit codes: 0 done, 1 refused or failed, 2 usage."""

import io
import logging
import sys
from typing import Any

import click

from dsh_recovery_core.cli import configuring, demo, doctor, inspecting, launching, repairing
from dsh_recovery_core.cli.shared import gather
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.text import printable


class _Commands(click.Group):
    """Core's commands and the plugins'. The plugins are loaded only for help, or for a name that is not core's."""

    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows click would expand `$VAR`, `%VAR%`, `~` and `*` in every argument, even a quoted task.
        return super().main(*args, windows_expand_args=False, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *_plugin_commands()})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(cmd_name) or _plugin_commands().get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (RecoveryError, OSError) as error:
            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from None


def _plugin_commands() -> dict[str, click.Command]:
    # A plugin that is off keeps its commands, so that they can say why it is off.
    return {command.name: command for _, command in gather("recovery_cli", click.Command, even_off=True)}


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dsh-recovery-core", prog_name="dsh-recovery")
def main() -> None:
    """Crash recovery, checkpoints and rewind for DeepSeek Harness (dsh)."""
    logging.basicConfig(level=logging.WARNING, format="%(name)s: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows, or an old locale, may not be UTF-8


for _command in (
    launching.web,
    launching.install,
    launching.uninstall,
    launching.interpreter,
    demo.demo,
    doctor.doctor,
    inspecting.status,
    inspecting.plugins,
    inspecting.sessions,
    configuring.config,
    repairing.repair,
):
    main.add_command(_command)
