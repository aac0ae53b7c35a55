"""Who changed git's state. It is the agent's only if a command that was running can make that very change."""

from collections.abc import Callable, Iterator
from itertools import pairwise, takewhile

from recover_context.engine.capture.authors import author_among, is_brief, runs_only_git, suspects
from recover_context.engine.model.calls import Window
from recover_context.engine.model.changes import Author, Change, Via
from recover_context.engine.model.files import display
from recover_context.engine.model.git import BRANCHES, HEAD, TAGS, GitChange, changes_stash
from recover_context.engine.model.git_extras import CONFIG, HOOK, ExtraChanges, of_kind, subsection, title

_Subjects = Callable[[], list[str] | None]  # of the commits that were made; None if git does not answer
_ANY = frozenset(("commit", "head", "branches", "tags", "stash", "index"))


def git_author(change: GitChange, workspace: bytes, windows: list[Window], subjects: _Subjects) -> tuple[Author, bool]:
    """The author, and whether that is sure."""
    near = suspects(Change(b".git", None, None), workspace, windows)
    # A job such as a server runs for hours, and the user goes on committing meanwhile.
    near = [each for each in near if each.kind != "job" or each.reading.git_moves]
    if not all(each.began for each in near):  # we know nothing of a call of another process, or one that a crash cut
        return author_among(near, workspace), False
    able = [each for each in near if each.reading.git_moves]
    moves = {str(part) for each in able for part in each.reading.git_moves}
    if able and all(moves & needed for needed in _needs(change, moves)) and _leaves_no_room(able, change, subjects):
        author = author_among(able, workspace)
        return author, author.kind == "agent"
    scripts = [each for each in near if not each.reading.complete]  # one of these may have run git, unseen
    return author_among(scripts, workspace, Via.UNEXPLAINED), False


def settings_author(changed: ExtraChanges, mover: Author | None, workspace: bytes, windows: list[Window]) -> Author:
    """Who changed the config or the hooks. `mover` changed the refs at the same time, if anyone did."""
    names = list(of_kind(changed, CONFIG, HOOK))
    files = {b".git/config" if name.startswith(CONFIG) else b".git/" + title(name) for name in names}
    near = [each for path in files for each in suspects(Change(path, None, None), workspace, windows)]
    near = [each for each in near if each.kind != "job" or each.reading.git_moves]
    if not all(each.began for each in near):
        return author_among(near, workspace)
    # `branch.topic` is named by `git branch -D topic`, and `hooks/pre-push` by `cp check .git/hooks/pre-push`.
    words = {display(subsection(name) or title(name).removeprefix(b"hooks/")).lower() for name in names}
    able = [each for each in near if each.kind == "edit" or _may_set_up(each)]
    if naming := [each for each in able if each.kind == "edit" or all(word in each.command.lower() for word in words)]:
        return author_among(naming, workspace)
    if able and all(is_brief(each) or runs_only_git(each) for each in able) and (not mover or mover.kind == "agent"):
        return author_among(able, workspace)
    return author_among(able, workspace, Via.UNEXPLAINED)


def git_commands(call: Window, verb: str) -> Iterator[tuple[str, ...]]:
    """What follows `verb` in each such git command of the call."""
    for words in (part.layers[-1] for part in call.reading.parts if part.layers and not part.only_reads):
        options = takewhile(lambda pair: pair[1].startswith("-") or pair[0] in ("-c", "-C"), pairwise(words))
        rest = words[1 + len(list(options)) :]
        if words[0].removesuffix(".exe").rpartition("/")[2] == "git" and rest[:1] == (verb,):
            yield rest[1:]


def _may_set_up(call: Window) -> bool:
    runs_git = any(
        part.layers and part.layers[-1][0] in ("git", "gh") and not part.only_reads for part in call.reading.parts
    )
    return runs_git or not call.reading.complete or any(b"/.git/" in each.path + b"/" for each in call.targets)


def _needs(change: GitChange, moves: set[str]) -> Iterator[frozenset[str] | set[str]]:
    """For each part of `change`, the kinds of git command that can make it."""
    checked_out = (change.start[0], *change.refs.get(HEAD, ()))
    for name, (before, after) in change.refs.items():
        if name in change.elsewhere:  # it is only reported anyway
            continue
        if name == HEAD:
            yield {"head"} if after.startswith(BRANCHES) or before.startswith(BRANCHES) else {"head", "commit"}
        elif name.startswith(BRANCHES):
            kinds = {"commit"} if name in checked_out or "head" in moves else set()
            yield kinds | ({"branches"} if before else {"branches", "head"})
        else:
            yield {"tags"} if name.startswith(TAGS) else _ANY
    if changes_stash(change):
        yield {"stash"}


def _leaves_no_room(calls: list[Window], change: GitChange, subjects: _Subjects) -> bool:
    """In `git commit -m x && pytest`, the user has time to commit too. So a long command must name what was made."""
    if all(is_brief(each) or runs_only_git(each) for each in calls):
        return True
    text = "\n".join(each.command for each in calls)
    values = (
        after if name == HEAD else name for name, (before, after) in change.refs.items() if name == HEAD or not before
    )
    branches = [each.removeprefix(BRANCHES).decode(errors="replace") for each in values if each.startswith(BRANCHES)]
    return (made := subjects()) is not None and all(name in text for name in (*branches, *made))
