"""Gives each plugin its keys. A mistake concerns only the plugin whose key or section it is in."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

import msgspec

from dsh_recovery_core.config.syntax import brief, mistake, parse, read_text
from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.text import shorten

TOP = ""  # the name of the part above every section, and of the owner of the general keys
_MAX_IGNORED = 10
_HEADER = re.compile(r"""\s*[\[【［]+\s*["']?([\w-]+)""")
_KEY = re.compile(r"""\s*["']?([\w-]+)["']?\s*[.=:：＝]""")


@dataclass(frozen=True)
class ConfigSection:
    """The section named after a plugin. Every field of `schema` needs a default.

    `beneath` names a JSON file under dsh's home. Its values are used for the keys that the section does not set.
    """

    schema: type[msgspec.Struct]
    beneath: str | None = None


class General(msgspec.Struct, frozen=True):
    language: Literal["auto", "en", "zh"] = "auto"


@dataclass(frozen=True)
class Settings:
    """A section's values. `sources` gives the file that each key came from, unless it has its default."""

    values: msgspec.Struct
    sources: dict[str, Path]


class Entry(NamedTuple):
    """A key as the user wrote it."""

    path: Path
    table: str
    key: str
    value: Any

    def mistake(self, problem: str) -> RecoveryError:
        return mistake(self.path, f"[{brief(self.table)}] {problem}" if self.table else problem)


class ConfigFile:
    """The parsed file, for the plugins that declared `sections`. Raises `RecoveryError` if it is not readable text.

    `ignored` has a sentence for each mistake that is no plugin's. Such a mistake turns nothing off.
    """

    def __init__(self, home: Path, sections: Mapping[str, ConfigSection]) -> None:
        self._home = home
        self.path = config_path(home)
        self.sections = {TOP: ConfigSection(General), **sections}
        self._names = {fold(name): name for name in self.sections}
        self._keys = {
            name: {fold(key): key for key in section.schema.__struct_encode_fields__}
            for name, section in self.sections.items()
        }
        self._tables: list[str] = []
        self._entries: dict[str | None, list[Entry]] = defaultdict(list)
        self._errors: dict[str | None, RecoveryError] = {}
        self._read(read_text(self.path))
        self.ignored = [self._errors.pop(owner).message for owner in (TOP, None) if owner in self._errors]
        self.general = self._general()

    def section(self, name: str) -> Settings:
        if name in self._errors:
            raise self._errors[name]
        spellings = [table for table in dict.fromkeys(self._tables) if fold(table) == fold(name)]
        if len(spellings) > 1:
            first, second = map(brief, spellings[:2])
            raise mistake(self.path, f"[{first}] and [{second}] are the same section. Merge them.")
        older = []
        if beneath := self.sections[name].beneath:
            path = self._home / beneath
            older = [Entry(path, TOP, *item) for item in parse(path, read_text(path), msgspec.json.decode).items()]
        return self.check(name, [*older, *self._entries[name]])

    def unclaimed(self, plugins: Iterable[str]) -> list[str]:
        """The sections that belong to none of `plugins`."""
        known = {fold(name) for name in plugins}
        return [brief(table) for table in dict.fromkeys(self._tables) if fold(table) not in known]

    def owner(self, table: str, key: str) -> str | None:
        """Whose key it is: its section's, unless it is one other plugin's alone. None under a section of no plugin."""
        here = self._names.get(fold(table))
        having = self._having(key)
        return having[0] if here is not None and len(having) == 1 else here

    def known_as(self, name: str, key: str) -> str | None:
        return self._keys[name].get(fold(key))

    def check(self, name: str, entries: Iterable[Entry]) -> Settings:
        """Merge and validate a plugin's entries. One from a later file wins."""
        schema = self.sections[name].schema
        values: dict[str, Any] = {}
        sources: dict[str, Path] = {}
        for entry in entries:
            key, typed = self.known_as(name, entry.key), brief(entry.key)
            if key is None:
                raise entry.mistake(self._unknown(name, typed))
            if sources.get(key) == entry.path:
                raise entry.mistake(f"`{key}` is set twice, once as `{typed}`.")
            is_word = name == TOP and isinstance(entry.value, str)
            values[key], sources[key] = entry.value.lower() if is_word else entry.value, entry.path
            try:
                msgspec.convert(values, schema, strict=False)  # a number or `true` may be in quotes
            except msgspec.ValidationError as error:
                expected = shorten(_choices(schema, key) or str(error).partition(" - at ")[0], 200)
                raise entry.mistake(f"bad value {brief(repr(entry.value))} for `{typed}`: {expected}.") from None
        return Settings(msgspec.convert(values, schema, strict=False), sources)

    def _read(self, text: str) -> None:
        try:
            self._take(parse(self.path, text))
        except RecoveryError as whole:
            # Parse each owner's lines alone, so that one's syntax error does not hide the others' keys.
            lines = text.split("\n")
            owners = list(self._line_owners(lines))
            for owner in dict.fromkeys(owners):
                own = "\n".join(line if each == owner else "" for line, each in zip(lines, owners, strict=True))
                try:
                    self._take(parse(self.path, own))
                except RecoveryError as error:
                    self._errors[owner] = error
            if not self._errors:
                self._errors[TOP] = whole

    def _line_owners(self, lines: list[str]) -> Iterable[str | None]:
        table = TOP
        owner: str | None = TOP
        for line in lines:
            if header := _HEADER.match(line):
                table = header[1]
                owner = self._names.get(fold(table))
            elif key := _KEY.match(line):
                names_a_section = table == TOP and fold(key[1]) in self._names  # as in `plugin.key = 1`
                owner = self._names[fold(key[1])] if names_a_section else self.owner(table, key[1])
            yield owner

    def _take(self, document: dict[str, Any]) -> None:
        for name, value in document.items():
            table, items = (name, value) if isinstance(value, dict) else (TOP, {name: value})
            self._tables += [table] if table else []
            for key, item in items.items():
                self._entries[self.owner(table, key)].append(Entry(self.path, table, key, item))

    def _general(self) -> Settings:
        taken: list[Entry] = []
        for entry in self._entries[TOP]:
            try:
                self.check(TOP, [*taken, entry])
                taken.append(entry)
            except RecoveryError as error:
                self.ignored.append(error.message)
                if len(self.ignored) > _MAX_IGNORED:
                    break
        return self.check(TOP, taken)

    def _having(self, key: str) -> list[str]:
        return [name for name in self.sections if self.known_as(name, key)]

    def _unknown(self, name: str, typed: str) -> str:
        if having := self._having(typed):
            return f"`{typed}` is a key of several plugins. Put it under one of [{'], ['.join(having)}]."
        owners = self.sections if name == TOP else [name]
        meant = nearest(typed, (key for owner in owners for key in self._keys[owner].values()))
        return f"unknown key `{typed}`." + (f" The nearest valid key is `{meant}`." if meant else "")


def config_path(home: Path) -> Path:
    return home / "recovery.toml"


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.0) -> str | None:
    return next(iter(difflib.get_close_matches(word.lower(), list(choices), 1, cutoff)), None)


def fold(name: str) -> str:
    """`quiet_ms`, `quietMs` and `Quiet-MS` are one key."""
    return name.lower().replace("_", "").replace("-", "")


def _choices(schema: type[msgspec.Struct], key: str) -> str | None:
    """The values that a `Literal` key accepts, which msgspec's own message does not list."""
    kind = next(field.type for field in msgspec.structs.fields(schema) if field.encode_name == key)
    return f"Expected one of {', '.join(map(repr, get_args(kind)))}" if get_origin(kind) is Literal else None
