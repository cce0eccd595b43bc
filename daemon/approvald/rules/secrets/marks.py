"""How a secret stands in the text that commands pass on."""

import re
from collections.abc import Iterable

from approvald.model.findings import Finding
from approvald.model.secrets import Layout, Secret, SecretFlow
from approvald.model.values import SECRET, SECRET_TAGS
from approvald.shell.command import Command

_MARKED = re.compile(f"{SECRET}([{SECRET_TAGS}]?)")


def prints_secret(
    command: Command, finding: Finding | None, origin: str, layout: Layout = Layout.OPAQUE, path: str = ""
) -> None:
    """The command does nothing with the secret but write it to its standard output."""
    secret, flow = Secret(finding, origin, layout, path), command.line.secrets
    flow.just_read.append(secret)
    marked(flow, [secret])


def marked(flow: SecretFlow, secrets: Iterable[Secret]) -> str:
    text = ""
    for secret in dict.fromkeys(secrets):
        if secret not in flow.known:
            flow.known.append(secret)
        index = flow.known.index(secret)
        text += SECRET + SECRET_TAGS[index : index + 1]
    return text


def carried(flow: SecretFlow, *texts: str | None) -> list[Secret]:
    """A mark that has lost its tag could be any of them."""
    found: list[Secret] = []
    for text in texts:
        for tag in set(_MARKED.findall(text or "")):
            index = SECRET_TAGS.index(tag)
            found += flow.known[index : index + 1] if tag else flow.known
    return list(dict.fromkeys(found))
