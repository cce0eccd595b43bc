"""Choosing what the terminal shows, the agent's screen or the prompt, and who gets its input. It does no I/O."""

import math
from typing import TYPE_CHECKING

from approvalctl.terminal.inbox import Inbox
from approvalctl.terminal.keyboard import Key, Keyboard
from approvalctl.terminal.screen import ATOMIC_END, ATOMIC_START, BELL, AgentScreen

if TYPE_CHECKING:
    from approvalctl.terminal.prompt import Prompt

# The prompt waits for a gap in the output, so as not to cut a frame or a sequence in two, but only so long.
_GAP_SECONDS, _LONGEST_WAIT_SECONDS = 0.02, 0.3
_HALF_CHARACTER_SECONDS = 2.0
_CURSOR_REPLY_SECONDS = 0.5  # between two looks at the agent's screen, for an agent that keeps asking


class Overlay:
    """The caller sends `for_terminal` and `for_agent` on their way, and calls `advance` by `wakes_at`."""

    def __init__(self, inbox: Inbox) -> None:
        self.screen = AgentScreen()
        self.for_terminal = bytearray()
        self.for_agent = bytearray()
        self.wakes_at = math.inf
        self._inbox = inbox
        self._keyboard = Keyboard()
        self._prompt: Prompt | None = None
        self._is_on = True
        self._output_at = self._looked_at = -math.inf
        self._wanted_since = math.inf
        self._owes_bell = False
        self._frame = b""
        self._agents_columns = 0

    @property
    def needs_terminal(self) -> bool:
        is_waited_for = self._is_on and any(not each["abandoned"] for each in self._inbox.requests)
        return is_waited_for or self.screen.is_covered

    def on_output(self, output: bytes, now: float) -> None:
        self._output_at = now
        self.for_terminal += self.screen.show(output)
        if self.screen.awaits_cursor:
            self.wakes_at = min(self.wakes_at, self._looked_at + _CURSOR_REPLY_SECONDS)
        elif self.screen.half_character and not self.screen.is_covered:
            self.wakes_at = min(self.wakes_at, now + _HALF_CHARACTER_SECONDS)

    def on_input(self, data: bytes, now: float) -> None:
        self._keyboard.drops_paste_marks = self.screen.is_covered and not self.screen.wants_paste_marks
        self._route(self._keyboard.read(data, now), now)
        self.wakes_at = now if self._prompt else min(self.wakes_at, self._keyboard.expires_at)

    def advance(self, rows: int, columns: int, now: float) -> None:
        screen, moments = self.screen, [math.inf]
        if not screen.is_covered:
            self._agents_columns = columns
        screen.has_narrowed = columns < self._agents_columns
        if now >= self._keyboard.expires_at:
            self._route(self._keyboard.expire(), now)
        if screen.half_character and not screen.is_covered:
            if now >= self._output_at + _HALF_CHARACTER_SECONDS:
                self.for_terminal += screen.give_up_on_character()
            else:
                moments.append(self._output_at + _HALF_CHARACTER_SECONDS)
        if self._prompt is None and self._is_on and self._inbox.requests:
            from approvalctl.terminal.prompt import Prompt  # Most runs never need it.

            self._prompt = Prompt(self._inbox, self._keyboard)
        if prompt := self._prompt:
            has_arrival, is_last_call = self._inbox.take_arrival(), now >= prompt.back_at
            self._send(prompt.advance(now, has_arrival))
            self._owes_bell = prompt.is_wanted and (self._owes_bell or has_arrival or is_last_call)
            if not prompt.is_wanted:
                self.uncover()
            elif not screen.is_covered and now < (moment := self._time_to_cover(now)):
                moments.append(moment)
            else:
                self._draw(prompt, rows, columns, now)
            if screen.awaits_cursor:
                moments.append(self._looked_at + _CURSOR_REPLY_SECONDS)
            moments.append(prompt.wakes_at(now))
        self.wakes_at = min(*moments, self._keyboard.expires_at)

    def uncover(self) -> None:
        self._wanted_since = math.inf
        if self.screen.is_covered:
            self.for_terminal += self.screen.uncover()

    def step_back(self) -> None:
        """For when the terminal goes to someone else. Requests are then shown anew, as if they had just come."""
        self.uncover()
        self._prompt = None

    def turn_off(self) -> None:
        self._is_on = False
        self.step_back()

    def _time_to_cover(self, now: float) -> float:
        self._wanted_since = min(self._wanted_since, now)
        gap = math.inf if self.screen.is_mid_sequence else self._output_at + _GAP_SECONDS
        return min(gap, self._wanted_since + _LONGEST_WAIT_SECONDS)

    def _draw(self, prompt: "Prompt", rows: int, columns: int, now: float) -> None:
        screen, drawing = self.screen, b""
        if screen.awaits_cursor and now >= self._looked_at + _CURSOR_REPLY_SECONDS:
            # Only the terminal knows where the agent's cursor is. The prompt is back within the same update.
            self._looked_at, drawing = now, screen.uncover(briefly=True)
        if not screen.is_covered:
            drawing += screen.cover()
        last, self._frame = self._frame, prompt.draw(rows, columns, now)
        if drawing or self._frame != last:
            self.for_terminal += drawing + ATOMIC_START + self._frame + ATOMIC_END
        if self._owes_bell:
            self._owes_bell = False
            self.for_terminal += BELL

    def _route(self, keys: list[Key], now: float) -> None:
        self._send(self._prompt.press(keys, now) if self._prompt else keys)

    def _send(self, keys: list[Key]) -> None:
        self._keyboard.note_sent(keys)
        for key in keys:
            self.for_agent += key.raw
        if not (self._prompt and self._prompt.takes_keys):
            self.for_agent += self._keyboard.release()
