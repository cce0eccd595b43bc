"""Refusing an agent what needs no daemon. The daemon makes its own check of every caller."""

from approval_shim.mark import is_marked
from approvald.base.errors import UserError


def require_person(action: str) -> None:
    if is_marked():
        raise UserError(f"only a person can {action}, from their own terminal: this process runs under an agent")
