"""The stored formats. A database's version is SQLite's `user_version`, and a newer one is refused untouched.

    <store dir>/activity.db       what is running where, shared by all workspaces
    <store dir>/owners/<token>    a lock that a process holds while it lives
    <store dir>/<key>/root        the workspace's real path; `engine/workspaces.py` chooses the <key>
    <store dir>/<key>/lock        held by whoever writes the store, or restores files
    <store dir>/<key>/store.db
    <store dir>/<key>/held/<call>     what a running call names, until it ends: see `capture/rescue/spool.py`
    <store dir>/<key>/store.damaged   the last database that was found damaged; store.db has what was readable in it
    <store dir>/<key>/failure.json    why the latest capture failed, if it did: see `engine/trouble.py`

Structs are those of `engine/model.py`, as MessagePack unless JSON is named. Times are seconds since the epoch.

store.db, from version 1
    meta        Single values, by key:
                `id`          random; it tells a new store from one that was lost
                `generation`  rises whenever `folders` changes
                `horizon`     the changesets up to this one have been evicted
                `head`        git's HEAD at the last capture; unused from version 2
                `seen`        the latest `windows.closed` that a capture has accounted for
                `collected`   when gc last swept
                `pinned`      the bytes that the last sweep found exempt from the cap
                `still-ignored`  paths, joined by NUL, that stay ignored although a restore took their rule away
    blobs       One row for each content, by its SHA-256. `stored` is its compressed size. There are four forms:
                whole       `count` rows of `chunks`, starting at `first`
                difference  one chunk, whose zstd dictionary is the blob `base`; `depth` counts the bases behind it
                packed      `size` bytes at offset `start` in the pack `first`
                left out    `first` is NULL: the content is knowingly not stored. A missing row means damage.
    chunks      One zstd frame, of at most 1 MiB of content.
    packs       One zstd frame, of at most 1 MiB of content, that was made by joining `members` small blobs.
    folders     The index: one `index.Folder` for each folder. The workspace itself has the path ''.
                Names are joined by `/`. Each has a stamp (little-endian: mtime i64, ctime i64, size u64, inode u64,
                mode u16; zeros if distrusted) and an entry (kind u8, mode u16, size u64, mtime i64, 32-byte digest).
    steps       The timeline: one row for each changeset, with its `Author` (JSON) and its `Change`s.
                An old snapshot is reached by starting at the index and taking back the changesets after it.
                A `before` of kind UNSEEN does not prove absence, so restoring to it deletes nothing.
                A change with equal sides is a marker: something happened there that cannot be restored.
    turns       For each turn, the last changeset before it began (`started`) and before it ended (`ended`).
    operations  The journal. `record` is a `journal.Operation` (JSON). `moves` are its `Change`s, which are saved
                before any file is written. `engine/restore.py` explains `state`.

store.db, from version 2
    forgotten_paths     The files and folders whose content is never stored, after `files forget`.
    forgotten_contents  The digests that are never stored, under any name.
    git_states          The `GitState` of each repository at the last capture. The workspace's own has the path ''.
    git_changes         The `GitChange` of a changeset in `steps`.
    git_moves           The `GitChange` that an operation makes, which is saved before any of it is written.
                        In these three tables, `data` is compressed with zlib.
    postponed           The digests of present files that are left out only until the disk has room for them.
    step_marks          For each of dsh's steps that ran a tool which can write, the last changeset before it
                        (`started`), and whether its tests passed, if it ran any. Step 0 is the start of the turn.
                        A turn without that row was stored whole.

store.db, from version 3
    steps       A `Change` has the fields from `cache` on, and an `Author` has `call` and `seconds`. A person's answer
                is written into its `Change`. `timeline.py` says how older changes are judged.
                An `unindexed` change may have an absolute path, which lies outside the workspace.
                A marker with a digest is a version that the file had only while a command ran.
    meta        `mount` and `mode`: the workspace's mount point and its own mode. `deleted`: a call deleted it.
                `rescued`: the bytes of rescued content.
                `tested <session> <turn>.<step>`: the last changeset that the step's tests saw. It may be missing.
    harms       A `Harm` (JSON) for each call that destroyed what git cannot reproduce, by its last changeset.
    scripts     Each step that ran a command whose writes are not all known. Step 0 stands for an unknown one.
    marks       The points that the user has named: see `marks.Mark`.
    operations  An operation may be a `switch`. In its changeset, a change with equal sides and `reverses` is no marker.

activity.db, version 1
    windows     One row for each tool call, job or restore. `path` is the absolute file or folder that it may write.
                `closed` is when it ended, on a clock (ns) that only rises.
                `settled` says that its own workspace made a capture at that moment.
"""

Schema = tuple[str, ...]
"""One SQL script for each version, oldest first. A database of version N is upgraded by the scripts after the Nth."""

_STORE_1 = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
INSERT INTO meta VALUES
    ('id', lower(hex(randomblob(8)))), ('generation', 0), ('horizon', 0), ('head', NULL), ('seen', 0),
    ('collected', 0), ('pinned', 0);
CREATE TABLE blobs (
    digest BLOB PRIMARY KEY, first INTEGER, count INTEGER NOT NULL, stored INTEGER NOT NULL, base BLOB,
    depth INTEGER NOT NULL, start INTEGER, size INTEGER
) WITHOUT ROWID;
CREATE TABLE packs (id INTEGER PRIMARY KEY, members INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE chunks (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE folders (path BLOB PRIMARY KEY, generation INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, author BLOB NOT NULL, changes BLOB NOT NULL
);
CREATE TABLE turns (
    session TEXT, turn INTEGER, at REAL NOT NULL, started INTEGER NOT NULL, ended INTEGER, PRIMARY KEY (session, turn)
) WITHOUT ROWID;
CREATE TABLE operations (
    id TEXT PRIMARY KEY, state TEXT NOT NULL, owner TEXT NOT NULL, record BLOB NOT NULL, moves BLOB NOT NULL
);
CREATE INDEX operations_by_state ON operations (state);
"""

# Only add tables and their indexes here. That lets a reader use a version 1 store as it is: see `Database`.
_STORE_2 = """
CREATE TABLE forgotten_paths (path BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE forgotten_contents (digest BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE git_states (repository BLOB PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE git_changes (step INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE git_moves (operation TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE postponed (digest BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE step_marks (
    session TEXT, turn INTEGER, step INTEGER, started INTEGER NOT NULL, tests_passed INTEGER,
    PRIMARY KEY (session, turn, step)
) WITHOUT ROWID;
"""

_STORE_3 = """
CREATE TABLE harms (step INTEGER PRIMARY KEY, session TEXT NOT NULL, data BLOB NOT NULL);
CREATE TABLE scripts (session TEXT, turn INTEGER, step INTEGER, PRIMARY KEY (session, turn, step)) WITHOUT ROWID;
CREATE TABLE marks (
    name TEXT PRIMARY KEY, at REAL NOT NULL, place INTEGER NOT NULL, session TEXT NOT NULL, turn INTEGER NOT NULL,
    step INTEGER
) WITHOUT ROWID;
"""

_ACTIVITY_1 = """
CREATE TABLE windows (
    id TEXT PRIMARY KEY, workspace BLOB NOT NULL, path BLOB NOT NULL, kind TEXT NOT NULL, session TEXT NOT NULL,
    turn INTEGER NOT NULL, owner TEXT NOT NULL, closed INTEGER, settled INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX windows_by_closed ON windows (closed);
"""

STORE: Schema = (_STORE_1, _STORE_2, _STORE_3)
ACTIVITY: Schema = (_ACTIVITY_1,)
