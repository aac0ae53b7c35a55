"""Sums up what one call destroyed."""

import time
from collections.abc import Callable, Iterable

from recover_context.engine.capture.git_authors import git_commands
from recover_context.engine.capture.rescue import repositories
from recover_context.engine.model.calls import Window
from recover_context.engine.model.changes import Change, Changeset
from recover_context.engine.model.files import Kind, display, is_folder, is_outside, split
from recover_context.engine.model.harm import SAMPLE, Harm, Tally
from recover_context.engine.store import Store
from recover_context.folder_roles import Role, is_version_control, role_of

_LOOK_BACK = 200  # changesets, in which to look for the files that the agent made itself
_REPLACEABLE = (Role.DEPENDENCIES, Role.CACHE, Role.BUILD_OUTPUT, Role.LOG)


def harm_of(
    store: Store, call: Window, step: int, since: int, was_tracked: Callable[[bytes], bool], *, workspace: bool
) -> Harm | None:
    """`since` is the last changeset before the call."""
    changes = [each for found in store.timeline.readable(after=since) if _is_of(found, call) for each in found.changes]
    moved = {origin for each in changes for origin in each.origins}
    tops = {each.path: each for each in changes if split(each.path)[1] in repositories.NAMES and _is_loss(each)}
    saved_tops = {each.path for each in changes if each.path in tops and each.unindexed}
    losses = [
        each
        for each in changes
        if _is_loss(each) and each.path not in moved and not any(map(is_version_control, each.path.split(b"/")))
        if not (each.cache or _is_replaceable(each) or (not _is_gone(each, store) and was_tracked(each.path)))
    ]
    links = {each.path for each in changes if each.path in saved_tops and each.unindexed and not is_folder(each.before)}
    tops = {top: each for top, each in tops.items() if top not in links}  # a worktree's `.git` holds no history
    if not (losses or tops or workspace):
        return None
    earlier = store.timeline.readable(after=since - _LOOK_BACK, until=since)
    own = _made_by_the_agent(earlier)
    losses = [each for each in losses if each.path not in own]
    if not (tops or workspace) and any(True for verb in ("stash", "commit") for _ in git_commands(call, verb)):
        losses = [each for each in losses if each.before and each.before.kind >= Kind.IGNORED]  # git took the others
    unsaved = [each for top, each in tops.items() if top not in saved_tops | own]
    harm = Harm(
        session=call.session,
        turn=call.turn,
        step=step,
        at=time.time(),
        changeset=store.timeline.last(),
        workspace=workspace,
        repositories=tuple(map(display, sorted(saved_tops - own - links))),
        saved=_tally([each for each in losses if each.after is None and not _is_gone(each, store)]),
        unsaved=_tally(unsaved + [each for each in losses if _is_gone(each, store)]),
    )
    return harm if harm.workspace or harm.repositories or harm.saved.files or harm.unsaved.files else None


def _is_of(changeset: Changeset, call: Window) -> bool:
    author = changeset.author
    return (call.session, call.turn) in ((author.session, author.turn), *author.during)


def _made_by_the_agent(changesets: Iterable[Changeset]) -> set[bytes]:
    """A copy is the agent's own. A file of the user's that it only moved is not."""
    own: set[bytes] = set()
    for found in (each for each in changesets if each.author.kind == "agent"):
        taken = {each.path for each in found.changes if each.after is None} - own
        new = (each for each in found.changes if each.before is None)
        own |= {each.path for each in new if taken.isdisjoint(each.origins) and not any(map(is_outside, each.origins))}
    return own


def _is_loss(change: Change) -> bool:
    """Whether the change deleted something, or replaced content that may not be in the store."""
    before, after = change.before, change.after
    if before is None or before.kind is Kind.SPECIAL:
        return False
    if split(change.path)[1] in repositories.NAMES:
        return after is None or (change.is_marker and before.kind is Kind.NEVER_ENTERED and change.named)
    if change.is_marker:
        return before.kind is Kind.OUTSIDE
    return not is_folder(before) and (after is None or (change.named and before.is_rescuable and before.opaque))


def _is_gone(change: Change, store: Store) -> bool:
    return change.before is not None and (change.before.opaque or store.blobs.left_out(change.before.digest))


def _is_replaceable(change: Change) -> bool:
    return role_of(change.path, ignored=bool(change.before and change.before.kind >= Kind.IGNORED)) in _REPLACEABLE


def _tally(changes: list[Change]) -> Tally:
    size = sum(each.before.size for each in changes if each.before)
    return Tally(len(changes), size, tuple(display(each.path) for each in changes[:SAMPLE]))
