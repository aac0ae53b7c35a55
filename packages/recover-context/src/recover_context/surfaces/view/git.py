"""git's part of a view. It goes back as a whole, so it has one tick and its rows have none."""

from msgspec import Struct

from dsh_recovery_core import Text, shorten
from recover_context.engine import GitItem, GitReason
from recover_context.errors import words

_MAX_TEXT = 100


class GitRow(Struct, frozen=True, kw_only=True, rename="camel"):
    text: Text
    values: str  # from where to where
    commits: list[Text]  # the newest few, each with its subject and author
    put_back: bool
    heading: Text | None  # whether it goes back. Only the first of a run of like rows has this and `reason`.
    reason: Text | None
    advice: Text | None  # introduces `command`
    command: str | None  # for the user to run


class GitView(Struct, frozen=True, kw_only=True):
    rows: list[GitRow]
    tickable: bool
    ticked: bool
    summary: Text | None  # of what goes back
    how: Text | None  # to ask for what was left, where there is no tick
    claim: Text | None  # to say that what no command explains was the agent's; the page has a tick for it


def git_view(items: list[GitItem], *, done: bool) -> GitView | None:
    tense = "done" if done else "planned"
    runs: dict[object, list[GitItem]] = {}
    for item in items:
        runs.setdefault((item.put_back, item.reason), []).append(item)
    stays = "rest" if any(item.put_back for item in items) else "stays"
    view = GitView(
        rows=[_row(item, tense, stays, is_first=item is run[0]) for run in runs.values() for item in run],
        tickable=any(item.restorable for item in items),
        ticked=any(item.put_back for item in items),
        summary=_summary([item for item in items if item.put_back]),
        how=words(f"git.how.{tense}") if any(item.restorable and not item.put_back for item in items) else None,
        claim=words(f"git.claim.{tense}") if any(item.reason is GitReason.UNEXPLAINED for item in items) else None,
    )
    return view if items else None


def _summary(items: list[GitItem]) -> Text | None:
    moves = _moves(sum(each.taken_back for each in items), sum(each.brought_back for each in items))
    return words("overview.git.commits", moves=moves) if moves else words("overview.git") if items else None


def _moves(taken_back: int, brought_back: int) -> list[Text]:
    return [words(key, n=n) for key, n in {"git.taken": taken_back, "git.brought": brought_back}.items() if n]


def _to_run(item: GitItem, tense: str) -> tuple[Text | None, str | None]:
    if item.first:
        return words(f"git.first.{tense}"), item.first
    if item.command:
        return words("git.command"), item.command
    if item.brought_back and not item.restorable and not item.repository and item.reason is not GitReason.PRUNED:
        return words("git.reach"), f"git branch attempt-{_short(item.to)} {item.to}"
    return None, None


def _row(item: GitItem, tense: str, stays: str, *, is_first: bool) -> GitRow:
    what, (advice, command) = _what(item, tense), _to_run(item, tense)
    return GitRow(
        text=words("git.in", repository=item.repository, what=what) if item.repository else what,
        values=f"{_short(item.now) or '∅'} → {_short(item.to) or '∅'}" if _is_ref(item.ref) else "",
        commits=_commits(item),
        put_back=item.put_back,
        heading=words(f"git.{'back' if item.put_back else stays}.{tense}") if is_first else None,
        reason=words(f"git.reason.{item.reason}") if is_first and item.reason else None,
        advice=advice,
        command=command,
    )


def _commits(item: GitItem) -> list[Text]:
    found = [
        words(
            f"git.commit.{'taken' if each.taken_back else 'brought'}",
            id=each.id[:7],
            subject=shorten(each.subject, _MAX_TEXT),
            author=shorten(each.author, _MAX_TEXT),
        )
        for each in item.commits
    ]
    more = item.taken_back + item.brought_back - len(found)
    return [*found, words("git.more", n=more)] if more > 0 else found


def _what(item: GitItem, tense: str) -> Text:
    if item.ref == "index":
        return words("git.index", n=item.files)
    if item.ref == "refs/stash":
        return words("git.stash.restored" if item.to else "git.stash.dropped", message=item.message or "")
    if item.ref == "HEAD":
        return words("git.head.branch" if _is_ref(item.to or "") else "git.head.commit", name=_short(item.to))
    if item.ref in ("config", "hook"):
        fate = "removed" if not item.to else "reset" if item.now else "back"
        return words(f"git.{item.ref}.{fate}", name=item.message or "")
    if not _is_ref(item.ref):
        return words("git.reopened" if item.to else "git.open", name=item.ref)
    kind, name = "tag" if item.ref.startswith("refs/tags/") else "branch", _short(item.ref)
    if not (item.now and item.to):
        key = f"git.{kind}.{'back' if item.to else 'deleted'}"
        return words(f"{key}.{tense}" if f"{key}.{tense}" in words else key, name=name)
    moves = _moves(item.taken_back, item.brought_back)
    return words(f"git.{kind}.moved", name=name, moves=moves or words("git.moved.back"))


def _is_ref(name: str) -> bool:
    return name == "HEAD" or name.startswith("refs/")


def _short(value: str | None) -> str:
    """A ref without its `refs/heads/`, or the start of an object id."""
    return value.split("/", 2)[2] if value and value.startswith("refs/") else (value or "")[:7]
