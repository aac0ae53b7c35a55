"""Programs that make and unpack archives."""

import re
from collections.abc import Iterable

from dsh_recovery_core.commands.arguments import Arguments, split
from dsh_recovery_core.commands.rule import ANYTHING, Rule, Target, Targets, count
from dsh_recovery_core.commands.words import UNKNOWN

_TAR_VALUED = "-f -C -T -X -I --file --directory --exclude --strip-components --files-from --transform"
_TAR_UNSAFE = (
    "-I -F -P -g --use-compress-program --to-command --checkpoint-action --info-script --new-volume-script "
    "--rsh-command --index-file --volno-file --absolute-names --listed-incremental"
)


def _tar(given: Arguments) -> Iterable[Target]:
    words = given.operands
    if words and words[0].isalpha():  # in `tar czf a.tgz`, the values follow the letters in order
        values = iter(words[1:])
        spelt = [(f"-{letter}", next(values, "")) if letter in "fCTXI" else (f"-{letter}",) for letter in words[0]]
        words = (*(word for option in spelt for word in option), *values)
    arguments = split(words, _TAR_VALUED)
    archives = tuple(word for word in arguments.values("-f --file") if word != "-")
    folder = (arguments.values("-C --directory") or (".",))[-1]
    if arguments.has(_TAR_UNSAFE) or any(word.startswith(UNKNOWN) for word in words):
        yield ANYTHING
    if arguments.has("-c -r -u -A --create --append --update --delete"):
        sources = tuple(word if folder == "." else f"{folder}/{word}" for word in arguments.operands)
        yield from (Target(archive, "pack", sources) for archive in archives)
        if arguments.has("--remove-files"):
            yield from (Target(source, "delete") for source in sources)
    elif arguments.has("-x --extract --get"):
        if not arguments.has("-O --to-stdout"):
            yield Target(folder, "unpack", archives)
    elif not arguments.has("-t --list"):
        yield ANYTHING


def _unpack(into: str) -> Targets:
    return lambda arguments: [Target((arguments.values(into) or (".",))[-1], "unpack", arguments.operands[:1])]


def _zip(arguments: Arguments) -> Iterable[Target]:
    archive, *sources = arguments.operands
    yield Target(archive if "." in archive.rpartition("/")[2] else f"{archive}.zip", "pack", tuple(sources))
    if arguments.has("-m --move"):
        yield from (Target(source, "delete") for source in sources)


def _compress(suffix: str, *, back: bool = False, keeps: bool = False) -> Targets:
    def targets(arguments: Arguments) -> Iterable[Target]:
        for file in arguments.operands:
            if back or arguments.has("-d --decompress"):
                yield Target(re.sub(r"\.[^./]+$", "", re.sub(r"\.t[gbx]z$", ".tar.gz", file)), "unpack", (file,))
            else:
                yield Target(file + suffix, "pack", (file,))
            if arguments.has("--rm") or not (keeps or arguments.has("-k --keep")):
                yield Target(file, "delete")

    return targets


_COMPRESSORS = (
    ("gzip", "gunzip", ".gz"),
    ("bzip2", "bunzip2", ".bz2"),
    ("xz", "unxz", ".xz"),
    ("zstd", "unzstd", ".zst"),
)
RULES = (
    Rule("tar, gtar, bsdtar", style="raw", targets=_tar),
    Rule("unzip", when="-l -p -t -v -Z", valued="-d -P -x", unsafe="-T"),
    Rule("unzip", valued="-d -P -x", targets=_unpack("-d")),
    Rule("zip", when=count(2), valued="-x -i -P", unsafe="-T -O --out", targets=_zip),
    Rule("7z x, 7z e, 7za x, 7za e", valued="-o? -p?", targets=_unpack("-o")),
    Rule("7z a, 7za a", when=count(2), style="go", unsafe="-sdel", targets=_zip),
    Rule("7z l, 7za l"),
    *(
        rule
        for packer, unpacker, suffix in _COMPRESSORS
        for rule in (
            Rule(f"{packer}, {unpacker}", when="-c --stdout -l --list -t --test", valued="-S", outputs="-o"),
            Rule(packer, unsafe="-r -S -o", targets=_compress(suffix, keeps=packer == "zstd")),
            Rule(unpacker, unsafe="-r -S -o", targets=_compress(suffix, back=True, keeps=packer == "zstd")),
        )
    ),
)
