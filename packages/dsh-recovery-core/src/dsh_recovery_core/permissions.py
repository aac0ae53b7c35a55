"""The permission preset and plan mode of a session that is made from another. It never allows more than its source."""

from collections.abc import Sequence

import msgspec

from dsh_recovery_core.catalogue import words
from dsh_recovery_core.errors import RecoveryError

_NARROW_TO_WIDE = ("read-only", "workspace-write", "danger-full-access")


class Preset(msgspec.Struct, frozen=True):
    """One of dsh's permission presets: a name for a sandbox mode and an approval policy."""

    name: str
    sandbox: str
    approval: str


class Permission(msgspec.Struct, frozen=True):
    """The latest settings in a session's log. The sandbox and the approval policy can be changed without a preset."""

    preset: str | None = None
    sandbox: str | None = None
    approval: str | None = None


class PlanMode(msgspec.Struct, frozen=True, rename="camel"):
    """Whether plan mode is on in the source, and for a fork, what it was before the turns that the fork leaves out."""

    now: bool = False
    at_cut: bool = False
    chosen_since: bool | None = None  # the user's last choice after the cut


def choose_plan_mode(source: PlanMode) -> bool:
    """Approving a plan ends plan mode. If that happened in a turn that is left out, plan mode is on again."""
    return source.now or (source.at_cut and source.chosen_since is not False)


def choose_preset(source: Permission, presets: Sequence[Preset]) -> str:
    """The name of a preset with the source's settings. Failing that, the widest one that asks and allows no more."""
    sandbox = source.sandbox or _NARROW_TO_WIDE[0]
    # `auto` approves calls without asking the user, so only a user who chose it gets it.
    candidates = [preset for preset in presets if preset.name != "auto" or source.preset == "auto"]
    same = [preset.name for preset in candidates if (preset.sandbox, preset.approval) == (sandbox, source.approval)]
    if same:
        return source.preset if source.preset in same else same[0]
    for mode in _modes_within(sandbox):
        for preset in candidates:
            if (preset.sandbox, preset.approval) == (mode, "ask"):
                return preset.name
    raise RecoveryError("no-permission-preset", words("error.no-permission-preset", sandbox=sandbox))


def _modes_within(sandbox: str) -> Sequence[str]:
    """The sandbox modes that are known to allow no more than `sandbox`, widest first."""
    if sandbox not in _NARROW_TO_WIDE:
        return [sandbox]
    return _NARROW_TO_WIDE[_NARROW_TO_WIDE.index(sandbox) :: -1]
