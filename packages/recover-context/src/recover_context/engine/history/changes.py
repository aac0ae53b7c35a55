"""Sums changesets up. Every list and count of changed files comes from here, and none has a cache. There is no IO."""

from collections.abc import Callable, Collection, Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from recover_context.engine.model.changes import Changeset, PathHistory, Whose, by_path, not_reversed
from recover_context.engine.model.files import Entry, Kind, display, is_folder, same, within
from recover_context.folder_roles import Role, role_of


class FileChange(Struct, frozen=True):
    """A file's way from one version to another. A folder counts as no file."""

    path: bytes
    before: Entry | None
    after: Entry | None
    first: int = 0  # the changesets that hold the two versions
    last: int = 0
    named: bool = False  # a call named the path
    unsure: bool = False  # it changed during a command, and nobody has said whose the change is

    @property
    def name(self) -> str:
        return display(self.path)

    @property
    def action(self) -> Literal["created", "changed", "deleted"]:
        return "created" if self.before is None else "deleted" if self.after is None else "changed"

    @property
    def ignored(self) -> bool:
        """The store has such content only if it was rescued, and it may be secret."""
        return any(entry and entry.kind is Kind.IGNORED for entry in (self.before, self.after))

    @property
    def is_noise(self) -> bool:
        """Whether it is a by-product such as build output: ignored, not named by a call, and not worth rescuing."""
        is_rescued = any(each and each.digest for each in (self.before, self.after))
        return (
            self.ignored
            and not self.named
            and (not is_rescued or role_of(self.path, ignored=True) is Role.BUILD_OUTPUT)
        )


def file_changes(changesets: Iterable[Changeset]) -> list[FileChange]:
    """By path. A file is listed again if someone else changed it between two of these changesets."""
    return [run for path, history in sorted(by_path(changesets).items()) for run in _runs(path, history)]


def listed(changesets: Iterable[Changeset]) -> list[FileChange]:
    """Those of `file_changes` that are worth a row."""
    return [each for each in file_changes(changesets) if not each.is_noise]


def outdate_tests(changesets: Iterable[Changeset]) -> bool:
    """Whether they leave a file that tests could depend on different. Logs and build output are what tests leave."""
    by_products = (Role.CACHE, Role.LOG, Role.BUILD_OUTPUT)
    return any(role_of(each.path, ignored=each.ignored) not in by_products for each in listed(changesets))


def changed_paths(changesets: Iterable[Changeset], counts: Callable[[Changeset], bool] = lambda _: True) -> list[str]:
    """The files that are `listed` for the changesets that `counts`, oldest first, less what the others took back."""
    found = []
    for path, history in by_path(changesets).items():
        standing = [(changeset, change) for changeset, change in not_reversed(history) if counts(changeset)]
        if not all(run.is_noise for run in _runs(path, standing)):
            found.append(display(path))
    return found


def _runs(path: bytes, history: PathHistory) -> list[FileChange]:
    runs: list[FileChange] = []
    for changeset, change in history:
        if change.is_marker or change.cache:
            continue
        before, after = as_file(change.before), as_file(change.after)
        unsure = change.whose is Whose.UNSURE
        if runs and same(runs[-1].after, before):
            run = runs[-1]
            runs[-1] = replace(
                run, after=after, last=changeset.id, named=run.named or change.named, unsure=run.unsure or unsure
            )
        else:
            runs.append(FileChange(path, before, after, changeset.id, changeset.id, change.named, unsure))
    return [run for run in runs if not same(run.before, run.after)]


def as_file(entry: Entry | None) -> Entry | None:
    return None if is_folder(entry) else entry


def is_among(path: bytes, paths: Collection[bytes]) -> bool:
    """Whether `path` is one of `paths` or lies below one. No paths at all, or the workspace itself, cover any."""
    return not paths or any(not each or within(path, each) for each in paths)
