"""The names by which a database or a bare repository is recognised."""

from collections.abc import Collection

SQLITE_HEADER = b"SQLite format 3\0"
SIDE_FILES = (b"-wal", b"-shm", b"-journal", b".wal")
"""Suffixes of the files that belong to the database before them: SQLite's three, and DuckDB's."""
DATABASE_SUFFIXES = (b".db", b".sqlite", b".sqlite3", b".duckdb", b".ddb", b".rdb")

# A folder that holds all the names of one line is the data folder of a database.
_DATABASE_FOLDERS = (
    {b"PG_VERSION"},  # PostgreSQL
    {b"ibdata1"},  # MySQL and MariaDB
    {b"aria_log_control"},  # MariaDB
    {b"WiredTiger"},  # MongoDB
    {b"CURRENT", b"LOCK"},  # LevelDB, RocksDB and Pebble
    {b"data.mdb", b"lock.mdb"},  # LMDB
    {b"KEYREGISTRY", b"MANIFEST"},  # Badger
    {b"appendonly.aof.manifest"},  # Redis and Valkey
    {b"snap", b"wal"},  # etcd
    {b"node.lock"},  # Elasticsearch
    {b"write.lock"},  # Lucene
    {b"service.properties", b"seg0"},  # Derby
    {b"chroma.sqlite3"},  # Chroma
)


def is_bare_repository(names: Collection[bytes]) -> bool:
    """Whether a folder with these names is a git repository that has no working tree."""
    return b"HEAD" in names and b"objects" in names and b"refs" in names


def is_database_folder(names: set[bytes]) -> bool:
    return any(marks <= names for marks in _DATABASE_FOLDERS)


def database_of(path: bytes) -> bytes:
    """The database that `path` would be a side file of, or else `path` itself."""
    if not path.endswith(SIDE_FILES):
        return path
    return next(path.removesuffix(suffix) for suffix in SIDE_FILES if path.endswith(suffix))
