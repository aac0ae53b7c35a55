"""What one call destroyed. It is recorded as the call ends, so that the user can be told at once."""

from msgspec import Struct

SAMPLE = 20  # paths in each list


class Tally(Struct, frozen=True):
    files: int = 0
    size: int = 0  # in bytes
    paths: tuple[str, ...] = ()  # the first few, as plans spell them


class Harm(Struct, frozen=True, kw_only=True):
    """The tallies have the deleted files that git does not track, less build output, caches and the agent's own."""

    session: str
    turn: int
    step: int  # 0 if unknown
    at: float
    changeset: int  # the last one that the call made
    workspace: bool = False  # the folder itself was deleted
    repositories: tuple[str, ...] = ()  # the folders, such as `.git`, that were deleted or replaced, and are saved
    saved: Tally = Tally()
    unsaved: Tally = Tally()  # also what was overwritten for good. A repository counts as one file.
