"""Telling keys from pastes, mouse reports and the terminal's replies, in whichever protocol the agent has chosen.

See https://sw.kovidgoyal.net/kitty/keyboard-protocol/ and https://invisible-island.net/xterm/ctlseqs/ctlseqs.html.
"""

import math
import re
import sys
from enum import Enum, auto
from typing import NamedTuple


class InputKind(Enum):
    TEXT = auto()
    ENTER = auto()
    BACKSPACE = auto()
    CLEAR = auto()  # Ctrl-U
    ESCAPE = auto()
    RECALL = auto()  # Ctrl-]
    SIGNAL = auto()  # Ctrl-C, Ctrl-Z, Ctrl-\
    UP = auto()
    DOWN = auto()
    PAGE_UP = auto()
    PAGE_DOWN = auto()
    OTHER_KEY = auto()
    PASTE = auto()
    CLICK = auto()
    WHEEL_UP = auto()
    WHEEL_DOWN = auto()
    RELEASE = auto()  # of a key; also Shift or the like on its own
    REPORT = auto()  # a reply, a change of focus, or the release of a button


class Key(NamedTuple):
    kind: InputKind
    raw: bytes  # what the agent has yet to be sent of it
    text: str = ""


NOT_TYPED = frozenset((InputKind.RELEASE, InputKind.REPORT, InputKind.CLICK, InputKind.WHEEL_UP, InputKind.WHEEL_DOWN))
UNFINISHED_CHARACTER = rb"(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z"

_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
_CHARACTER = rb"[ -~]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}"
_TOKEN = re.compile(
    rb"(?P<text>(?:%b)+)"
    rb"|(?P<unfinished>\x1b(?:\[M.{0,2}|\[[0-?]*[ -/]*|O|[]P_^X][^\x07\x1b]*\x1b?)?\Z|%b)"
    rb"|\x1b\[M(?P<button>.).."
    rb"|\x1b[\[O](?P<numbers>[0-?]*)(?P<final>[ -/]*[@-~])"
    rb"|(?P<string>\x1b[]P_^X][^\x07\x1b]*(?:\x07|\x1b\\))"
    rb"|\x1b[^\x1b]|\r\n|." % (_CHARACTER, UNFINISHED_CHARACTER),
    re.DOTALL,
)
_IN_PASTE = re.compile(rb"\x1b(?:\[(?:2(?:01?)?)?)?\Z|" + UNFINISHED_CHARACTER)
_CONTROLS = {
    0x03: InputKind.SIGNAL,
    0x08: InputKind.BACKSPACE,
    0x0A: InputKind.ENTER,
    0x0D: InputKind.ENTER,
    0x15: InputKind.CLEAR,
    0x1A: InputKind.SIGNAL,
    0x1B: InputKind.ESCAPE,
    0x1C: InputKind.SIGNAL,
    0x1D: InputKind.RECALL,
    0x7F: InputKind.BACKSPACE,
    57414: InputKind.ENTER,  # on the keypad
}
_ARROWS = {b"A": InputKind.UP, b"B": InputKind.DOWN}
_PAGES = {5: InputKind.PAGE_UP, 6: InputKind.PAGE_DOWN}
_SHIFT, _CONTROL, _CAPS_LOCK, _NUM_LOCK = 1, 4, 64, 128
_RELEASE = 3
_FUNCTION_KEYS = range(0xE000, 0xF900)
_MODIFIER_KEYS = frozenset((*range(57358, 57361), *range(57441, 57455)))

# How long the rest of something is waited for. ESC is also a key, and so is ESC ] (Alt-]).
_ESCAPE_SECONDS, _SEQUENCE_SECONDS, _PASTE_SECONDS = 0.15, 1.0, 5.0
_LONGEST_SEQUENCE = 4096


class Keyboard:
    def __init__(self) -> None:
        self.typed_at = -math.inf
        self.is_mid_message = False  # the agent has been sent text, and no Enter since
        self.is_mid_word = False  # the last of that text is a letter that was typed on its own
        self.drops_paste_marks = False  # for pastes that start while they are asked for by us alone
        self._unfinished = b""
        self._released = 0  # how much of that the agent already has
        self._read_at = 0.0
        self._in_paste = self._paste_is_bare = False

    @property
    def expires_at(self) -> float:
        """When `expire` is due. Infinity unless a sequence or a paste is under way."""
        if self._in_paste:
            return self._read_at + _PASTE_SECONDS
        if self._unfinished:
            return self._read_at + (_ESCAPE_SECONDS if self._unfinished == b"\x1b" else _SEQUENCE_SECONDS)
        return math.inf

    def read(self, data: bytes, now: float) -> list[Key]:
        data, position, keys = self._unfinished + data, 0, []
        while position < len(data):
            key, end = self._pasted(data, position) if self._in_paste else self._next(data, position)
            if key is None:
                break
            keys.append(key._replace(raw=key.raw[self._released :]) if self._released else key)
            self._released, position = max(self._released - (end - position), 0), end
        self._unfinished, self._read_at = data[position:], now
        if len(self._unfinished) > _LONGEST_SEQUENCE:  # such as the clipboard; only its two ends matter
            keys.append(Key(InputKind.REPORT, self.release()))
            self._unfinished, self._released = self._unfinished[:2] + self._unfinished[-1:], 3
        if any(key.kind not in NOT_TYPED for key in keys):
            self.typed_at = now
        return keys

    def release(self) -> bytes:
        """The start of an unfinished sequence, for an agent that should not have to wait for the rest."""
        if self._in_paste and self._paste_is_bare:
            return b""  # It may be the closing mark.
        part, self._released = self._unfinished[self._released :], len(self._unfinished)
        return part

    def expire(self) -> list[Key]:
        kind = InputKind.ESCAPE if self._unfinished == b"\x1b" and not self._in_paste else InputKind.OTHER_KEY
        key = Key(kind, self._unfinished[self._released :])
        self._unfinished, self._released, self._in_paste = b"", 0, False
        self.typed_at = max(self.typed_at, self._read_at)
        return [key]

    def note_sent(self, keys: list[Key]) -> None:
        for key in keys:
            if key.kind in (InputKind.TEXT, InputKind.PASTE):
                self.is_mid_message = True
                self.is_mid_word = key.kind is InputKind.TEXT and len(key.text) == 1 and key.text.isalpha()
            elif key.kind in (InputKind.ENTER, InputKind.CLEAR, InputKind.SIGNAL):
                self.is_mid_message = self.is_mid_word = False

    def _next(self, data: bytes, position: int) -> tuple[Key | None, int]:
        token = _TOKEN.match(data, position)
        assert token
        raw = token[0]
        if token["unfinished"]:
            return None, position
        if raw == _PASTE_START:
            self._in_paste, self._paste_is_bare = True, self.drops_paste_marks and not self._released
            return Key(InputKind.PASTE, b"" if self._paste_is_bare else raw), token.end()
        kind, text = _meaning(token)
        return Key(kind, raw, text), token.end()

    def _pasted(self, data: bytes, position: int) -> tuple[Key | None, int]:
        end = data.find(_PASTE_END, position)
        if end == position:
            self._in_paste = False
            return Key(InputKind.PASTE, b"" if self._paste_is_bare else _PASTE_END), end + len(_PASTE_END)
        if end < 0:
            cut = _IN_PASTE.search(data, max(position, len(data) - len(_PASTE_END)))
            end = cut.start() if cut else len(data)
        raw = data[position:end]
        return Key(InputKind.PASTE, raw, raw.decode(errors="replace")) if raw else None, end


def _meaning(token: re.Match[bytes]) -> tuple[InputKind, str]:
    raw = token[0]
    if token["text"]:
        return InputKind.TEXT, raw.decode(errors="replace")
    if token["button"]:
        return _mouse(token["button"][0] - 32), ""
    if token["final"]:
        return _sequence(token["numbers"], token["final"])
    if token["string"]:
        return InputKind.REPORT, ""
    is_alt_key = len(raw) > 1 and raw[0] == 0x1B
    return InputKind.OTHER_KEY if is_alt_key else _CONTROLS.get(raw[0], InputKind.OTHER_KEY), ""


def _sequence(numbers: bytes, final: bytes) -> tuple[InputKind, str]:
    fields = [
        [int(each[:9] or 0) for each in re.sub(rb"[<-?]", b"", field).split(b":")] for field in numbers.split(b";")
    ]
    first, second, third = (*fields, [0], [0])[:3]
    if numbers.startswith(b"<"):
        return _mouse(first[0]) if final == b"M" else InputKind.REPORT, ""
    if numbers.startswith((b"?", b">", b"=")) or final not in b"u~ABCDEFHPQSZ":
        return InputKind.REPORT, ""
    if second[1:2] == [_RELEASE]:
        return InputKind.RELEASE, ""
    modifiers = max(second[0] - 1, 0)
    if final == b"u":
        return _coded_key(first, modifiers, third[0])
    if final == b"~" and first == [27]:  # xterm's modifyOtherKeys
        return _coded_key(third, modifiers, third[0])
    return (_PAGES.get(first[0]) if final == b"~" else _ARROWS.get(final)) or InputKind.OTHER_KEY, ""


def _coded_key(codes: list[int], modifiers: int, text: int) -> tuple[InputKind, str]:
    """`codes` are the key's own, the shifted key's, and that of the key in the same place on a US keyboard."""
    code, shifted, on_us_keyboard = (*codes, 0, 0)[:3]
    held = modifiers & ~(_CAPS_LOCK | _NUM_LOCK)
    if code in _MODIFIER_KEYS:
        return InputKind.RELEASE, ""
    if held == _CONTROL and 0x40 <= (letter := code if code < 0x80 else on_us_keyboard) < 0x7F:
        return _CONTROLS.get(letter & 0x1F, InputKind.OTHER_KEY), ""
    if code in _CONTROLS:
        return InputKind.OTHER_KEY if held else _CONTROLS[code], ""
    typed = text or (held and shifted) or code
    if held & ~_SHIFT or not 0x20 <= typed <= sys.maxunicode or typed in _FUNCTION_KEYS:
        return InputKind.OTHER_KEY, ""
    return InputKind.TEXT, chr(typed).upper() if modifiers & (_SHIFT | _CAPS_LOCK) and not text else chr(typed)


def _mouse(button: int) -> InputKind:
    if button & 64:
        return InputKind.WHEEL_DOWN if button & 1 else InputKind.WHEEL_UP
    return InputKind.CLICK
