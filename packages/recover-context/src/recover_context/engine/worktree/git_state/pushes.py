"""Tells whether commits were pushed. A remote-tracking branch shows that, but a `--depth 1` clone follows only one."""

import os
from collections.abc import Sequence

from recover_context.engine.model.git import BRANCHES, HEAD, GitChange, GitState
from recover_context.engine.worktree.git import git
from recover_context.engine.worktree.git_state import asking

_Config = dict[bytes, list[bytes]]
_SENDS_NOTHING = {b"-n", b"--dry-run", b"-d", b"--delete"}
_SENDS_ALL = {b"--all", b"--branches", b"--mirror"}


def any_pushed(top: bytes, move: GitChange) -> bool:
    """Whether one of the commits that were `made` has left this machine."""
    existing = asking.resolve(top, set(move.made)) if move.made else {}
    if not existing:
        return False
    config = asking.config(top)
    # `git push -u` is what gives a new branch an upstream of its own name.
    new = {name: now for name, (now, goal) in move.refs.items() if not goal and name.startswith(BRANCHES)}
    upstreams = [now for name, now in new.items() if _has_unfollowed_upstream(config, name)]
    walk = b"\n".join([*existing, *(b"^" + tip for tip in (*move.pushed, *upstreams)), b""])
    local_only = git(top, "rev-list", "--ignore-missing", "--stdin", "--not", "--remotes", feed=walk)
    return bool(existing.keys() - set(local_only.split()))


def unfollowed(top: bytes, state: GitState, arguments: Sequence[str]) -> list[bytes]:
    """The commits that `git push` with these `arguments` sends without leaving a trace in the repository."""
    words = list(map(os.fsencode, arguments))
    if _SENDS_NOTHING & set(words):
        return []
    config, head = asking.config(top), state.refs[HEAD]
    remote, *specs = [word for word in words if not word.startswith(b"-")] or [_setting(config, head, b"remote")]
    if _SENDS_ALL & set(words):
        specs = [name for name in state.refs if name.startswith(BRANCHES)]
    sent = []
    for spec in specs or [HEAD]:
        source, _, target = spec.lstrip(b"+").partition(b":")
        branch = BRANCHES + (target or (head if source == HEAD else source)).removeprefix(BRANCHES)
        if source and not _follows(config, remote or b"origin", branch):
            # A word that the shell works out, such as `$BRANCH`, is most likely the branch that is checked out.
            sent.append(state.refs.get(BRANCHES + source.removeprefix(BRANCHES), state.commit))
    return list(filter(None, sent))


def _has_unfollowed_upstream(config: _Config, branch: bytes) -> bool:
    is_its_own = _setting(config, branch, b"merge") == branch
    return is_its_own and not _follows(config, _setting(config, branch, b"remote"), branch)


def _setting(config: _Config, branch: bytes, key: bytes) -> bytes:
    return config.get(b"branch.%s.%s" % (branch.removeprefix(BRANCHES), key), [b""])[-1]


def _follows(config: _Config, remote: bytes, branch: bytes) -> bool:
    sources = {spec.lstrip(b"+").partition(b":")[0] for spec in config.get(b"remote.%s.fetch" % remote, ())}
    return not sources.isdisjoint((branch, BRANCHES + b"*", b"refs/*"))
