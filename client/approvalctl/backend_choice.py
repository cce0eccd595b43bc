"""Whether an agent's commands are to run in a backend."""

from typing import TYPE_CHECKING

from approval_shim.backends.names import Backend
from approval_shim.mark import is_marked
from approvalctl.calls import call
from approvalctl.person import require_person

if TYPE_CHECKING:
    from approval_shim.backends.plan import Terminal


def chosen_terminal(backend: Backend | None) -> "Terminal | None":
    """The settings for a new sandbox. None for the host, and below an agent, whose session has made its choice."""
    if backend:
        require_person("choose a backend")
    if is_marked():
        return None
    settings = call("terminal") | ({"backend": backend} if backend else {})
    if settings["backend"] == "local":
        return None
    from approval_shim.backends.plan import Terminal

    return Terminal(**settings)
