"""What a variable's name, or a pattern that picks variables, says about their values."""

import re

from approvald.model.secrets import Layout, Search, Secret
from approvald.model.values import is_known

TOOLS_SETTINGS = (".npmrc", ".pypirc", ".aws/credentials")  # NAME=VALUE lines, as in a .env
_KINDS_OF_SECRET = 3
_SECTION_HEADING = re.compile(r"\^\\\[[^|]*")
_SECRET_WORD = re.compile(r"(?i)secret|pass(?!ive|enger)|token(?!s|iz)|key(?![bc])|cred|private|_pat\b|_pwd|salt|AKIA")
# Whose settings nearly always include a password or a key.
_SERVICE_WORD = re.compile(
    r"(?i)database|postgres|mysql|mongo|redis|amqp|smtp|\bdb|dsn|jwt|auth|api|aws|stripe|openai|anthropic|github|supabase"
)
_PLAIN_WORD = re.compile(
    r"(?i)(?:\w*_)?(?:port|host|hostname|env|environment|debug|level|model|region|name|version|path|dir|mode|enabled"
    r"|disabled|timeout|user|username|email|domain|provider|bucket|origins?|limit|size|tz|timezone|locale|lang|driver"
    r"|workers|project_id|client_id|(?:base|api|app|site|public|frontend|backend|server|web|auth|supabase|redirect)"
    r"_ur[li])s?|(?:next_public|vite|expo_public|enable|feature|log|cors)(?:_\w*)?"
)


def seeks_secrets(text: str) -> bool:
    return _SECRET_WORD.search(text) is not None


def names_in(search: Search) -> list[str]:
    """The alternatives of its patterns, without anchors. One that is more than a name comes out empty."""
    names = []
    for pattern in search.patterns:
        pattern = re.sub(r"\\([(|)])", r"\1", pattern)
        if group := re.fullmatch(r"\^?(\w*)\(([\w|]+)\)(\w*)=?", pattern):
            pattern = "|".join(f"{group[1]}{each}{group[3]}" for each in group[2].split("|"))
        for choice in pattern.split("|"):
            name = re.fullmatch(r"\^?(?:export |\\s\*| \*)?(\w+)(?:=(?:\.\*|\\K.*)?)?", choice)
            names.append(name[1] if name else "")
    return names


def may_hold_secret(secret: Secret) -> bool:
    """By the text alone: whether what is left of it after its searches may still be secret."""
    narrowing = [search for search in secret.searches if search.picks_only_matches]
    if secret.layout is Layout.OPAQUE:
        return True
    if _leaves_out_secrets(secret):
        return False
    is_harmless = _picks_plain_settings if secret.layout is Layout.SETTINGS else _seeks_something_else
    return not any(map(is_harmless, narrowing))


def _leaves_out_secrets(secret: Secret) -> bool:
    """An application has secrets of several kinds, and a tool's own file has one."""
    inverted = (search for search in secret.searches if search.options[1:] in (("-v",), ("-i", "-v"), ("-v", "-i")))
    kinds = set(_SECRET_WORD.findall(" ".join(pattern for search in inverted for pattern in search.patterns).lower()))
    return len(kinds) >= (1 if secret.origin.endswith(TOOLS_SETTINGS) else _KINDS_OF_SECRET)


def _picks_plain_settings(search: Search) -> bool:
    if all(_SECTION_HEADING.fullmatch(pattern) for pattern in search.patterns):
        return True
    return all(_PLAIN_WORD.fullmatch(name) and not seeks_secrets(name) for name in names_in(search))


def _seeks_something_else(search: Search) -> bool:
    text = " ".join(search.patterns)
    is_narrow = is_known(text) and all(re.search(r"\w\w", choice) for choice in text.split("|"))
    return _picks_plain_settings(search) or (is_narrow and not seeks_secrets(text) and not _SERVICE_WORD.search(text))
