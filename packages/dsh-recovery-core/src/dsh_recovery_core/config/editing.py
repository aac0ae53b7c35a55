"""Changes one value in `recovery.toml`, and keeps the rest of the file as the user wrote it."""

import codecs
import re
import stat
from pathlib import Path
from typing import Any

import tomlkit

from dsh_recovery_core.config.file import TOP, ConfigFile, Entry, fold, nearest
from dsh_recovery_core.config.syntax import brief, mistake, parse, read_text
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.state.atomic import write_atomic
from dsh_recovery_core.state.locks import file_lock
from dsh_recovery_core.state.paths import core_dir

_LIST_PART = re.compile(r"""(\s*#.*)|"(?:\\.|[^"\\])*"|'[^']*'|[^\s,#]+""")  # a comment, or else an entry


def value_of(typed: str) -> Any:
    """A value from the command line. A shell strips quotes, so what is not TOML is a string."""
    typed = typed.lower() if typed.lower() in ("true", "false") else typed
    try:
        [value] = parse(Path(), f"value = {typed}").values()
    except (RecoveryError, ValueError):
        return typed
    return value


def set_value(config: ConfigFile, table: str, typed: str, value: Any) -> tuple[str, str]:
    """Returns the key's owner and proper name. Raises `RecoveryError`, and changes nothing, if the value is wrong."""
    owner = config.owner(table, typed)
    if owner is None:
        meant = nearest(table, filter(None, config.sections))
        hint = f" The nearest is `{meant}`." if meant else ""
        raise RecoveryError("bad-config", f"No installed plugin has the section `{brief(table)}`.{hint}")
    try:
        [key] = config.check(owner, [Entry(config.path, TOP, typed, value)]).sources
    except RecoveryError as error:
        cause = error.message.removeprefix(f"{config.path}: ")
        hint = """ Write a list as '["a", "b"]'.""" if "Expected `array`" in cause else ""
        raise RecoveryError("bad-config", f"Nothing was changed: {cause}{hint}") from None
    with file_lock(core_dir(config.path.parent) / "config.lock"):
        _rewrite(config, owner, key, value)
    return owner, key


def _rewrite(config: ConfigFile, owner: str, key: str, value: Any) -> None:
    text = read_text(config.path)
    parse(config.path, text)  # its errors are clearer than tomlkit's, and it refuses a file that is nested too deep
    try:
        document = tomlkit.parse(text if text.endswith("\n") or not text else f"{text}\n")
        _assign(document, config, owner, key, value)
    except (tomlkit.exceptions.TOMLKitError, ValueError) as error:
        raise mistake(config.path, f"cannot be edited: {brief(str(error))}") from None
    path = config.path.resolve()  # it may be a link into the user's dotfiles
    before, mode = (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) if path.exists() else (b"", 0o600)
    text = document.as_string().replace("\n", "\r\n" if b"\r\n" in before else "\n")
    parse(config.path, text)
    write_atomic(path, text.encode("utf-8-sig" if before.startswith(codecs.BOM_UTF8) else "utf-8"), mode=mode)


def _assign(document: tomlkit.TOMLDocument, config: ConfigFile, owner: str, key: str, value: Any) -> None:
    """Change the key where it stands, however it is spelt, and remove any repeat of it."""
    tables: dict[str, Any] = {TOP: document} | {name: item for name, item in document.items() if isinstance(item, dict)}
    places = [
        (table, typed)
        for name, table in tables.items()
        for typed in table
        if fold(typed) == fold(key) and config.owner(name, typed) == owner
    ]
    for table, typed in places[1:]:
        del table[typed]
    places += [(table, key) for name, table in tables.items() if fold(name) == fold(owner)]
    if not places:
        document[owner] = {key: value}
        return
    table, typed = places[0]
    # tomlkit counts the comments above the next section to this one, and would add a new key below them.
    body, trailing = table.value.body if isinstance(table, tomlkit.items.Table) else [], []
    while body and isinstance(body[-1][1], tomlkit.items.Comment | tomlkit.items.Whitespace):
        trailing.append(body.pop())
    old = table.get(typed)
    has_comments = isinstance(value, list) and isinstance(old, tomlkit.items.Array) and "#" in old.as_string()
    table[typed] = _with_comments(value, old) if has_comments else value
    body += reversed(trailing)


def _with_comments(wanted: list[Any], old: tomlkit.items.Array) -> tomlkit.items.Array:
    """The new list, with the old one's comments. A comment beside a removed entry goes with it.

    It is written as text, because tomlkit loses commas and line ends when it edits a list that has comments.
    """
    entries = iter(old.unwrap())
    key, loose = "", ""
    above: dict[str, str] = {}  # by the entry's repr
    beside: dict[str, str] = {}
    for comment in _LIST_PART.findall(old.as_string()[1:-1]):
        if "\n" in comment:
            loose += comment
        elif comment:
            beside[key] = comment
        else:
            key = repr(entry := next(entries, None))
            if entry in wanted and key not in above:
                above[key], loose = loose, ""
    rows = (f"{above.pop(repr(e), '')}\n  {tomlkit.item(e).as_string()},{beside.pop(repr(e), '')}" for e in wanted)
    return tomlkit.array(f"[{beside.get('', '')}{''.join(rows)}{loose}\n]")
