"""Letting smart mode use this terminal's API key, whoever started the daemon."""

import os

from approval_shim.mark import is_marked
from approvalctl.calls import call
from approvald.assessor.variables import NETWORK_VARIABLES, SERVER_VARIABLES


def terminal_variables() -> dict[str, str]:
    """Those that a request to the model depends on."""
    given = {name: os.environ.get(name, "").strip() for name in (*SERVER_VARIABLES, *NETWORK_VARIABLES)}
    return {
        name: os.path.abspath(value) if name.startswith("SSL_") else value for name, value in given.items() if value
    }


def lend_key() -> None:
    if (variables := terminal_variables()) and not is_marked():
        call("key", **variables)
