"""`dsh-recovery files`. To add a command, write it in a file of this folder and list it below.

These commands need no dsh, and change only files. dsh does the conversation's part when it next runs.
"""

import click

from dsh_recovery_core import Recovery
from recover_context.surfaces.cli.bisect import bisect
from recover_context.surfaces.cli.changes import diff, restore, undo
from recover_context.surfaces.cli.forget import forget
from recover_context.surfaces.cli.history import cat, compare, export, show
from recover_context.surfaces.cli.log import log
from recover_context.surfaces.cli.mark import mark
from recover_context.surfaces.cli.upkeep import gc, import_, usage, verify


def files(recovery: Recovery) -> click.Group:
    commands = [log, show, compare, cat, export, bisect, mark, diff, restore, undo, gc, verify, usage, forget, import_]
    about = "Look at, restore and undo the files that sessions changed."
    return click.Group("files", commands, help=about, context_settings={"obj": recovery})
