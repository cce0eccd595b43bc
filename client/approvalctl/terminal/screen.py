"""Covering the agent's screen with the prompt, and bringing it back.

Output is not emulated, which would be slow and never quite like the real terminal. It is only scanned for modes. The
prompt takes the alternate screen, so the terminal itself keeps the main one. If the agent has the alternate screen,
what it drew there is recorded and played again.
"""

import os
import re
from collections import deque

from approvalctl.terminal.keyboard import UNFINISHED_CHARACTER

BELL = b"\a"
ATOMIC_START, ATOMIC_END = b"\x1b[?2026h", b"\x1b[?2026l"

_ALTERNATE_SCREENS = (47, 1047, 1049)
_PASTE_MARKS = 2004
# The private modes that the prompt sets: origin, wrapping, cursor, side margins.
_PROMPT_MODES = {6: False, 7: True, 25: True, 69: False, _PASTE_MARKS: True}
# Those that would spoil a shell: the above, cursor keys, reverse video, mouse, focus, notices.
_RESET_MODES = frozenset((*_PROMPT_MODES, 1, 5, 9, *range(1000, 1007), 1015, 1016, 2031, 2048))
_ON_BY_DEFAULT = (7, 25)

_STRING = rb"[]P_^X][^\x07\x1b]*"
# Mode 2026 brackets every frame, and ends by itself.
_CHANGE = re.compile(
    rb"\x1b(?:\[(?:\?(?!2026[hl])([0-9;]{1,60})([hl])|([0-9;]{0,20}+r|[<=>][0-9;]{0,20}[um]|4[hl]))|c)"
)
_UNFINISHED_SEQUENCE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*|[ -/]+|%b)?\Z" % _STRING)
_UNFINISHED_CHARACTER = re.compile(UNFINISHED_CHARACTER)
# The group holds what draws. The rest would ring, notify, copy or ask a second time.
_DRAWING = re.compile(
    rb"([^\x1b\x05\x07]+|\x1b(?:\[[0-9:;]*(?:[@A-MPSTXZ`abdefmrsu]|\$[rtvxz])|\[(?:4|\?(?:6|7|69))[hl]|[78DEM]"
    rb"|[()#].|\](?:8|66);[^\x07\x1b]*(?:\x07|\x1b\\)))"
    rb"|\x1b(?:\[[0-?]*[ -/]*[@-~]|%b(?:\x07|\x1b\\)?|[ -/]*[0-~])?|." % _STRING,
    re.DOTALL,
)
# Questions whose answers do not depend on the screen, and hold no text of the agent's choosing.
_QUERY = re.compile(
    rb"\x1b(?:\[(?:[>=]?0?c|5n|\?996n|>0?q|\?u|\??[0-9]{1,5}\$p|1[468]t)|\](?:1[0-2]|4;[0-9]{1,3});\?(?:\x07|\x1b\\))"
)
_CURSOR_QUERY = re.compile(rb"\x1b\[\??6n")
_CURSOR_UP = re.compile(rb"\x1b\[[0-9]*[AF]")
_LONGEST_QUERY = 16
_LONGEST_SEQUENCE = 4096

_END_SEQUENCE = b"\x18\x1b\\"  # Not every terminal lets CAN end a string.
_PLAIN_TEXT = b"\x1b[m\x1b(B\x0f\x1b]8;;\x1b\\"
_PLAIN_LAYOUT = b"\x1b[r\x1b[4l"
_CLEAR = b"\x1b[2J"
_ERASE = b"\x1b[H" + _CLEAR
# When a recording outgrows these, its middle is dropped: the start has the frame, and the end the latest text.
_RECORDED_START, _RECORDED_END = 256 << 10, 768 << 10


class _Recording:
    def __init__(self) -> None:
        self.is_whole = True
        self._start = bytearray()
        self._end: deque[bytes] = deque()
        self._end_size = 0

    def add(self, output: bytes) -> None:
        if len(self._start) < _RECORDED_START:
            self._start += output
            return
        self._end.append(output)
        self._end_size += len(output)
        while self._end_size > _RECORDED_END:
            self._end_size -= len(self._end.popleft())
            self.is_whole = False

    @property
    def is_long(self) -> bool:
        return bool(self._end) or not self.is_whole

    def drawing(self) -> bytes:
        return b"".join(_DRAWING.findall(b"".join((self._start, *self._end))))


class AgentScreen:
    """Its methods return what to write to the terminal."""

    def __init__(self) -> None:
        self.is_covered = False
        self.awaits_cursor = False  # while covered, the agent has asked where its cursor is
        self.has_narrowed = False  # since it was covered, so what is held was drawn for a wider screen
        self.changes = 0  # counts the changes to what `reset` returns
        self._held = bytearray()
        self._unfinished = b""  # a sequence that the terminal has seen the start of
        self.half_character = b""  # kept back, since no terminal lets a character be interrupted without a trace
        self._forget_modes()

    def _forget_modes(self) -> None:
        self._modes: dict[int, bool] = {}
        self._margins = self._insertion = self._other_keys = b""  # each the last sequence that set it
        self._key_flags: list[int] = []  # the stack of kitty's keyboard protocol
        self._alternate = 0  # the mode by which the agent entered the alternate screen
        self._recording = _Recording()

    @property
    def held_bytes(self) -> int:
        return len(self._held)

    @property
    def is_mid_sequence(self) -> bool:
        return bool(self._unfinished)

    @property
    def wants_paste_marks(self) -> bool:
        return self._modes.get(_PASTE_MARKS, False)

    @property
    def needs_repaint(self) -> bool:
        """Whether `uncover` cannot bring everything back."""
        if self._alternate:
            return not self._recording.is_whole
        # These have no alternate screen, or have it turned off by default.
        return "STY" in os.environ or os.environ.get("TERM", "").startswith(("linux", "vt"))

    def note_resize(self) -> None:
        self._margins = b""

    def show(self, output: bytes) -> bytes:
        if self.is_covered:
            return self._hold(output)
        output, self.half_character = self.half_character + output, b""
        if output[-1:] >= b"\x80" and (cut := _UNFINISHED_CHARACTER.search(output, len(output) - 3)):
            output, self.half_character = output[: cut.start()], cut[0]
        self._follow(output)
        return output

    def give_up_on_character(self) -> bytes:
        """For output that turns out not to be UTF-8."""
        output, self.half_character = self.half_character, b""
        self._follow(output)
        return output

    def cover(self) -> bytes:
        self.is_covered = True
        self.changes += 1
        # Each screen has its own keyboard flags, and keys that go on to the agent must be in its protocol.
        enter = (
            b"" if self._alternate else b"\x1b[?1049h" + b"".join(b"\x1b[>%du" % each for each in self._key_flags[-1:])
        )
        return _END_SEQUENCE * self.is_mid_sequence + enter + _set(_PROMPT_MODES) + _PLAIN_LAYOUT + _PLAIN_TEXT + _ERASE

    def uncover(self, briefly: bool = False) -> bytes:
        """`briefly` leaves the update open, for a caller that covers it again before the terminal shows anything."""
        modes = {mode: self._modes.get(mode, mode in _ON_BY_DEFAULT) for mode in _PROMPT_MODES}
        if self._alternate:
            # The recording has the modes that move the cursor, where they were set.
            still = _set({mode: modes[mode] for mode in (7, 25, _PASTE_MARKS)})
            back = self._recording.drawing() + still
        else:  # Leaving restores the cursor and its colours, so what moves it comes first.
            back = _set(modes) + self._margins + self._insertion + self._leave_prompt_screen()
        held, self._held = bytes(self._held), bytearray()
        self.is_covered = self.awaits_cursor = False
        self.changes += 1
        back = ATOMIC_START + _PLAIN_TEXT + _ERASE + back + ATOMIC_END * (not briefly)
        output = self._unfinished + self.show(held)
        if self.has_narrowed and _CURSOR_UP.search(output) and output.endswith(self._unfinished):
            # An agent that redraws counts its rows. Were they to wrap, each frame would leave some in the scrollback.
            frames = output.removesuffix(self._unfinished)
            output = _set({7: False}) + frames + _set({7: self._modes.get(7, True)}) + self._unfinished
        return back + (output.replace(ATOMIC_END, b"") if briefly else output)

    def reset(self) -> bytes:
        """Undoes what an agent that died, or the prompt over it, has left switched on."""
        modes = self._modes | (_PROMPT_MODES if self.is_covered else {})
        pop_key_flags = b"\x1b[<%du" % len(self._key_flags) * bool(self._key_flags)
        parts = [
            _END_SEQUENCE * self.is_mid_sequence,
            self._leave_prompt_screen() * (self.is_covered and not self._alternate),
            pop_key_flags,  # from whichever screen has them
            (b"\x1b[?%dl" % self._alternate + pop_key_flags) * bool(self._alternate),
            b"\x1b7\x1b[r\x1b8" * bool(self._margins),
            b"\x1b[4l" * bool(self._insertion),
            b"\x1b[>4m" * bool(self._other_keys),
            _set({mode: not on for mode, on in modes.items() if on != (mode in _ON_BY_DEFAULT)}),
        ]
        return b"".join(parts) + _PLAIN_TEXT if any(parts) else b""

    def _leave_prompt_screen(self) -> bytes:
        return b"\x1b[<u" * bool(self._key_flags) + b"\x1b[?1049l"

    def _hold(self, output: bytes) -> bytes:
        """Only queries get through, since an agent waits just so long for a reply."""
        start = max(len(self._held) - _LONGEST_QUERY, 0)
        self._held += output
        latest = bytes(self._held[start:])
        if self.awaits_cursor or _CURSOR_QUERY.search(latest):
            self.awaits_cursor = True  # Replies must come in order, so the other queries wait with it.
            return b""
        self._held[start:] = _QUERY.sub(b"", latest)
        return b"".join(_QUERY.findall(latest))

    def _follow(self, output: bytes) -> None:
        output, self._unfinished = self._unfinished + output, b""
        if (last := output.rfind(b"\x1b")) >= 0:
            if _UNFINISHED_SEQUENCE.match(output, last):
                output, self._unfinished = output[:last], output[last:]
            if len(self._unfinished) > _LONGEST_SEQUENCE:  # such as an image; its start tells how it ends
                self._unfinished = self._unfinished[:2]
                self._recording.is_whole = False
            recording, start = self._recording, 0
            for change in _CHANGE.finditer(output):
                self._note(*change.groups())
                if self._recording is not recording:
                    recording, start = self._recording, change.end()
            output = output[start:]
        if self._alternate:
            if self._recording.is_long and _CLEAR in output:  # This forgets the pen, so a short one is kept.
                self._recording, output = _Recording(), self._margins + output
            self._recording.add(output)

    def _note(self, modes: bytes | None, switch: bytes | None, other: bytes | None) -> None:
        self.changes += 1
        if modes:
            for mode in map(int, filter(None, modes.split(b";"))):
                if mode in _RESET_MODES:
                    self._modes[mode] = switch == b"h"
                elif mode in _ALTERNATE_SCREENS and bool(self._alternate) != (switch == b"h"):
                    self._alternate, self._recording = mode if switch == b"h" else 0, _Recording()
        elif other is None:
            self._forget_modes()
        elif other.endswith(b"r"):
            self._margins = b"" if other in (b"r", b";r") else b"\x1b[" + other
        elif other in (b"4h", b"4l"):
            self._insertion = b"\x1b[4h" if other == b"4h" else b""
        elif other.endswith(b"u"):
            self._note_key_flags(other[:1], int(other[1:-1].partition(b";")[0] or 0))
        elif other.startswith(b">4"):
            self._other_keys = b"" if other in (b">4m", b">4;m", b">4;0m") else other

    def _note_key_flags(self, action: bytes, number: int) -> None:
        if action != b">":
            del self._key_flags[-max(number, 1) if action == b"<" else -1 :]
        if action != b"<":
            self._key_flags = [*self._key_flags[-15:], number]


def _set(modes: dict[int, bool]) -> bytes:
    return b"".join(b"\x1b[?%d%b" % (mode, b"h" if on else b"l") for mode, on in modes.items())
