"""Programs that write, move or delete the files that they are given."""

import posixpath
import re
from collections.abc import Iterable

from dsh_recovery_core.commands.arguments import Arguments
from dsh_recovery_core.commands.rule import ANYTHING, Rule, Target, count, operands, transfer
from dsh_recovery_core.commands.words import UNKNOWN, literal, plain

_ADDRESS = r"(?:\d+(?:~\d+)?|[+~]\d+|\$|/(?:[^/\\\n]|\\.)*/[IM]*|\\(?P<{0}>[|#%,])(?:(?!(?P={0}))[^\\\n]|\\.)*(?P={0}))"
_UP_TO = r"(?:(?!(?P=end))[^\\\n]|\\.)*(?P=end)"
# One command of sed that neither writes a file nor runs a program: not `w`, `W` or `e`, nor `s` with such a flag.
_SED_COMMAND = re.compile(
    rf"[\s;]*(?:{_ADDRESS.format('first')}(?: *, *{_ADDRESS.format('second')})?)?[ !]*"
    rf"(?:[sy](?P<end>[^\\\n]){_UP_TO}{_UP_TO}[gpiImM\d]*(?= *(?:[;}}\n]|$))|[aic](?:[^\\\n]|\\.)*|[rR#][^\n]*"
    r"|[:btT] *\w*|[qQl] *\d*|[{}=dDgGhHnNpPxzF])[\s;]*",
    re.DOTALL,
)


def _is_plain_sed(script: str) -> bool:
    at = 0
    while at < len(script) and (found := _SED_COMMAND.match(script, at)):
        at = found.end()
    return at == len(script) and UNKNOWN not in script


def _sed(arguments: Arguments) -> Iterable[Target]:
    scripts, files = arguments.values("-e --expression"), arguments.operands
    suffixes = arguments.values("-i -I --in-place")
    if suffixes == ("",) and files and re.fullmatch(r"|\.\w+", files[0]) and len(files) > (1 if scripts else 2):
        suffixes, files = files[:1], files[1:]  # macOS takes the suffix as a word of its own
    if not scripts and not arguments.has("-f --file"):
        scripts, files = files[:1], files[1:]
    if not all(script and _is_plain_sed(literal(script)) for script in scripts):
        yield ANYTHING
    for suffix in suffixes:
        yield from _edited(files, suffix)


def _perl(arguments: Arguments) -> Iterable[Target]:
    return _edited(arguments.operands[0 if arguments.has("-e -E") else 1 :], arguments.values("-i")[0])


def _edited(files: Iterable[str], backup_suffix: str) -> Iterable[Target]:
    for file in files:
        yield Target(file)
        if backup_suffix:
            yield Target(file + backup_suffix, "copy", (file,))


def _dd(arguments: Arguments) -> Iterable[Target]:
    return [Target(word[3:]) for word in arguments.operands if word.startswith("of=")]


def _link(arguments: Arguments) -> Iterable[Target]:
    *sources, name = (*arguments.operands, *arguments.values("-t --target-directory")) or (UNKNOWN,)
    if not sources:
        return [Target(posixpath.basename(name))]
    # The last name is the link, or a folder that receives it.
    return [Target(name), *(Target(f"{name}/{posixpath.basename(source)}") for source in sources)]


def _rsync(arguments: Arguments) -> Iterable[Target]:
    *sources, destination = arguments.operands
    if arguments.has("--remove-source-files"):
        yield from (Target(source, "delete") for source in sources if not _is_remote(source))
    if _is_remote(destination):
        return
    local = tuple(source for source in sources if not _is_remote(source))
    yield Target(destination, "move" if arguments.has("--remove-source-files") else "copy", local)
    if any(option.startswith("--del") for option, _ in arguments.options):
        yield from (Target(f"{destination}/{posixpath.basename(source)}", "delete") for source in sources)


def _is_remote(word: str) -> bool:
    return re.match(r"[^/]{2,}:", word) is not None


def _last_name(address: str) -> str:
    return posixpath.basename(re.split(r"[?#]", plain(address))[0]) if UNKNOWN not in address else UNKNOWN


def _curl(arguments: Arguments) -> Iterable[Target]:
    names = list(arguments.values("-o --output!"))
    if arguments.has("-O --remote-name --remote-name-all"):
        names += [_last_name(word) for word in arguments.operands if "://" in word] or [UNKNOWN]
    folder = "".join(f"{each}/" for each in arguments.values("--output-dir!")[-1:])
    return [Target(folder + name) for name in names if name != "-"]


def _wget(arguments: Arguments) -> Iterable[Target]:
    if names := arguments.values("-O --output-document"):
        return [Target(name) for name in names if name != "-"]
    folder = (arguments.values("-P --directory-prefix") or (".",))[-1]
    return [Target(f"{folder}/{_last_name(word) or 'index.html'}") for word in arguments.operands]


def _sqlite(arguments: Arguments) -> Iterable[Target]:
    database, *statements = arguments.operands
    # Even a query is no reader: to open a database can create it, or fold its journal into it.
    if not statements or any(
        re.search(r"(?im)^\s*\.(?!tables|schema|dump)|attach|into\s+'|file\(", each) for each in statements
    ):
        yield ANYTHING
    if database != ":memory:" and not arguments.has("-readonly --readonly"):
        yield from (Target(database + suffix) for suffix in ("", "-wal", "-shm", "-journal"))


_BACKUPS = "-b --backup -S --suffix"
RULES = (
    Rule("rm, unlink, rmdir, rimraf, trash, trash-put", targets=operands("delete")),
    Rule("shred", valued="-n -s", targets=operands("delete")),
    Rule("mv", valued="-t --target-directory -S", unsafe=_BACKUPS, targets=transfer("move")),
    Rule("cp", valued="-t --target-directory -S", unsafe=_BACKUPS, targets=transfer("copy")),
    Rule("install", when="-d --directory", changes=True),
    Rule("install", valued="-t --target-directory -m -o -g -S", unsafe=_BACKUPS, targets=transfer("copy")),
    Rule("ln", valued="-t --target-directory -S", unsafe=_BACKUPS, targets=_link, marks="links"),
    Rule("mkdir", changes=True),
    Rule("touch", valued="-d -r -t --date --reference", targets=operands("write")),
    Rule("truncate", valued="-s -r --size --reference", targets=operands("write")),
    Rule("tee, sponge", targets=operands("write")),
    Rule("chmod", when=count(2), targets=operands("rewrite", 1)),
    Rule("chmod", targets=operands("rewrite")),  # the mode looked like an option, as `-x` does
    Rule("chown, chgrp", targets=operands("rewrite", 1), changes=True),
    Rule("dos2unix, unix2dos", unsafe="-n --newfile", targets=operands("write"), changes=True),
    Rule("dd", targets=_dd),
    Rule("sed, gsed", valued="-e -f -l -i? -I? --expression --file", unsafe="-f --file", targets=_sed),
    Rule("perl, ruby", when="-i", valued="-e -E -I -M -i?", targets=_perl, open=True),
    Rule("yq", when="-i --inplace --in-place", targets=operands("write", -1), open=True),
    Rule(
        "patch", valued="-p -i -F -r", chdir="-d --directory", outputs="-o", targets=operands("write", 0, 1), open=True
    ),
    Rule("rsync", when="-n --dry-run", valued="-e -f", open=True),
    Rule(
        "rsync, scp",
        when=count(2),
        valued="-e -f --exclude --include --filter --exclude-from --include-from --files-from --rsh --chmod",
        unsafe="-e --rsh -b --backup --backup-dir --log-file --write-batch",
        targets=_rsync,
        changes=True,
        slow=True,
    ),
    # A request can make a local server write, so these are no readers.
    Rule(
        "curl",
        valued="-o --output --output-dir -H -X -d -u -A -e -F -m -w -b -x -T -r --header --data --request",
        outputs="-D --dump-header -c --cookie-jar",
        targets=_curl,
        open=True,
        slow=True,
    ),
    Rule(
        "wget",
        valued="-O --output-document -P --directory-prefix -T -t -U --header",
        outputs="-o --output-file",
        targets=_wget,
        open=True,
        slow=True,
    ),
    Rule(
        "sqlite3",
        when=count(1),
        valued="-cmd -init -separator",
        style="go",
        unsafe="-cmd -init",
        targets=_sqlite,
        changes=True,
    ),
)
