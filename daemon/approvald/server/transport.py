"""The daemon's ZeroMQ ROUTER, driven by the event loop."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Callable
from typing import NamedTuple

import zmq

from approval_shim.wire import MAX_MESSAGE_BYTES
from approvald.base.errors import UserError
from approvald.base.paths import Paths

# Plain integers: pyzmq's enums cost microseconds at each use, and these are used for every command.
_NOBLOCK, _SNDMORE = int(zmq.NOBLOCK), int(zmq.SNDMORE)


class Peer(NamedTuple):
    route: bytes
    pid: int  # 0 if the kernel does not vouch for it as a visible process of this user


class Router:
    def __init__(self, paths: Paths, receive: Callable[[Peer, bytes], None]) -> None:
        self._paths = paths
        self._receive = receive
        self._loop = asyncio.get_running_loop()
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.ROUTER)
        self._socket.setsockopt(zmq.MAXMSGSIZE, MAX_MESSAGE_BYTES)
        # At its high-water mark a ROUTER would drop verdicts silently.
        self._socket.setsockopt(zmq.SNDHWM, 0)
        self._socket.setsockopt(zmq.LINGER, 500)
        self._is_reading = self._is_closed = False
        self._inode = 0
        self._check_credentials()
        self._bind()
        self._link()
        self._loop.add_reader(self._socket.fileno(), self._read)
        self._read_soon()

    def send(self, peer: Peer, data: bytes) -> None:
        if not self._is_closed:
            self._socket.send(peer.route, _SNDMORE)
            self._socket.send(data)
            # The descriptor signals edges only, and sending may have swallowed one.
            self._read_soon()

    def repair(self) -> bool:
        """Put back a deleted socket or link. False if that cannot be done, or another daemon has taken over."""
        try:
            if not os.path.exists(self._paths.lock):
                return False
            if not os.path.exists(self._paths.bound_socket):
                self._bind()
            elif not self._is_ours():
                return False
            self._link()
        except OSError:
            return False
        self._read_soon()
        return True

    def close(self) -> None:
        self._is_closed = True
        self._loop.remove_reader(self._socket.fileno())
        with contextlib.suppress(FileNotFoundError):
            if self._is_ours():
                os.unlink(self._paths.bound_socket)
                os.unlink(self._paths.socket)
        self._context.destroy()

    def _is_ours(self) -> bool:
        return os.stat(self._paths.bound_socket).st_ino == self._inode

    def _bind(self) -> None:
        path = self._paths.bound_socket
        with contextlib.suppress(FileExistsError):
            os.mkdir(self._paths.runtime_dir)
        os.chmod(self._paths.runtime_dir, 0o700)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        folder = os.open(self._paths.runtime_dir, os.O_PATH)
        try:
            with socket.socket(socket.AF_UNIX) as listener:
                # An address holds 107 bytes; through the descriptor, the folder's path can be of any length.
                listener.bind(f"/proc/self/fd/{folder}/{os.path.basename(path)}")
                listener.listen(socket.SOMAXCONN)
                listener.setblocking(False)
                self._socket.setsockopt(zmq.USE_FD, listener.detach())
        finally:
            os.close(folder)
        self._socket.bind("ipc://approvald")  # With USE_FD the name is only a label.
        self._inode = os.stat(path).st_ino

    def _link(self) -> None:
        if os.path.realpath(self._paths.socket) != os.path.realpath(self._paths.bound_socket):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._paths.socket)
            os.symlink(self._paths.bound_socket, self._paths.socket)

    def _check_credentials(self) -> None:
        """libzmq does not document the credentials in Peer-Address, so make sure that this build gives them."""
        address = f"ipc://@approvald-{os.urandom(8).hex()}"
        with self._context.socket(zmq.PULL) as receiver, self._context.socket(zmq.PUSH) as sender:
            receiver.bind(address)
            sender.connect(address)
            sender.send(b"", 0)
            if not receiver.poll(10_000) or _pid_of(receiver.recv(copy=False)) != os.getpid():
                raise UserError(f"libzmq {zmq.zmq_version()} does not say who is calling; install pyzmq's own wheel")

    def _read_soon(self) -> None:
        if not self._is_reading:
            self._is_reading = True
            self._loop.call_soon(self._read)

    def _read(self) -> None:
        self._is_reading = False
        if self._is_closed:
            return
        try:
            route = self._socket.recv(_NOBLOCK)
        except zmq.Again:
            return
        frame = self._socket.recv(copy=False)
        # Ours have one frame. Taking the last also lets a REQ socket, which adds an empty one, hear our error.
        while frame.more:
            frame = self._socket.recv(copy=False)
        self._receive(Peer(route, _pid_of(frame)), frame.bytes)
        self._read_soon()  # so that this one is served before the next is looked for


def _pid_of(frame: zmq.Frame) -> int:
    """Peer-Address is localhost:UID:GID:PID, from SO_PEERCRED."""
    try:
        _, uid, _, pid = str(frame.get("Peer-Address")).split(":")
        return int(pid) if int(uid) == os.getuid() else 0
    except (zmq.ZMQError, ValueError):
        return 0
