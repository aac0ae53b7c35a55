"""The files that a capture has hashed and not yet stored. They can be most of a large tree, so they are kept packed."""

from array import array
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, msgpack

from recover_context.engine.model.files import Entry
from recover_context.engine.worktree.worth import Candidate, Ranking, Worth

_NUMBER_SIZE = 4


class Hashed(Struct, array_like=True, gc=False):
    path: bytes
    entry: Entry
    previous: Entry | None = None


_DECODER = msgpack.Decoder(Hashed)


class Backlog:
    def __init__(self) -> None:
        self._rows, self._bounds = bytearray(), array("Q", [0])
        self.size = 0  # of the files' contents

    def add(self, file: Hashed) -> None:
        self._rows += msgpack.encode(file)
        self._bounds.append(len(self._rows))
        self.size += file.entry.size

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __iter__(self) -> Iterator[Hashed]:
        return map(self._at, range(len(self)))

    def by_worth(self, committed: Sequence[int]) -> Iterator[tuple[Worth, Iterator[Hashed]]]:
        """The most valuable first. `committed` says of each file whether git has it."""

        def candidates() -> Iterator[Candidate]:
            for file, is_committed in zip(self, committed, strict=True):
                yield Candidate(file.path, file.entry.size, 0, bool(is_committed))

        for worth, numbers in _in_order(map(Ranking(candidates()).key, candidates())).items():
            yield worth, map(self._at, numbers)

    def _at(self, n: int) -> Hashed:
        return _DECODER.decode(self._rows[self._bounds[n] : self._bounds[n + 1]])


def _in_order(keys: Iterable[bytes]) -> dict[Worth, "array[int]"]:
    """The positions of `keys`, sorted, by their worth."""
    found = {worth: array("Q") for worth in Worth}
    for key in sorted(key + n.to_bytes(_NUMBER_SIZE) for n, key in enumerate(keys)):
        found[Worth(key[0])].append(int.from_bytes(key[-_NUMBER_SIZE:]))
    return found
