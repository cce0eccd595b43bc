"""Splits a command's arguments into options and operands, as getopt would."""

from collections.abc import Sequence

from approval_shim.words import words


class Options:
    """`valued` lists the options that take a value, such as "-n --namespace". Unlisted ones are switches.

    `in_order` stops at the first operand, as wrappers do. `clusters=False` is for tools whose long options
    have one dash (`-auto-approve`).
    """

    __slots__ = ("after_dashes", "given", "operands")

    def __init__(self, args: Sequence[str], valued: str = "", *, in_order: bool = False, clusters: bool = True) -> None:
        takes_value = words(valued)
        self.given: list[tuple[str, str | None]] = []
        self.operands: list[str] = []  # includes those after `--`
        self.after_dashes: list[str] | None = None
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                self.after_dashes = list(rest)
                self.operands += self.after_dashes
            elif arg[:1] != "-" or arg == "-":
                self.operands.append(arg)
                if in_order:
                    self.operands += rest
            elif arg[1] == "-" or not clusters:
                name, equals, value = arg.partition("=")
                self.given.append((name, value if equals else next(rest, "") if name in takes_value else None))
            else:
                for index in range(1, len(arg)):
                    name = "-" + arg[index]
                    if name in takes_value:
                        self.given.append((name, arg[index + 1 :] or next(rest, "")))
                        break
                    self.given.append((name, None))

    def has(self, names: str) -> bool:
        """Whether any of the space-separated options is on. `--name=false` is off."""
        wanted = words(names)
        for name, value in self.given:  # noqa: SIM110 - a generator would triple the time of a very common call
            if name in wanted and value != "false":
                return True
        return False

    def has_prefix_of(self, long: str) -> bool:
        """For GNU tools and git, which take `--rec` for `--recursive`."""
        return any(len(name) > 2 and long.startswith(name) for name, _ in self.given)

    def values(self, names: str) -> list[str]:
        wanted = words(names)
        return [value for name, value in self.given if name in wanted and value is not None]

    def value(self, names: str) -> str | None:
        """The last value given, which is the one that counts."""
        values = self.values(names)
        return values[-1] if values else None
