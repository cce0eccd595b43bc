"""The secrets in one command's text. A file that it wrote one to is not copied merely as the command's result."""

import os
import threading

from approval_shim import wire

_PATIENCE_SECONDS = 1


class TypedSecrets:
    def __init__(self) -> None:
        self._values: list[bytes] = []
        self._is_known = threading.Event()

    def hear(self, reply: wire.Message) -> None:
        self._values = wire.unpack_list(reply.get("secrets", b""))
        self._is_known.set()

    def are_in(self, path: str) -> bool:
        if not self._is_known.wait(_PATIENCE_SECONDS):
            self._is_known.set()  # a stalled daemon is waited for once, and not for each file
        if not self._values:
            return False
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            content = file.read() or b""
        return any(value in content for value in self._values)
