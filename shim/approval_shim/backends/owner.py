"""The process that owns one agent's sandbox, and ends it when the agent ends, however that happens.

It is started before the exec guard and outside it, since rootless engines need helpers that gain privilege.
"""

import asyncio
import contextlib
import json
import os
import pickle
import shutil
import signal
import sys
from pathlib import Path

from approval_shim import wire
from approval_shim.backends import frames
from approval_shim.backends.enclosure import Enclosure
from approval_shim.backends.plan import BackendError, Plan
from approval_shim.backends.sandbox import Sandbox, read_frame
from approval_shim.paths import is_within


class Owner:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._directory = Path(plan.directory)
        self._sandbox: Sandbox | None = None
        self._turn = asyncio.Lock()

    async def keep(self, agent: int) -> None:
        """Serve until the process behind the pidfd `agent` ends."""
        loop, serving = asyncio.get_running_loop(), asyncio.create_task(self._serve())

        def stop() -> None:
            loop.remove_reader(agent)
            serving.cancel()

        loop.add_reader(agent, stop)
        loop.add_signal_handler(signal.SIGTERM, stop)
        try:
            await serving
        except (BackendError, OSError) as error:
            _report({"error": str(error)})
        except asyncio.CancelledError:
            pass
        finally:
            if self._sandbox:
                await self._sandbox.close()

    async def _serve(self) -> None:
        sandbox = await self._open()
        launch, terminal = sandbox.launch, self._plan.terminal
        own = (self._plan.own_home, self._plan.directory)
        from_host = [mount for mount in launch.mounts if not any(is_within(mount.source, path) for path in own)]
        self._enclosure = Enclosure(
            backend=terminal.backend,
            route=str(self._directory / "socket"),
            root=str(self._directory / "root") if sandbox.root else "",
            workspace=self._plan.workspace,
            isolated=launch.isolated,
            network=terminal.docker_network,
            volumes=bool(terminal.docker_volumes),
            shared=sorted({self._plan.workspace, *(mount.target for mount in from_host if mount.writable)}),
            lent=[mount.target for mount in from_host if not mount.writable],
            environment=sandbox.environment,
            forwarded=list(terminal.docker_forward_env),
            has_file_guard=launch.has_file_guard,
            sources={mount.target: mount.source for mount in launch.mounts if launch.is_in_vm},
        )
        # By way of a descriptor, since the path may be too long for an address.
        address = f"/proc/self/fd/{os.open(self._directory, os.O_PATH)}/socket"
        server = await asyncio.start_unix_server(self._on_relay, address, backlog=1024)
        _report({"enclosure": self._enclosure.to_json()})
        with contextlib.closing(server):
            await asyncio.Future()

    async def _open(self) -> Sandbox:
        sandbox = Sandbox(self._plan)
        await sandbox.open()
        self._sandbox = sandbox
        if sandbox.root:
            (self._directory / "new-root").symlink_to(sandbox.root)
            (self._directory / "new-root").replace(self._directory / "root")
        return sandbox

    async def _on_relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            if (first := await read_frame(reader)) is None:
                return
            request = wire.decode(first[2])
            variables = wire.unpack_environment(request["env"]).items()
            environment = self._enclosure.passed({os.fsdecode(name): os.fsdecode(value) for name, value in variables})
            try:
                async with self._turn:
                    sandbox = await self._sound_sandbox(writer)
                    job = await sandbox.start(request, environment, writer)
            except (BackendError, OSError) as error:
                writer.write(frames.pack(frames.STDERR, 0, wire.refusal(f"the sandbox cannot be used: {error}.")))
                writer.write(frames.pack(frames.EXIT, 0, b"%d" % wire.REFUSED))
                while await read_frame(reader):  # closing on unread input would discard the refusal
                    pass
            else:
                await sandbox.follow(job, reader)

    async def _sound_sandbox(self, relay: asyncio.StreamWriter) -> Sandbox:
        if self._sandbox and (defect := self._sandbox.defect()):
            note = f"approvald: restarting the sandbox, without its /tmp and its background jobs: {defect}\n"
            relay.write(frames.pack(frames.STDERR, 0, os.fsencode(note)))
            await self._sandbox.close()
            self._sandbox = None
        return self._sandbox or await self._open()


def _report(outcome: dict[str, str]) -> None:
    """Answer whoever started this process, and let go of its pipes."""
    with contextlib.suppress(BrokenPipeError):
        os.write(1, json.dumps(outcome).encode())
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null, descriptor)


def main() -> None:
    plan, agent = pickle.load(sys.stdin.buffer)
    if os.fork():  # the agent is to have no child that it did not start
        os._exit(0)
    try:
        asyncio.run(Owner(plan).keep(agent))
    finally:
        shutil.rmtree(plan.directory, ignore_errors=True)


if __name__ == "__main__":
    main()
