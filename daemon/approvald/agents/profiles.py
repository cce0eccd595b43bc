"""The table of known agents. `run` imports it, so it holds only data.

A pattern is an option (`--bg`), an option with its value (`--mode=x`), a variable (`$NAME`) or a subcommand
(`daemon run`).
"""

from typing import NamedTuple


class AgentServer(NamedTuple):
    """A process of the agent that runs commands for its other launches."""

    title: str
    patterns: tuple[str, ...]  # of its own command line
    stop: str = ""  # the command that stops it
    folder_variable: str = ""  # launches share a server only if they agree on this


class HandOff(NamedTuple):
    """A way of starting the agent that has its commands run by another process."""

    patterns: tuple[str, ...]
    to: AgentServer | str
    instead: str = ""  # what the person can do
    unless: tuple[str, ...] = ()
    has_address: bool = False  # it names its server, which may be on another machine
    any_session: bool = False  # the work is plainly the server's own, so it is enough that the server is guarded


class Profile(NamedTuple):
    packages: tuple[str, ...] = ()  # as npx, uvx and the like name it
    timeout: tuple[str, int, int] | None = None  # a variable, its units in a second, and its default in seconds
    no_server: tuple[str, str] | None = None  # a variable and the value that keeps it from using a shared server
    needs_server: tuple[str, ...] = ()  # launches that this variable would break
    hand_offs: tuple[HandOff, ...] = ()
    scheduler: AgentServer | None = None  # runs the jobs that the agent's model schedules
    helpers: tuple[str, ...] = ()  # processes of it that run no commands


ANY_LAUNCH = ("",)

_CLOUD = "a machine in the cloud"
_CLAUDE_SERVICE = AgentServer(
    "background service", ("daemon run", "--bg-pty-host"), "claude daemon stop --any", "CLAUDE_CONFIG_DIR"
)
_CLAUDE_BACKGROUND = ("--bg", "--background", "agents")
_CODEX_SERVER = AgentServer(
    "shared server", ("--listen", "--managed-daemon"), "codex app-server daemon stop", "CODEX_HOME"
)
# Codex uses its own process whenever this is set, and takes an empty value to mean this machine.
_CODEX_EXECUTOR = "CODEX_EXEC_SERVER_URL"
_CODEX_OWN_PROCESS = tuple(
    "exec e review login logout mcp mcp-server plugin app-server exec-server completion update doctor sandbox debug "
    "features help --no-daemon".split()
)
_HERMES_GATEWAY = AgentServer("gateway", ("gateway",), "hermes gateway stop", "HERMES_HOME")
_HERMES_SERVER = AgentServer("server", ("gateway", "serve", "dashboard"), folder_variable="HERMES_HOME")


def _container(variable: str) -> HandOff:
    return HandOff(
        ("--sandbox", "-s", f"${variable}"),
        "a container that can write to the project",
        "Use `approvalctl run --backend docker` for a sandbox with the guard.",
    )


PROFILES = {
    "aider": Profile(("aider-chat",)),
    "claude": Profile(
        ("@anthropic-ai/claude-code",),
        timeout=("BASH_DEFAULT_TIMEOUT_MS", 1000, 120),
        no_server=("CLAUDE_CODE_DISABLE_AGENT_VIEW", "1"),  # or a key press moves the session to the service
        needs_server=(*_CLAUDE_BACKGROUND, "attach", "respawn", "logs", "stop", "kill", "rm", "daemon"),
        hand_offs=(
            HandOff(_CLAUDE_BACKGROUND, _CLAUDE_SERVICE, "Or work in the foreground.", unless=("--json",)),
            HandOff(("attach", "respawn"), _CLAUDE_SERVICE, "Then use `claude --resume`.", any_session=True),
            HandOff(("--tmux",), "a tmux server", "Start tmux first, and leave that option out."),
            HandOff(("--teammate-mode=tmux",), "a tmux server", "Use `--teammate-mode in-process`."),
            HandOff(("--desktop",), "the desktop app"),
            HandOff(("--cloud", "--remote", "--environment", "ssh"), "another machine"),
        ),
    ),
    "codex": Profile(
        ("@openai/codex",),
        no_server=(_CODEX_EXECUTOR, ""),
        helpers=("app-server daemon",),
        hand_offs=(
            HandOff(("--remote",), _CODEX_SERVER, "Leave that option out.", has_address=True),
            HandOff(
                (f"${_CODEX_EXECUTOR}",), AgentServer("exec server", ("exec-server",)), "Unset it.", has_address=True
            ),
            HandOff(("--cloud", "cloud exec"), _CLOUD),
            HandOff(("queue", "app-server proxy", "app-server daemon enable-remote-control"), _CODEX_SERVER),
            HandOff(("remote-control",), _CODEX_SERVER, unless=("--no-daemon", "remote-control stop")),
            HandOff(
                ANY_LAUNCH, _CODEX_SERVER, "Or add `--no-daemon`.", unless=(*_CODEX_OWN_PROCESS, f"${_CODEX_EXECUTOR}=")
            ),
        ),
    ),
    "copilot": Profile(("@github/copilot",), hand_offs=(HandOff(("--connect", "--cloud"), "a remote session"),)),
    "cursor-agent": Profile(hand_offs=(HandOff(("--cloud", "-c"), _CLOUD),)),
    "gemini": Profile(("@google/gemini-cli",), hand_offs=(_container("GEMINI_SANDBOX"),)),
    "hermes": Profile(
        ("hermes-agent",),
        timeout=("TERMINAL_TIMEOUT", 1, 180),
        hand_offs=(
            HandOff(
                ("gateway start", "gateway install", "gateway restart"),
                "a service of systemd",
                "Use `approvalctl run -- hermes gateway run`.",
            ),
            HandOff(
                ("cron create", "cron add", "cron run", "webhook subscribe", "kanban create", "kanban swarm"),
                _HERMES_GATEWAY,
                any_session=True,
            ),
            HandOff(("$HERMES_TUI_GATEWAY_URL", "$GATEWAY_PROXY_URL"), _HERMES_SERVER, "Unset it.", has_address=True),
        ),
        scheduler=_HERMES_GATEWAY,
    ),
    "mini": Profile(),
    "mini-swe-agent": Profile(),
    "opencode": Profile(
        ("opencode-ai",),
        timeout=("OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS", 1000, 120),
        hand_offs=(
            HandOff(
                ("attach", "--attach"),
                AgentServer("server", ("serve", "web", "--port")),
                "Start opencode without attaching.",
                has_address=True,
            ),
        ),
    ),
    "qwen": Profile(("@qwen-code/qwen-code",), hand_offs=(_container("QWEN_SANDBOX"),)),
}
