"""A Modal sandbox. The SDK is slow to import and optional, so only the bridge's process imports it."""

import contextlib
import sys
from collections.abc import Iterator

from approval_shim.backends.cloud import Streams, bridge, launch_bridge
from approval_shim.backends.plan import Terminal

launch = launch_bridge
_LONGEST_LIFE_SECONDS = 24 * 3600  # Modal's limit
# A sandbox counts as idle once the runner has given up on a silent owner.
_IDLE_SECONDS = 120
# A limit comes with a reservation, which is billed even if unused. These are Modal's defaults.
_LEAST_CORES, _LEAST_MEGABYTES = 0.125, 128


@contextlib.contextmanager
def _open(terminal: Terminal, name: str, argv: list[str]) -> Iterator[Streams]:
    cores, memory = terminal.container_cpu, terminal.container_memory
    sandbox = modal.Sandbox.create(
        "sleep",
        "infinity",
        app=modal.App.lookup("approvald", create_if_missing=True),
        image=modal.Image.from_registry(terminal.modal_image),
        tags={"approvald": name},
        timeout=_LONGEST_LIFE_SECONDS,
        idle_timeout=_IDLE_SECONDS,
        cpu=(min(_LEAST_CORES, cores), cores) if cores else None,
        memory=(min(_LEAST_MEGABYTES, memory), memory) if memory else None,
        block_network=not terminal.docker_network,
    )
    try:
        process = sandbox.exec(*argv, text=False)

        def write(data: bytes) -> None:
            process.stdin.write(data)
            process.stdin.drain()

        def output() -> Iterator[bytes]:
            yield from process.stdout
            print(process.stderr.read().decode(errors="replace"), file=sys.stderr)

        yield Streams(write, output())
    finally:
        sandbox.terminate()


if __name__ == "__main__":
    import modal

    bridge(_open, modal.Error)
