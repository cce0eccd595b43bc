"""Hiding secrets in text bound for the log, a prompt, a notification or a model.

Whoever approves a text must see what would run and what would be deleted, so that is never masked. The time taken is
linear in the text's length.
"""

from collections.abc import Callable, Iterable

from approvald.base.masking.scanning import Span
from approvald.base.masking.search import secret_spans

MASK = "***"
Mask = Callable[[str], str]

_PAST_THE_CUT = 1000


def mask(text: str) -> str:
    return hide(text, secret_spans(text))


def hide(text: str, spans: Iterable[Span]) -> str:
    """The spans are in order and apart."""
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        pieces += (text[position:start], MASK)
        position = end
    return "".join(pieces) + text[position:]


def shortened(text: str, longest: int, mask: Mask = mask) -> str:
    # Mask past the cut, or a secret that straddles it would lose the ending that it is recognised by.
    if len(text) <= longest + _PAST_THE_CUT:
        return mask(text)
    masked = mask(text[: longest + _PAST_THE_CUT])
    kept = masked if masked.endswith(MASK) else masked[:-_PAST_THE_CUT]
    return f"{kept} [cut; {len(text)} characters in all]"
