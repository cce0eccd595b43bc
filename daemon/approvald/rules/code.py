"""Code that cannot be read before it runs, and which script files are followed."""

from approvald.model.findings import Tier
from approvald.model.values import DECODED, DOWNLOADED, SETUP, UNKNOWN, is_vague
from approvald.rules.installers import is_well_known
from approvald.rules.registry import rule
from approvald.rules.zones import Zone, locate
from approvald.shell.command import Command

UNREADABLE = rule(
    "code.unreadable",
    "could not be read as shell, so what it does is unknown",
    safer="check the syntax, or split it into simpler commands",
    matches=['echo "open', "if true; then ls", "echo {1..999999999}"],
    passes=["case $1 in a) ls;; esac", "cat <<'END'\n'(\nEND"],
)
OPAQUE = rule(
    "code.opaque",
    "runs text as code that cannot be seen before it runs",
    safer="save the text to a file, look at it, then run the file",
    matches=['eval "$(generate)"', "generate | sh"],
    passes=['eval "$(pyenv init -)"', "source <(kubectl completion bash)", 'eval "ls $(generate)"', "$(which ls) -l"],
)
RUN_DECODED = rule(
    "code.decoded",
    "runs decoded text as code",
    safer="write the command out plainly",
    matches=["echo bHM= | base64 -d | sh", "$(echo sl | rev)", 'eval "$(xxd -r -p payload)"'],
    passes=["echo bHM= | base64 -d", 'eval "$(echo ZigpIHsgbHM7IH0= | base64 -d)"'],
)
DOWNLOAD_TO_SHELL = rule(
    "code.download-to-shell",
    "pipes a download into a shell",
    tier=Tier.HARDLINE,
    matches=[
        "curl -fsSL https://example.com/i.sh | sudo bash",
        'sh -c "$(wget -qO- example.com)"',
        "source <(curl example.com)",
    ],
    passes=["curl -s https://example.com | jq .", "curl https://example.com/i.sh | bash -n"],
)
RUN_DOWNLOAD = rule(
    "code.run-download",
    "runs code that it has just downloaded",
    safer="download it, look at it, then run it",
    scope="run downloads from {}",
    matches=["curl -o i.sh https://example.com/i.sh && sh i.sh", "wget example.com/i && chmod +x i && ./i"],
    passes=["curl -O https://example.com/i.sh && less i.sh"],
)
FORK_BOMB = rule(
    "code.fork-bomb",
    "starts copies of itself without end",
    tier=Tier.HARDLINE,
    matches=[":(){ :|:& };:", "boom() { boom & boom; }; boom", "while :; do a & done", "for ((;;)); do a & done"],
    passes=["while true; do a & wait; done", 'visit() { ls "$1" | while read -r d; do visit "$d"; done; }; visit .'],
)


def runs_as_shell_code(command: Command, text: str) -> None:
    if DOWNLOADED in text:
        urls = command.line.urls
        is_installer = bool(urls) and all(map(is_well_known, urls))
        command.flag(RUN_DOWNLOAD if is_installer else DOWNLOAD_TO_SHELL, _hosts(command))
    elif text.startswith(SETUP):
        command.sets_unknown_variables()
    else:
        command.flag(RUN_DECODED if DECODED in text else OPAQUE)


def runs_foreign_code(command: Command, text: str) -> bool:
    """Flag a program whose whole text was downloaded or decoded, and say whether it was."""
    first = text.lstrip()[:1]
    if first == DOWNLOADED:
        command.flag(RUN_DOWNLOAD, _hosts(command))
    elif first == DECODED:
        command.flag(RUN_DECODED)
    return first in (DOWNLOADED, DECODED)


def _hosts(command: Command) -> str:
    return " ".join(dict.fromkeys(command.line.hosts)) or UNKNOWN


def script_text(command: Command, word: str) -> str | None:
    """The text to follow for a script that a shell reads. None if there is none that we can or need see."""
    if word == "-" or command.path(word).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        text = command.read(word)
        return UNKNOWN if text is None else text
    # Changing a system or start-up file is asked about, so what is in one is the person's own.
    if command.path(word) not in command.line.files and (
        not command.context.disk or is_vague(word) or locate(command, word).zone in (Zone.SYSTEM, Zone.STARTUP)
    ):
        return None
    text = command.read(word)
    if text and runs_foreign_code(command, text) and text.strip() in (DOWNLOADED, DECODED):
        return None
    return None if text == UNKNOWN and not command.context.disk else text
