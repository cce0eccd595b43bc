"""Keeping an agent from handing its commands to a server that another launch started."""

import os

from approvalctl.calls import call
from approvald.agents.launches import find_launch, no_server_arguments, without_servers


def keep_in_session(
    argv: list[str], environment: dict[bytes, bytes], is_nested: bool
) -> tuple[list[str], dict[bytes, bytes], list[str]]:
    """The command line and environment to start it with, and any warnings. The daemon refuses what cannot be kept."""
    given = {os.fsdecode(name): os.fsdecode(value) for name, value in environment.items()}
    variables = without_servers(given, find_launch(argv, given))
    warnings = []
    if launch := find_launch(argv, variables):
        # Below the exec guard, the same check is made as the program starts.
        if not is_nested and (launch.hand_offs() or launch.profile.scheduler):
            warnings = call("launch", argv=argv, environment=variables)
        start = len(argv) - len(launch.arguments)
        argv = [*argv[:start], *no_server_arguments(launch), *launch.arguments]
    return argv, {os.fsencode(name): os.fsencode(value) for name, value in variables.items()}, warnings
