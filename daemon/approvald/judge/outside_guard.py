"""Programs that have a server or a daemon do their work, where the file guard does not see it."""

from collections.abc import Sequence

from approval_shim.words import words

_CONTAINERS = words("run exec start restart up cp build")
# The subcommands that can write files, or None for all.
_CLIENTS: dict[str, frozenset[str] | None] = {
    **dict.fromkeys(words("docker podman nerdctl docker-compose podman-compose"), _CONTAINERS),
    **dict.fromkeys(words("tmux screen systemd-run at batch crontab ssh machinectl busctl gdbus dbus-send")),
    "systemctl": words("start restart enable reload-or-restart"),
}


def works_through_a_service(argv: Sequence[str]) -> bool:
    if argv[0] not in _CLIENTS:
        return False
    return (subcommands := _CLIENTS[argv[0]]) is None or not subcommands.isdisjoint(argv[1:])
