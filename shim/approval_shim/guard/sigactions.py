"""Finding the signal handlers that would make a reported call fail with EINTR.

Unless the kernel has RESTART_BEFORE_RECV, a signal withdraws a call that the supervisor has not yet received, and the
call fails if the handler lacks SA_RESTART. Programs do not expect that of exec or unlink: dash takes it for "not in
this directory", and runs the next program of that name on PATH.
"""

import os
import signal
import struct

from approval_shim import kernel, wire
from approval_shim.guard.calls import ROUTINE_SIGNALS, TIMER_SIGNALS, Syscall
from approval_shim.guard.memory import read_bytes, write_bytes

_SA_RESTART = 0x10000000
_SIGEV_NONE = 1
# The kernel's struct sigaction, by pointer size: handler, flags, restorer, mask.
_LAYOUTS = {8: struct.Struct("=QQ8xQ"), 4: struct.Struct("=II4xQ")}
# These wait for children in sigsuspend, which SA_RESTART does not affect, and retry what else SIGCHLD interrupts.
_SHELLS = (b"dash", b"ash", b"zsh", b"sh")
# Every start of these sets the handler. Node's opens the debugger, and zsh blocks the signal except at its prompt.
_HARMLESS = ((b"node", signal.SIGUSR1), (b"zsh", signal.SIGWINCH))


def needs_tracer(call: Syscall) -> bool:
    """Whether the action that an rt_sigaction call sets is such a handler. A shell's is given SA_RESTART instead."""
    number, address = call.signed(0), call.arguments[1]
    layout = _LAYOUTS[call.pointer_size]
    handler, flags, mask = layout.unpack(read_bytes(call.tid, address, layout.size))
    if handler in (signal.SIG_DFL, signal.SIG_IGN) or flags & _SA_RESTART:
        return False
    program = _program(call.tid)
    if number == signal.SIGCHLD and program in _SHELLS:
        # This is the C library's copy of the struct, on the stack.
        write_bytes(call.tid, address + call.pointer_size, (flags | _SA_RESTART).to_bytes(call.pointer_size, "little"))
        return False
    # With an EXIT trap, bash catches every fatal signal only to die of it. A trap's own handler blocks nothing.
    return (program, number) not in _HARMLESS and not (program == b"bash" and mask)


def unseen_timer_signal(call: Syscall) -> int | None:
    """The signal of a timer that is being set, if its handler went unreported and so may be such a one."""
    if call.name == "setitimer":
        return TIMER_SIGNALS[call.signed(0)]
    number, how = struct.unpack("=ii", read_bytes(call.tid, call.arguments[1] + call.pointer_size, 8))
    # The C library's own signals, which start a thread, are not valid for programs.
    return number if how != _SIGEV_NONE and number in signal.valid_signals() - {*ROUTINE_SIGNALS} else None


def _program(tid: int) -> bytes:
    name = os.path.basename(os.readlink(b"/proc/%d/exe" % tid))
    if name != b"busybox":
        return name
    words = wire.unpack_list(kernel.read_whole(f"/proc/{tid}/cmdline"))[:2]
    return next((applet for word in words if (applet := os.path.basename(word).lstrip(b"-")) != name), name)
