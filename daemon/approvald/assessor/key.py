"""Where the API key comes from, and the other settings that a request to the model needs."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from approvald.assessor.variables import BASE_URL, HEADERS, KEY, NETWORK_VARIABLES, TOKEN
from approvald.base.env_files import read_env_file


@dataclass(frozen=True)
class Credentials:
    key: str = field(repr=False)
    base_url: str | None
    headers: str = field(default="", repr=False)  # `Name: value` lines
    network: Mapping[str, str] = field(default_factory=dict, repr=False)  # by the variable's name in upper case

    def for_server(self, base_url: str | None) -> "Credentials":
        """With the config's URL, if it has one. Headers hold secrets, which are for the server named beside them."""
        is_same = not base_url or self.base_url is None or api_root(base_url) == api_root(self.base_url)
        return Credentials(self.key, base_url or self.base_url, self.headers if is_same else "", self.network)


def api_root(url: str) -> str:
    """Local servers give their address with /v1, which the SDK adds itself."""
    return re.sub(r"(/v1(/messages)?)?/*$", "", url.strip(), count=1)


def key_in(source: Mapping[str, str]) -> str:
    """Both are sent as a bearer token. Claude Code prefers the token too."""
    return source.get(TOKEN, "").strip() or source.get(KEY, "").strip()


def find_credentials(key_file: Path, *terminals: Mapping[str, str]) -> Credentials | None:
    """The file comes first, as it does under systemd. Reading it here also serves a daemon that systemd did not start.

    A key goes to the URL beside it, so that one server's key is never sent to another. With none beside it, the
    file's URL still holds: whoever wrote it there does not want commands sent to Anthropic.
    """
    saved = read_env_file(key_file)
    sources = (saved, os.environ, *terminals)
    network = {name.upper(): each[name] for each in reversed(sources) for name in NETWORK_VARIABLES if each.get(name)}
    for source in sources:
        if key := key_in(source):
            server = source if source.get(BASE_URL) or not saved.get(BASE_URL) else saved
            return Credentials(key, server.get(BASE_URL) or None, server.get(HEADERS, ""), network)
    return None


def no_key_notice(key_file: Path) -> str:
    return f"smart mode has no API key, so it asks like manual; put {KEY}=... in {key_file}"
