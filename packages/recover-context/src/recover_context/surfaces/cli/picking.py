"""`files restore --patch`: the person at the terminal picks the hunks that go back, as in git."""

import anyio
import click
from msgspec.structs import replace

from dsh_recovery_core import Recovery, printable
from recover_context.dsh.previewing import previews
from recover_context.dsh.requests import Request
from recover_context.engine import Hunk, Item, Patch, Plan, Reason
from recover_context.surfaces.cli.printing import print_patch, say

_KEYS = "y: take it back. n: keep it. a: take back the rest of this file. d: keep the rest of it. q: keep all the rest."


def pick(recovery: Recovery, request: Request, plan: Plan) -> Request:
    """`request`, less what the user keeps. A file that has no hunks to choose from is asked about whole."""
    workspace, target = anyio.run(previews.find_target, recovery, request)
    items = [item for item in plan.changes if item.unit or not item.folder]
    # A kept clash is not what its diff shows, since that is the diff of overwriting.
    paths = [item.path for item in items if not item.unit and item.reason is not Reason.CONFLICT]
    patches = dict(zip(paths, workspace.previews.patches(target, paths, (), answers=request.answers), strict=True))
    excluded, hunks, reply = set[str](), list[Hunk](), ""
    say(_KEYS)
    for item in items:
        patch, reply = patches.get(item.path), "q" * (reply == "q")
        ids = patch.hunks if patch else ()
        parts: list[Patch | None] = [*patch.split()] if patch and ids else [patch]
        kept = []
        for number, part in enumerate(parts):
            if reply not in ("a", "d", "q"):
                reply = _ask(item, part, f"hunk {number + 1} of {len(parts)} in " * bool(ids))
            kept += [number] * (reply not in ("y", "a"))
        if len(kept) == len(parts):
            excluded.add(item.path)
        else:
            hunks += [Hunk(item.path, ids[number]) for number in kept]
    return replace(
        request,
        include=request.include - excluded,
        exclude=request.exclude | excluded,
        keep_hunks=tuple(hunks),
        plan_id=plan.plan_id,
    )


def _ask(item: Item, part: Patch | None, which: str) -> str:
    if part:
        print_patch(part, exact=False)
    keys = click.Choice(list("ynadq"), case_sensitive=False)
    return str(click.prompt(f"Take back {which}{printable(item.path)}?", type=keys, err=True))
