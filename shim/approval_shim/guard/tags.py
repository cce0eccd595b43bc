"""What the daemon writes into a process's tag, which descendants inherit and the supervisor reads with one call."""

from typing import NamedTuple

VARIANTS = 1 << 12
_LOW_BITS = 14


class Tag(NamedTuple):
    number: int  # shared by all that descend from one start: a command, or a helper of the agent's
    variant: int  # tells apart those of them that have other approvals
    is_agents_own: bool
    is_command: bool = False  # false in the agent itself, in its helpers and at a shell's prompt

    @property
    def step_number(self) -> int:
        return self.number if self.is_command else 0

    def pack(self) -> int:
        return self.number << _LOW_BITS | self.variant << 2 | self.is_agents_own << 1 | self.is_command

    @classmethod
    def unpack(cls, value: int) -> "Tag":
        return cls(value >> _LOW_BITS, value >> 2 & VARIANTS - 1, bool(value & 2), bool(value & 1))


def numbers_below(mark: int) -> int:
    """How many numbers there are: a tag is a soft limit, so it must stay under the hard one, which is the mark."""
    return mark >> _LOW_BITS
