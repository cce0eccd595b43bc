"""What the daemon must know of a running backend to judge the commands that go there."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

# Any other variable may hold a credential, or name something that exists only on the host.
_HARMLESS = frozenset(
    "LANG LANGUAGE TZ TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CI DEBIAN_FRONTEND PAGER GIT_PAGER "
    "GH_PAGER MANPAGER LESS GIT_EDITOR GIT_TERMINAL_PROMPT PYTHONUNBUFFERED NODE_ENV PIP_PROGRESS_BAR TQDM_DISABLE "
    "AGENT AI_AGENT CLAUDECODE CLAUDE_CODE_ENTRYPOINT GEMINI_CLI OPENCODE".split()
)


@dataclass(frozen=True)
class Enclosure:
    backend: str
    route: str  # the owner's socket
    root: str  # where the host can see the sandbox's files; empty if it is on another machine, real or virtual
    workspace: str
    isolated: bool
    network: bool
    volumes: bool  # the user added mounts, which may hold the sockets of the host's services
    shared: list[str]  # paths inside at which a change reaches the host
    lent: list[str]  # paths inside at which the host's files can be read
    environment: dict[str, str]  # the sandbox's own HOME, PATH and so on
    forwarded: list[str]
    launcher: str = ""  # the program that `run` started, which belongs on the host
    has_file_guard: bool = False
    sources: dict[str, str] = field(default_factory=dict)  # in a virtual machine: each mount point, and the host's path

    @property
    def is_local(self) -> bool:
        return bool(self.root or self.sources)

    def passed(self, environment: Mapping[str, str]) -> dict[str, str]:
        """The part of the agent's environment that its commands get."""
        return {
            name: value
            for name, value in environment.items()
            if name in _HARMLESS or name.startswith("LC_") or name in self.forwarded
        }

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Enclosure":
        return cls(**json.loads(text))
