"""The relay's loop, between the person's terminal and the agent's. It stops, continues and ends as the agent does.

It emulates no terminal, so whatever the agent and the terminal agree on keeps working.
"""

import contextlib
import errno
import math
import mmap
import os
import select
import signal
import sys
import termios
import time
import traceback
from collections.abc import Iterator

from approval_shim import kernel
from approval_shim.guard import front
from approvalctl.terminal.device import STALLED_SECONDS, Device, edits_lines
from approvalctl.terminal.inbox import Inbox
from approvalctl.terminal.job import WINDOW_SIZE, Job
from approvalctl.terminal.overlay import Overlay

_CHUNK = 65536
_MOST_HELD = 16 << 20  # Beyond this much, in either direction, the sender has to wait.
_MOST_TYPED_AHEAD = 4096
_LOOK_AGAIN_SECONDS = 0.2  # No signal tells a running job that `fg` has given it the terminal.
_REPAINT_SECONDS = 0.5
_DYING_SECONDS = 2.0
_SIZE_IF_UNSET = (24, 80)
# What a terminal or a shell sends to a whole job.
_FOR_GROUP = (signal.SIGHUP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


class Relay:
    """The signals in front.RELAYED must be blocked."""

    def __init__(self, device: Device, job: Job, session: str, reset_note: mmap.mmap) -> None:
        self._device = device
        self._job = job
        self._reset_note = reset_note
        self._signals = kernel.signal_descriptor(front.RELAYED)
        self._inbox = Inbox(session)
        self._overlay = Overlay(self._inbox)
        self._status: int | None = None
        self._is_connected = True
        self._may_read = False
        self._echo = b""
        self._has_news = False
        self._was_covered = False
        self._noted_changes = 0
        self._typed = b""  # the latest that the agent was sent
        self._look_at = 0.0  # when to see whether the terminal can be taken
        self._true_size_at = math.inf
        self._may_stop_at = 0.0
        self._failure = ""

    def run(self) -> int:
        """Returns the agent's wait status, with the terminal as it was found."""
        while self._status is None:
            try:
                with self._noticing_hang_up():
                    self._step()
            except Exception:
                if self._failure:
                    raise  # The leader restores the terminal.
                # The agent may hold unsaved work, so it goes on without the prompt.
                self._failure = traceback.format_exc()
                self._overlay.turn_off()
        with self._noticing_hang_up():
            self._finish(self._status)
        self._job.close(self._device)
        if self._failure:
            print(f"approvald: the prompt in this terminal failed:\n{self._failure}", end="", file=sys.stderr)
        return self._status

    @contextlib.contextmanager
    def _noticing_hang_up(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error) as error:
            if error.args[0] != errno.EIO:
                raise
            self._is_connected = False
            self._job.hang_up()

    def _step(self) -> None:
        terminal, master, overlay = self._device.descriptor, self._job.master, self._overlay
        ready = self._wait()
        if self._signals in ready:
            self._on_signal(*front.take_signal(self._signals))
            return
        if self._job.reports.fileno() in ready:
            self._on_status(self._job.take_status())
            return
        if self._inbox.fileno() in ready:
            self._inbox.refresh()
            self._has_news = True
        if not self._is_connected:
            return
        now = time.monotonic()
        if terminal in ready or self._look_at < math.inf:
            self._look_at_terminal(now)
        if terminal in ready and self._may_read:
            self._read_terminal(now)
        if self._can_advance() and (self._has_news or now >= overlay.wakes_at):
            self._has_news = False
            overlay.advance(*self._rows_and_columns(), now)
        if master in ready:
            output, echo, self._echo = self._job.read(), self._echo, b""
            overlay.on_output(output.replace(echo, b"", 1), now)
        self._keep_in_step(now)
        self._write()

    def _can_advance(self) -> bool:
        """Not while the terminal lags, or a question could be answered before it has been seen."""
        return self._device.is_taken and not self._overlay.for_terminal

    def _wait(self) -> list[int]:
        terminal, master, overlay = self._device.descriptor, self._job.master, self._overlay
        readers, writers = [self._signals, self._job.reports.fileno(), self._inbox.fileno()], []
        moment = math.inf
        if self._is_connected:
            moment = min(self._look_at, self._true_size_at)
            if self._can_advance():
                moment = min(moment, 0 if self._has_news else overlay.wakes_at)
            if overlay.for_terminal:
                writers.append(terminal)
            elif overlay.screen.held_bytes < _MOST_HELD:
                readers.append(master)
            if overlay.for_agent:
                writers.append(master)
            if self._may_read and len(overlay.for_agent) < _MOST_HELD:
                readers.append(terminal)
        timeout = None if moment == math.inf else max(moment - time.monotonic(), 0)
        return select.select(readers, writers, [], timeout)[0]

    def _write(self) -> None:
        if self._overlay.for_agent:
            sent = _write_some(self._job.master, self._overlay.for_agent)
            self._typed = (self._typed + sent)[-_MOST_TYPED_AHEAD:]
            for number in self._job.signals_typed(sent) if self._device.is_ours() else ():
                os.killpg(0, number)  # A script that runs us, or the rest of a pipeline, would have had it too.
        if self._overlay.for_terminal:
            _write_some(self._device.descriptor, self._overlay.for_terminal)

    def _read_terminal(self, now: float) -> None:
        if not self._device.is_taken:
            self._pass_lines(now)
            return
        try:
            data = os.read(self._device.descriptor, _CHUNK)
        except BlockingIOError:
            return
        if not data:
            raise OSError(errno.EIO, "the terminal has been hung up")
        self._overlay.on_input(data, now)

    def _pass_lines(self, now: float) -> None:
        """The terminal has shown them already, so their second echo, from the agent's terminal, is left out."""
        lines = self._device.read_lines()
        self._overlay.on_input(lines, now)
        if edits_lines(self._job.modes()):
            self._echo += lines.replace(b"\x04", b"").replace(b"\n", b"\r\n")

    def _look_at_terminal(self, now: float) -> None:
        """Take it, unless the shell has it, or another program in the pipeline such as a pager."""
        device, job = self._device, self._job
        is_foreground, is_raw = device.is_foreground(), device.is_still_raw()
        self._may_read = is_foreground and (is_raw or not device.is_shared or edits_lines(device.modes()))
        self._look_at = math.inf if self._may_read and not device.is_redirected else now + _LOOK_AGAIN_SECONDS
        # In a pipeline, only while it is needed: a pager that starts meanwhile would restore our modes at its exit.
        is_needed = not device.is_redirected or self._overlay.needs_terminal or not edits_lines(job.modes())
        if not (self._may_read and is_needed):
            self._let_go()
        elif not is_raw:
            self._take(now)
        if not is_foreground and not edits_lines(job.modes()) and now >= self._may_stop_at:
            front.take_default_action(signal.SIGTTOU)  # as the kernel stops a background job that sets modes

    def _take(self, now: float) -> None:
        device, job = self._device, self._job
        if device.usual_modes is None and job.modes() == job.first_modes != device.modes():
            job.set_modes(device.modes())  # It was started in the background, where they cannot be known.
        self._pass_lines(now)  # In raw mode, a Ctrl-D that was already waiting would be read as NUL.
        device.take()
        self._true_size_at, self._has_news = now, True

    def _let_go(self) -> None:
        if self._device.is_taken:
            self._overlay.step_back()
            self._keep_in_step(time.monotonic())
            self._flush()
            self._device.release()

    def _flush(self) -> None:
        self._device.write_all(bytes(self._overlay.for_terminal))
        self._overlay.for_terminal.clear()

    def _rows_and_columns(self) -> tuple[int, int]:
        rows, columns, *_ = WINDOW_SIZE.unpack(self._device.size())
        return (rows, columns) if rows and columns else _SIZE_IF_UNSET

    def _keep_in_step(self, now: float) -> None:
        """Follow the screen with the agent's window size, the terminal's lock and the leader's note."""
        screen, job = self._overlay.screen, self._job
        if screen.is_covered != self._was_covered:
            self._was_covered = screen.is_covered
            self._device.keep_others_out(screen.is_covered)
            rows, columns, *pixels = WINDOW_SIZE.unpack(size := self._device.size())
            if not screen.is_covered and screen.needs_repaint and size == job.size() and columns > 1:
                # Programs repaint for a new size, and many ignore a SIGWINCH without one.
                job.resize(WINDOW_SIZE.pack(rows, columns - 1, *pixels))
                self._true_size_at = now + _REPAINT_SECONDS
            else:
                self._true_size_at = now
        if now >= self._true_size_at:
            self._true_size_at = math.inf
            # A covered agent hears of a new size later: what it drew for any in between would land on the last.
            if not screen.is_covered and (size := self._device.size()) != job.size():
                screen.note_resize()
                job.resize(size)
        if screen.changes != self._noted_changes:
            self._noted_changes = screen.changes
            note = screen.reset() + b"\0"
            self._reset_note[: len(note)] = note

    def _on_signal(self, number: int, from_kernel: bool, sender: int) -> None:
        if number == signal.SIGWINCH:
            self._true_size_at, self._has_news = 0, True
            if self._is_connected:  # now, so that the agent has the new size before any later key
                self._keep_in_step(time.monotonic())
        elif number == signal.SIGCONT:
            self._look_at = 0
            if sender != self._job.leader:
                self._job.resume()
        elif number != signal.SIGCHLD and sender != os.getpid():
            self._may_stop_at = time.monotonic() + _DYING_SECONDS
            self._job.send_signal(number, to_group=from_kernel or number in _FOR_GROUP)

    def _on_status(self, status: int) -> None:
        if not os.WIFSTOPPED(status):
            self._status = status
        elif self._job.is_stopped():
            if self._is_connected:
                with self._noticing_hang_up():
                    self._overlay.on_output(self._job.read_rest(), time.monotonic())
                    self._let_go()
                    self._flush()
            number = os.WSTOPSIG(status)
            if number == signal.SIGTSTP and self._device.is_ours():
                os.killpg(0, number)  # Ctrl-Z stops the whole job. Our own is blocked, and merges with the next.
            front.take_default_action(number)
            self._look_at = 0
            self._job.resume()

    def _finish(self, status: int) -> None:
        if not self._is_connected:
            return
        overlay = self._overlay
        overlay.step_back()
        overlay.on_output(self._job.read_rest(), time.monotonic())
        overlay.for_terminal += overlay.screen.give_up_on_character()
        if status:
            overlay.for_terminal += overlay.screen.reset()
        self._device.keep_others_out(False)
        rest = self._device.write_all(bytes(overlay.for_terminal), STALLED_SECONDS)
        if rest and os.WIFEXITED(status):  # `kill` must work on a stalled terminal too.
            signal.pthread_sigmask(signal.SIG_UNBLOCK, (signal.SIGTERM, signal.SIGHUP))
            self._device.write_all(rest)
        if self._may_read and os.WIFEXITED(status):
            self._return_unread_keys()
        self._device.release()

    def _return_unread_keys(self) -> None:
        """The next command may have been typed ahead. The agent can fill its own input too, so that is checked."""
        with contextlib.suppress(OSError):
            unread = self._job.unread_keys().replace(b"\r", b"\n")
            if self._typed.replace(b"\r", b"\n").endswith(unread):
                self._device.put_back(unread)


def _write_some(descriptor: int, pending: bytearray) -> bytearray:
    """Takes from `pending` what can be written without waiting, and returns it."""
    try:
        written = pending[: os.write(descriptor, pending)]
    except BlockingIOError:
        return bytearray()
    del pending[: len(written)]
    return written
