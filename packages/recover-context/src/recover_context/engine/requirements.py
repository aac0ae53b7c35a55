"""Whether the git and the SQLite of this machine will do. `nox -s oldest_programs` tests on the lowest of each."""

from recover_context.engine.store import database
from recover_context.engine.worktree import git


def git_shortcoming() -> str | None:
    """This runs git, since one that is found may still not work."""
    try:
        return _too_old("git", git.version(), git.LOWEST_VERSION)
    except git.GitFailed as error:
        return str(error)


def sqlite_shortcoming() -> str | None:
    return _too_old("Python's SQLite", database.version(), database.LOWEST_VERSION)


def _too_old(name: str, found: tuple[int, int], lowest: tuple[int, int]) -> str | None:
    return (
        "{} is version {}.{}, and the lowest that works is {}.{}".format(name, *found, *lowest)
        if found < lowest
        else None
    )
