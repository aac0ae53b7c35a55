"""Splits a program's arguments into options and operands."""

from dataclasses import dataclass

from dsh_recovery_core.commands.words import Words


@dataclass(frozen=True)
class Arguments:
    options: tuple[tuple[str, str], ...]  # each with its value, or with ""
    operands: Words
    after_dashes: Words | None  # the operands that follow `--`

    def values(self, names: str) -> Words:
        return tuple(value for option, value in self.options if _is_one_of(option, names))

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def has_only(self, names: str) -> bool:
        return all(option in names.split() for option, _ in self.options)


def split(words: Words, valued: str, *, style: str = "gnu", stop: bool = False) -> Arguments:
    """`valued` are the options that take a value. With `stop`, the first operand ends the options.

    In the style `gnu`, `-ab` is two options. In `go` it is one, and in `cmdlet` its case does not matter either.
    """
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            after = tuple(rest)
            return Arguments(tuple(options), (*operands, *after), after)
        if not word.startswith("-") or word == "-":
            operands += [word, *rest] if stop else [word]
        elif word.startswith("--") or style != "gnu":
            name, has_value, value = word.partition(":" if style == "cmdlet" else "=")
            name = f"-{name.lower()}" if style == "cmdlet" else name
            takes_next = not has_value and (_is_one_of(name, valued) if style == "cmdlet" else name in valued.split())
            options.append((name, next(rest, "") if takes_next else value))
        else:
            for at, letter in enumerate(word[1:], 2):
                if f"-{letter}" in valued.split():
                    options.append((f"-{letter}", word[at:] or next(rest, "")))
                    break
                if f"-{letter}?" in valued.split():  # its value is optional, and so must be attached
                    options.append((f"-{letter}", word[at:]))
                    break
                options.append((f"-{letter}", ""))
    return Arguments(tuple(options), tuple(operands), None)


def _is_one_of(option: str, names: str) -> bool:
    """A long option may be cut short, as in `--in-pl`. A name that ends in `!` must be spelt out."""
    return any(
        name.removesuffix("!") == option or (option.startswith("--") and name[-1] != "!" and name.startswith(option))
        for name in names.split()
    )
