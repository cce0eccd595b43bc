"""A Daytona sandbox. The SDK is slow to import and optional, so only the bridge's process imports it."""

import base64
import contextlib
import sys
import time
from collections.abc import Iterator

from approval_shim.backends.cloud import Streams, bridge, launch_bridge
from approval_shim.backends.plan import Terminal

launch = launch_bridge
# The service deletes the sandbox unless this is renewed, which the owner's pings see to.
_LEASE_SECONDS = 600
_RENEWAL_SECONDS = 60
_START_SECONDS = 300


@contextlib.contextmanager
def _open(terminal: Terminal, name: str, argv: list[str]) -> Iterator[Streams]:
    sandbox = daytona.Daytona().v2.create(
        terminal.daytona_image,
        labels={"approvald": name},
        user="root",  # the workspace has the same path as on the host, wherever that is
        resources=daytona.v2.Resources(cpu=terminal.container_cpu, memory_mib=terminal.container_memory),
        lifecycle_policy={"timeout_seconds": _LEASE_SECONDS, "on_timeout": "delete"},
        wait_seconds=_START_SECONDS,
        create_timeout_seconds=_START_SECONDS,
        **({} if terminal.docker_network else {"network_policy": {"block_all": True}}),  # type: ignore[arg-type]
    )
    try:
        process = sandbox.process.start(argv=argv, stdin="open")
        renewed = time.monotonic()

        def write(data: bytes) -> None:
            nonlocal renewed
            process.write_stdin(data)
            if time.monotonic() > renewed + _RENEWAL_SECONDS:
                sandbox.update_lifecycle_policy(timeout_seconds=_LEASE_SECONDS)
                renewed = time.monotonic()

        def output() -> Iterator[bytes]:
            for event in process.stream_logs(encoding="base64"):
                if event.type == "warning":
                    raise OSError(f"Daytona dropped some output: {event.message}")
                if event.type == "log" and event.frame.channel == "stdout":
                    yield base64.b64decode(event.frame.data)
                elif event.type == "log":
                    print(base64.b64decode(event.frame.data).decode(errors="replace"), end="", file=sys.stderr)

        yield Streams(write, output())
    finally:
        sandbox.delete()


if __name__ == "__main__":
    import daytona
    import daytona.v2

    bridge(_open, daytona.DaytonaError)
