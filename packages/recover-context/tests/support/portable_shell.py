"""Runs the tests' shell commands: in `sh`, or on Windows by a Python stand-in for the few that the tests use."""

import glob
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from support.platform_limits import needs

_FEATURES = {
    r"\bln -s": "symbolic links",
    r"\bln (-f )?\w": "hard links",
    r"\bch(mod|own) ": "file modes",
    r"\\377": "any file name",
    r"(^|[\s;])git ": "git",
}
_TOKEN = re.compile(r"""&&|\|\||>>|[;|>\n]|(?:'[^']*'|"[^"]*"|[^\s;|>&'"])+""")
_WITH_VALUE = {"head": "-c", "split": "-b", "touch": "-d"}


def run(command, folder):
    """The output of `command`, which must succeed."""
    needs(*(feature for pattern, feature in _FEATURES.items() if re.search(pattern, command)))
    if os.name != "posix":
        return StandIn(folder).run(command)
    return subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True).stdout


def as_powershell():
    """What dsh runs as `pwsh` under Wine. dsh starts each command with lines that set the encoding."""
    sys.stdout.buffer.write(StandIn(Path.cwd()).run(sys.argv[-1].rpartition("::new($false); ")[2]))


def _split(tokens, *separators):
    """Each group of tokens, with the separator before it."""
    groups = [("", [])]
    for token in tokens:
        groups.append((token, [])) if token in separators else groups[-1][1].append(token)
    return [group for group in groups if group[1]]


class StandIn:
    """Knows lists, pipes, `>`, `>>`, quotes and globs. Unlike `sh`, it stops at a failure that no `||` catches."""

    def __init__(self, folder):
        self._folder = Path(folder)
        self._input, self._options = b"", {}

    def run(self, script):
        if "$" in script or "<<" in script:
            needs("POSIX")
        return b"".join(self._first_to_succeed(line) for _, line in _split(_TOKEN.findall(script), ";", "\n", "&&"))

    def _first_to_succeed(self, tokens):
        *attempts, (_, last) = _split(tokens, "||")
        for _, attempt in attempts:
            try:
                return self._pipeline(attempt)
            except (OSError, subprocess.CalledProcessError):
                continue
        return self._pipeline(last)

    def _pipeline(self, tokens):
        self._input = b""
        for separator, words in _split(tokens, "|", ">", ">>"):
            if not separator.startswith(">"):
                self._input = self._command(*(each for word in words for each in self._expand(word))) or b""
                continue
            with open(self._path(*self._expand(*words)), "ab" if separator == ">>" else "wb") as file:
                file.write(self._input)
            self._input = b""
        return self._input

    def _expand(self, word):
        plain = re.sub(r"""'([^']*)'|"([^"]*)\"""", lambda quoted: quoted[1] or quoted[2] or "", word)
        return (plain == word and re.search(r"[*?[]", word) and sorted(glob.glob(word, root_dir=self._folder))) or [
            plain
        ]

    def _path(self, name):
        return os.devnull if name == "/dev/null" else self._folder / name

    def _command(self, name, *words):
        if not hasattr(self, f"do_{name}"):
            if not shutil.which(name):
                needs("POSIX")
            return subprocess.run([name, *words], cwd=self._folder, check=True, capture_output=True).stdout
        words, self._options = list(words), {}
        while words and re.fullmatch(r"-[a-z]+", words[0]):
            option = words.pop(0)
            self._options |= dict.fromkeys(option[1:], words.pop(0) if option == _WITH_VALUE.get(name) else True)
        return getattr(self, f"do_{name}")(*words)

    def do_true(self):
        pass

    def do_cd(self, name):
        self._folder = self._path(name)

    def do_echo(self, *words):
        return " ".join(words).encode() + b"\n"

    def do_printf(self, text):
        return text.replace("\\n", "\n").encode()

    def do_cat(self, name):
        return self._path(name).read_bytes()

    def do_head(self, name):
        assert name == "/dev/urandom"
        return os.urandom(int(self._options["c"]))

    def do_sh(self, name):
        if "c" in self._options:
            return self.run(name)
        return self.run(self._path(name).read_text())

    def do_cmp(self, one, other):
        assert self.do_cat(one) == self.do_cat(other)

    def do_tee(self, *names):
        for name in names:
            self._path(name).write_bytes(self._input)
        return self._input

    def do_split(self, _, prefix):
        size = int(self._options["b"])
        for start in range(0, len(self._input), size):
            self._path(f"{prefix}{start}").write_bytes(self._input[start : start + size])

    def do_touch(self, *names):
        for path in map(self._path, names):
            path.touch()
            if self._options.get("d") == "yesterday":
                os.utime(path, (time.time() - 86_400,) * 2)

    def do_mkdir(self, *names):
        for name in names:
            self._path(name).mkdir(parents="p" in self._options, exist_ok="p" in self._options)

    def do_rmdir(self, name):
        self._path(name).rmdir()

    def do_rm(self, *names):
        for path in map(self._path, names):
            if "r" in self._options and path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok="f" in self._options)

    def _with_targets(self, names):
        *sources, target = map(self._path, names)
        return [
            (each, target / each.name if target.is_dir() and not target.samefile(each) else target) for each in sources
        ]

    def do_mv(self, *names):
        for source, target in self._with_targets(names):
            source.replace(target)

    def do_cp(self, *names):
        copy = shutil.copy2 if {"a", "p"} & self._options.keys() else shutil.copy
        for source, target in self._with_targets(names):
            shutil.copytree(source, target, copy_function=copy, dirs_exist_ok=True) if source.is_dir() else copy(
                source, target
            )

    def do_ln(self, source, target):
        if "f" in self._options:
            self._path(target).unlink(missing_ok=True)
        os.symlink(source, self._path(target)) if "s" in self._options else os.link(*map(self._path, (source, target)))

    def do_sed(self, script, name):
        """`d`, `1d`, `s/old/new/`, and the same for every Nth line."""
        lines = self.do_cat(name).splitlines(keepends=True)
        if script in ("1d", "d"):
            del lines[: 1 if script == "1d" else None]
        else:
            every, old, new = re.fullmatch(rb"(?:0~(\d+))?s/([\w ]+)/([\w ]+)/", script.encode()).groups(b"1")
            lines = [line if at % int(every) else line.replace(old, new, 1) for at, line in enumerate(lines, 1)]
        self._path(name).write_bytes(b"".join(lines))
