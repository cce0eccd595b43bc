"""What the relay, the owner and the runner say to each other: a kind, a job's number, a length and a payload.

This module is sent into the sandbox, so it keeps to Python 3.8.
"""

# Towards the runner.
SETUP = 1  # JSON, once
START = 2  # the command
STDIN = 3  # empty at the end
SIGNAL = 4
RESIZE = 5  # a struct winsize
UNWANTED = 6  # STDOUT or STDERR has lost its reader
ABANDON = 7  # the relay was killed
PING = 8
QUIT = 9
# From the runner.
READY = 10  # JSON, once
STDOUT = 11
STDERR = 12
AGENT_FILE = 13  # path, NUL, content
EXIT = 14  # the exit code, or minus a signal's number
LINGERING = 15  # comes before EXIT if a background process still holds the output open
DONE = 16  # the last about a job
STOPPED = 19  # the command has stopped, as at Ctrl-Z, and waits for SIGCONT
# Both ways.
TAKEN = 17  # how many bytes of a stream were passed on, so that as many more may be sent
CHANGE = 18  # to a file of a mirrored workspace

HEADER_BYTES = 9
CHUNK_BYTES = 1 << 16
WINDOW_BYTES = 1 << 20
MAX_PAYLOAD_BYTES = 257 << 20
# Ends whatever a login script printed before the runner began.
GREETING = b"\0approvald runner\0"


def pack(kind: int, job: int, payload: bytes = b"") -> bytes:
    return bytes((kind,)) + job.to_bytes(4, "big") + len(payload).to_bytes(4, "big") + payload


def unpack_header(header: "bytes | bytearray") -> "tuple[int, int, int]":
    return header[0], int.from_bytes(header[1:5], "big"), int.from_bytes(header[5:9], "big")


def take(buffer: bytearray) -> "tuple[int, int, bytes] | None":
    """Remove and return the first frame, if all of it is there."""
    if len(buffer) < HEADER_BYTES:
        return None
    kind, job, length = unpack_header(buffer)
    end = HEADER_BYTES + length
    if len(buffer) < end:
        return None
    payload = bytes(buffer[HEADER_BYTES:end])
    del buffer[:end]
    return kind, job, payload
