"""The table of what programs do. A program that is not in it may write anything."""

from collections import defaultdict

from dsh_recovery_core.commands.programs import archives, cmdlets, files, projects, readers, version_control, wrappers
from dsh_recovery_core.commands.rule import Rule

TABLE: dict[str, list[Rule]] = defaultdict(list)
for _module in (wrappers, files, archives, projects, version_control, cmdlets, readers):
    for _rule in _module.RULES:
        for _name in _rule.names.split(","):
            TABLE[_name.strip()].append(_rule)

# The names that a subcommand can follow: `git` and `git stash`.
GROUPS = {name.rsplit(" ", cut)[0] for name in TABLE for cut in range(1, name.count(" ") + 1)}
