"""Loads the index from the `folders` table, and saves what has changed in it."""

from stat import S_IFDIR

from msgspec import msgpack

from recover_context.engine.index import STAMP_SIZE, Folder, Index, pack
from recover_context.engine.model.files import Entry, Kind, join, parents, split
from recover_context.engine.store.database import Database
from recover_context.engine.store.timeline import UNDECODABLE

_DECODER = msgpack.Decoder(Folder)
_FOLDER = Kind.FOLDER.value
_KINDS = bytes(Kind)
_LOST = (bytes(STAMP_SIZE), pack(Entry(Kind.UNREADABLE, S_IFDIR)))  # the stamp and entry of a folder that has no row


class SavedIndex:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._index = Index()
        self._generation = 0
        self.lost: list[bytes] = []  # the folders whose rows `load` found damaged or missing

    def load(self) -> Index:
        """The index, with whatever other processes have captured since the last call."""
        generation = self._db.meta("generation")
        if generation != self._generation:
            query = "SELECT path, CAST(data AS BLOB) FROM folders WHERE generation > ?"
            may_lack_rows = not self._generation  # this is the first load
            for path, data in self._db.run(query, self._generation):
                self._index.put(path, folder := _decode(data))
                may_lack_rows |= folder is None
            for path in self._index.folders.keys() - {path for (path,) in self._db.run("SELECT path FROM folders")}:
                self._index.put(path, None)
            self._index.unsaved.clear()
            self._generation = generation
            if may_lack_rows:
                self._cut_off_lost_folders()
        return self._index

    def _cut_off_lost_folders(self) -> None:
        """Mark each folder that lacks its row as not entered. A scan then indexes it anew, and calls nothing new."""
        index = self._index
        listed = {b""}
        for path, above in index.folders.items():
            if _FOLDER in (kinds := above.kinds()):
                listed.update(join(path, n) for n, kind in zip(above.names(), kinds, strict=True) if kind == _FOLDER)
        if listed == index.folders.keys():
            return
        self.lost = sorted(listed - index.folders.keys())
        reachable = listed & index.folders.keys()
        for path in list(index.folders):
            if not reachable.issuperset([path, *parents(path), b""]):
                index.put(path, None)
        for path in filter(None, self.lost):
            parent, name = split(path)
            if folder := index.folders.get(parent):
                index.put(parent, Folder.of(folder.ignored, folder.children() | {name: _LOST}, Folder()))

    def save(self) -> None:
        if not self._index.unsaved:
            return
        self._generation += 1
        self._db.set_meta("generation", self._generation)
        for path in self._index.unsaved:
            if folder := self._index.folders.get(path):
                self._db.run(
                    "INSERT INTO folders VALUES (?1, ?2, ?3)"
                    " ON CONFLICT (path) DO UPDATE SET generation = ?2, data = ?3",
                    *(path, self._generation, msgpack.encode(folder)),
                )
            else:
                self._db.run("DELETE FROM folders WHERE path = ?", path)
        self._index.unsaved.clear()


def _decode(data: bytes) -> Folder | None:
    try:
        folder = _DECODER.decode(data)
    except UNDECODABLE:
        return None
    count = folder.joined_names.count(b"/") + bool(folder.joined_names)
    is_sound = (len(folder.stamps), len(folder.entries)) == (count * len(_LOST[0]), count * len(_LOST[1]))
    return folder if is_sound and not folder.kinds().translate(None, _KINDS) else None
