"""Decides what the user has to see before an operation, and what to tell them after it. Pure."""

from collections.abc import Sequence

from recover_context.dsh.requests import Account, GitLeft, Preview, Sample, beside_git
from recover_context.engine import GitItem, Item, Plan, Reason

_SAMPLE = 3
_CHOSEN = (Reason.EXCLUDED, Reason.CONFLICT)  # kept because the user said so


def needs_review(preview: Preview) -> bool:
    """Whether an edited question has to stop at the preview, instead of being sent at once."""
    undecided = preview.conflicts or any(each.ticked for each in preview.leftovers) or preview.git or preview.veto
    stays = preview.not_restorable or preview.warnings or any(map(_may_be_the_agents, preview.kept))
    lost = preview.queued or preview.jobs or preview.losses
    return bool(undecided or stays or lost)


def account_of(plan: Plan) -> Account:
    """`plan` is the one that was carried out."""
    kept = [item for item in plan.kept if _may_be_the_agents(item) and item.reason not in _CHOSEN]
    lost = beside_git(plan)
    return Account(
        changed=sum(item.files or not item.folder for item in plan.changes) + sum(each.put_back for each in plan.git),
        uncertain=sample([item.path for item in kept if item.reason is Reason.UNCERTAIN]),
        left=sample([item.path for item in kept + lost if item.reason is not Reason.UNCERTAIN]),
        listed={"changes": len(plan.changes), "kept": len(plan.kept), "notRestorable": len(plan.not_restorable)},
        git=_git_left(plan.git),
        installs=plan.installs[:_SAMPLE],
        unwatched=plan.unwatched,
    )


def _git_left(items: list[GitItem]) -> GitLeft | None:
    left = [item for item in items if not item.put_back]
    reasons = dict.fromkeys(item.reason.value for item in left if item.reason)
    return GitLeft(len(left) < len(items), list(reasons)) if left else None


def _may_be_the_agents(kept: Item) -> bool:
    """A folder that is `not-empty` stays only for the sake of the files in it. A rescued version is not on the disk."""
    return kept.reason not in (Reason.OTHER_AUTHOR, Reason.NOT_EMPTY, Reason.SAVED_MIDWAY)


def sample(paths: Sequence[str]) -> Sample:
    return Sample(len(paths), list(paths[:_SAMPLE]))
