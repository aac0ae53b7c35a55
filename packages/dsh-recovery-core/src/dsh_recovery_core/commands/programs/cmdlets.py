"""PowerShell's cmdlets. Their parameters are written here as long options: `-Path` is `--path`."""

import posixpath
from collections.abc import Iterable

from dsh_recovery_core.commands.arguments import Arguments
from dsh_recovery_core.commands.rule import ANYTHING, Rule, Target, Targets
from dsh_recovery_core.commands.values import How
from dsh_recovery_core.commands.words import LIST, UNKNOWN, Words, literal, wild

# `ls`, `cat`, `sort` and the like are left out: off Windows they are the system's programs, and have their rules.
ALIASES = {
    alias: cmdlet
    for cmdlet, aliases in {
        "remove-item": "rm ri del erase rd rmdir",
        "copy-item": "cp copy cpi",
        "move-item": "mv move mi",
        "rename-item": "ren rni",
        "new-item": "ni",
        "mkdir": "md",
        "add-content": "ac",
        "clear-content": "clc",
        "tee-object": "tee",
        "export-csv": "epcsv",
        "invoke-webrequest": "iwr",
        "invoke-restmethod": "irm",
        "set-location": "cd sl chdir",
        "push-location": "pushd",
        "pop-location": "popd",
        "get-location": "gl",
        "get-childitem": "gci",
        "get-content": "gc",
        "get-item": "gi",
        "get-command": "gcm",
        "get-member": "gm",
        "select-string": "sls",
        "select-object": "select",
        "where-object": "where ?",
        "foreach-object": "foreach %",
        "measure-object": "measure",
        "group-object": "group",
        "format-table": "ft",
        "format-list": "fl",
    }.items()
    for alias in aliases.split()
}

_PATHS = "--path --filepath --literalpath"
_VALUED = (
    f"{_PATHS} --destination --destinationpath --newname --name --value --itemtype --type --encoding --filter "
    "--include --exclude --erroraction --ea --warningaction --inputobject --width --delimiter --compressionlevel "
    "--target --variable --uri"
)


def _bind(arguments: Arguments, *positional: str) -> list[Words]:
    """The items of each parameter, whether it was given by name or by position."""
    unnamed = iter(arguments.operands)
    values = [arguments.values(names) or [next(unnamed, "")] for names in positional]
    bound = [tuple(item for value in each for item in value.split(LIST) if item) for each in values]
    # A path that is missing comes through the pipe. One on a drive such as `Env:` is no file.
    paths = [UNKNOWN if path.find(":") > 1 else path for path in bound[0]] or [UNKNOWN]
    # Cmdlets expand wildcards themselves, quoted or not.
    is_literal = any(option.startswith("--l") for option, _ in arguments.options)
    return [
        tuple(path if UNKNOWN in path else literal(path) if is_literal else wild(path) for path in paths),
        *bound[1:],
    ]


def _paths(how: How) -> Targets:
    def targets(arguments: Arguments) -> Iterable[Target]:
        [paths] = _bind(arguments, _PATHS)
        extra = arguments.operands[1:] if how == "delete" else ()  # off Windows, `rm a b` is the system's
        return [Target(path, how) for path in (*paths, *extra)]

    return targets


def _transfer(how: How, destination: str, default: str = ".") -> Targets:
    def targets(arguments: Arguments) -> Iterable[Target]:
        sources, named = _bind(arguments, _PATHS, destination)
        if len(arguments.operands) > 2:
            return [ANYTHING]
        gone = [Target(source, "delete") for source in sources if how == "move"]
        return [Target(named[0] if named else default, how, sources), *gone]

    return targets


def _rename(arguments: Arguments) -> Iterable[Target]:
    (path, *_), named = _bind(arguments, _PATHS, "--newname")
    new = posixpath.join(posixpath.dirname(path), named[0]) if named and UNKNOWN not in path else UNKNOWN
    return [Target(new, "move", (path,)), Target(path, "delete")]


def _new(arguments: Arguments) -> Iterable[Target]:
    if any(kind.lower().startswith("d") for kind in arguments.values("--itemtype --type")):
        return []
    names = arguments.values("--name")
    [paths] = [(".",)] if names and not (arguments.operands or arguments.has(_PATHS)) else _bind(arguments, _PATHS)
    return [Target(posixpath.join(path, *names)) for path in paths]


def _writer(names: str, targets: Targets, marks: str = "") -> Rule:
    return Rule(names, valued=_VALUED, style="cmdlet", targets=targets, changes=True, marks=marks)


def _runs_only_blocks(arguments: Arguments) -> bool:
    """The blocks are read where they stand. `ForEach-Object Delete` calls a method."""
    return arguments.has_only("--process --begin --end") and all(
        word.startswith(UNKNOWN + "{") for word in arguments.operands
    )


RULES = (
    Rule("remove-item, copy-item, move-item, rename-item", when="--whatif!", style="cmdlet", open=True),
    _writer("remove-item", _paths("delete")),
    _writer(
        "set-content, add-content, clear-content, out-file, tee-object, export-csv, export-clixml", _paths("write")
    ),
    _writer("new-item", _new, marks="links"),
    _writer("copy-item", _transfer("copy", "--destination")),
    _writer("move-item", _transfer("move", "--destination")),
    _writer("rename-item", _rename),
    _writer("expand-archive", _transfer("unpack", "--destinationpath")),
    _writer("compress-archive", _transfer("pack", "--destinationpath", UNKNOWN)),
    Rule("invoke-webrequest, invoke-restmethod", style="cmdlet", outputs="--outfile", open=True, slow=True),
    Rule("foreach-object", when=lambda arguments: not _runs_only_blocks(arguments), style="cmdlet", open=True),
    Rule("get-content", when="--wait", style="cmdlet", slow=True),
    Rule("start-sleep", slow=True),
    Rule(
        "get-childitem, get-content, get-item, get-itemproperty, get-location, get-command, get-member, get-date, "
        "get-process, get-service, get-filehash, get-acl, get-psdrive, get-variable, get-alias, get-unique, "
        "get-nettcpconnection, test-path, resolve-path, split-path, join-path, convert-path, select-string, "
        "select-object, select-xml, where-object, foreach-object, sort-object, measure-object, group-object, "
        "compare-object, format-table, format-list, format-wide, format-hex, out-string, out-host, out-null, "
        "write-output, write-host, write-warning, convertfrom-json, convertto-json, convertfrom-csv, convertto-csv, "
        "import-csv, set-location, push-location, pop-location, findstr, where, tasklist"
    ),
)
