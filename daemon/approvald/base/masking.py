"""Hiding secrets in text bound for the log, a prompt, a notification or a model.

Whoever approves a text must see what would run. So no substitution is ever masked, nor a value that the text goes on
to run. Every repeat below is possessive, atomic or bounded, which keeps the time linear.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property

MASK = "***"
Mask = Callable[[str], str]

_PAST_THE_CUT = 1000
_NAME = r"""(?:password|passwd|passphrase|(?<![a-z])pass|[_-]pwd|(?<=\w)_pat|secret|token|api[_-]?key|(?<!-)[_-]key
    |credentials?|[_-]auth)(?:[_-](?:id|base|value))?"""
_BARE = r"""[^\s'"`$;&|<>()\\]"""
_DOLLAR = r"\$(?![({])"
_WORD = rf"{_BARE}++(?>(?:{_DOLLAR}{_BARE}*+)*)"
_SINGLE_QUOTED = rf"""(?<=')(?>(?:[^\n'"$\\]|{_DOLLAR}){{1,200}})(?=\\?'(?!\w))"""
_DOUBLE_QUOTED = rf"""(?<=")(?!\$)(?>(?:[^\n'"`$\\]|{_DOLLAR}){{1,200}})(?=\\?"(?!\w))"""
_VALUE = rf"""(?>(?P<quote>\\?['"])?)(?P<secret>(?(quote)(?:{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|{_WORD})|{_WORD}))"""
_SAME_COMMAND = r"(?:[^\n;&|]{0,300}?\ )?"
_BREAK = r"(?>(?:\s|\\n)+)"

# A pattern is tried only on a text that holds one of its hints, in any case. Its group `secret` is what goes.
_PATTERNS = (
    (
        "private",
        rf"""PRIVATE\ KEY(?:\ BLOCK)?-----(?P<secret>(?>(?:{_BREAK}(?:[A-Za-z0-9+/=]{{16,}}+|[\w-]++:\ [\w,-]++))+)
        (?:{_BREAK}[A-Za-z0-9+/=]++(?={_BREAK}-----END))?)""",
    ),
    # After an operator, the rest of the password and the host are one word, which names no program.
    (
        "://",
        rf"""://[^\s/:@'"]{{0,200}}+:(?!\$|\d++/)
        (?P<secret>(?>(?:[^\s'"`$;&|<>@]|@(?=[^\s/'"]{{0,99}}@)|{_DOLLAR}){{1,500}})
        (?:[;&|][^\s/'"`$;&|<>()@]{{0,200}}+)?)@""",
    ),
    ("://", r"://(?P<secret>[\w-]{20,500}+)@"),
    (
        "authorization bearer",
        r"""(?i)(?:authorization\\?["']?:\ *+\\?["']?(?>(?:(?:bearer|basic|token)\ +)?)|bearer\ ++)
        (?P<secret>[\w.~+/=-]++)""",
    ),
    ("cookie", r"(?i)cookie:\ *+(?P<secret>[\w.-]++=[\w.~+/=%-]++(?>(?:;\ ?[\w.-]++=[\w.~+/=%-]++)*))"),
    (
        "pass pwd _pat secret token key credential auth sig",
        rf"""(?i)(?:{_NAME}|[?&](?:key|sig|signature))(?:=|\\?["']?:\ ++|\\?["']:|\ =\ ){_VALUE}""",
    ),
    ("-h", rf"""(?i)(?:-H|--header)[ =]?\\?['"]?[\w-]{{0,40}}?{_NAME}:(?P<secret>{_WORD})"""),
    ("pass:", rf"""-pass(?:in|out|word)?\ ++['"]?pass:{_VALUE}"""),
    (
        "pass secret token key identified",
        rf"""(?i)(?:--(?:[a-z]{{1,20}}-){{0,3}}(?:password|passwd|passphrase|pass|secret|token|api-?key|secret-key)
        |secret_access_key|_authToken|identified\ by|with\ password|sshpass\ -p)\ ++(?!-){_VALUE}""",
    ),
    ("curl wget", rf"""\b(?:curl|wget)\ {_SAME_COMMAND}(?:-u\ ?|--user[ =])['"]?[\w.@-]{{0,100}}+:{_VALUE}"""),
    (
        "mysql mariadb sshpass login redis-cli secret",
        rf"""\b(?:(?:mysql|mariadb)[a-z-]{{0,9}}\ {_SAME_COMMAND}-p|sshpass\ -p(?!\ )|login\ {_SAME_COMMAND}-p[ ]
        |redis-cli\ {_SAME_COMMAND}-a\ |secret\ set\ {_SAME_COMMAND}(?:--body[ =]|-b\ ?)){_VALUE}""",
    ),
    (
        "-stdin --with-token secret",
        rf"""\b(?:echo(?:\ -n)?|printf(?>(?:\ ['"]?%s(?:\\n)?['"]?)?))\ (?=[^\n|]{{1,300}}+\|[^\n;&|]{{0,300}}?
        (?:--(?:password|token)-stdin|--with-token|\ secret\ (?:set|put|create)\b)){_VALUE}""",
    ),
    ("<<<", rf"""(?:--(?:password|token)-stdin|--with-token)\ {_SAME_COMMAND}<<<\ ?{_VALUE}"""),
    (
        "sk- k_ gh github_ glpat- xox hf_ npm_ pypi- aiza ya29 dop_ sg. hvs. hvb.",
        r"""(?<![\w-])(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_(?![a-z]{1,20}_)
        |pypi-(?=Ag)|AIza|ya29\.|dop_v1_|hv[sb]\.|SG\.)(?P<secret>[\w.-]{16,}+)""",
    ),
    ("vault", r"\bvault\ login\ (?:-\S{1,200}+\ ){0,9}(?P<secret>[\w.-]{8,}+)(?!=)"),
    ("akia asia", r"\b(?:AKIA|ASIA)(?P<secret>[A-Z0-9]{16})\b"),
    ("eyj", r"(?<![\w-])eyJ(?P<secret>[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)"),
    ("hooks", r"(?:hooks\.slack\.com/services/|discord\.com/api/webhooks/)(?P<secret>[\w/-]++)"),
)

_ROOTS = "home|Users|root|tmp|var|etc|usr|opt|run|srv|mnt|media|dev|proc|data|app|workspace"
_KEY_WITH_A_SLASH = rf"/(?!(?:{_ROOTS})/)(?=.*[A-Z])[A-Za-z0-9+/=]{{15,}}"
_SHELL = r"(?:ba|z|da)?sh"
# After one of these the quotes come off, and what they held is parsed as a command.
_READ_AGAIN = rf"""\b(?:eval|ssh|watch|su|{_SHELL} -\w{{0,4}}c) [^\n;&|'"]*$"""


def mask(text: str) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in sorted(_Reading(text).spans()):
        if start >= position:
            pieces += (text[position:start], MASK)
        position = max(position, end)
    return "".join(pieces) + text[position:]


def shortened(text: str, longest: int, mask: Mask = mask) -> str:
    # Mask past the cut, or a secret that straddles it would lose the ending that it is recognised by.
    if len(text) <= longest + _PAST_THE_CUT:
        return mask(text)
    return f"{mask(text[: longest + _PAST_THE_CUT])[:-_PAST_THE_CUT]} [cut; {len(text)} characters in all]"


def is_secret_name(variable: str) -> bool:
    return re.search(rf"(?ix){_NAME}$", variable[-40:]) is not None


def is_path(value: str) -> bool:
    """A variable such as SSH_KEY often names a file. A key in base64 may start with a slash too."""
    return value.startswith(("/", "~/", "./", "../")) and not re.fullmatch(_KEY_WITH_A_SLASH, value)


class _Reading:
    def __init__(self, text: str) -> None:
        self._text = text

    def spans(self) -> Iterator[tuple[int, int]]:
        lowered = self._text.lower()
        for hints, pattern in _PATTERNS:
            if any(hint in lowered for hint in hints.split()):
                for match in re.finditer(pattern, self._text, re.VERBOSE):
                    start, end = match.span("secret")
                    if "quote" in match.re.groupindex:
                        end = start + len(self._maskable(match))
                    if end > start:
                        yield start, end

    def _maskable(self, match: re.Match[str]) -> str:
        """As much of a value's start as is neither code nor a path."""
        text, value, quote = self._text, match["secret"], match["quote"]
        start = match.start("quote" if quote else "secret")
        before = text[max(0, start - 1000) : start]
        name = re.split(r"\W", before[-80:].rstrip("= "))[-1]
        if is_path(value) or text.startswith("(", match.end()) or name in self._names_that_run:
            return ""
        first_word = re.match(rf"(?:{_WORD})?", value)
        head = first_word[0] if first_word else ""
        if quote and before.count(quote) % 2:
            return head  # This quote closes a string, so what follows the first word is the command's own.
        if "`" in value and self._backticks > 1:
            return head
        if not re.search(r"[\s;&|<>]", value):
            return value
        is_read_again = self._pipes_to_shell or re.search(_READ_AGAIN, before[-200:])
        if re.search(r"\s[-/~$]|[;&|]\s", value) or (self._runs_text and self._mentions[name] > 1):
            return head if value[len(head) :].startswith(tuple(";&|")) and self._mentions[name] == 1 else ""
        return head if is_read_again else value

    @cached_property
    def _names_that_run(self) -> set[str]:
        """Variables that stand where a program's name does."""
        lead = rf"(?:^|[;&|(`\n]|\b(?:eval|exec|sudo|env|then|do|xargs|nohup|time|source|{_SHELL}(?: -\w{{1,5}})?) )"
        return set(re.findall(rf"""{lead}[ \t]{{0,40}}+['"]?\$\{{?(\w++)""", self._text))

    @cached_property
    def _runs_text(self) -> bool:
        runners = rf"\b(?:eval|exec\w{{0,4}}|system|subprocess|popen|{_SHELL} -\w{{0,4}}c)\b"
        return self._pipes_to_shell or re.search(runners, self._text) is not None

    @cached_property
    def _pipes_to_shell(self) -> bool:
        return re.search(rf"\| ?(?:sudo )?{_SHELL}\b|\b{_SHELL} ?<<", self._text) is not None

    @cached_property
    def _mentions(self) -> Counter[str]:
        return Counter(re.findall(r"\w+", self._text))

    @cached_property
    def _backticks(self) -> int:
        return self._text.count("`")
