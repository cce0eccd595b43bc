import shlex

import pytest

from approval_shim.agents import KNOWN_AGENTS, program_name
from approvald.agents.hand_offs import launch_refusal
from approvald.agents.launches import find_launch, no_server_arguments, without_servers
from approvald.agents.profiles import PROFILES


def launch(line, **environment):
    argv = shlex.split(line)
    return find_launch(argv, without_servers(environment, find_launch(argv, environment)))


def test_every_known_agent_has_a_profile():
    assert set(PROFILES) == KNOWN_AGENTS


@pytest.mark.parametrize(
    ("argv", "name"),
    [
        (["/home/ada/.local/share/claude/versions/2.1.9", "daemon", "run"], "claude"),
        (["claude bg-spare", "--bg-spare"], "claude"),
        (["node", "--no-warnings", "/lib/node_modules/@anthropic-ai/claude-code/cli.js"], "claude"),
        (["python3", "-m", "hermes_cli.main", "gateway"], "hermes"),
        (["/lib/node_modules/@anthropic-ai/claude-code/vendor/rg"], "rg"),
        (["vim", "claude"], "vim"),
        ([], "unknown"),
    ],
)
def test_a_process_is_named_as_a_person_would(argv, name):
    assert program_name(argv) == name


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("npx -y @openai/codex@latest resume", ("codex", ["resume"])),
        ("npx -p @openai/codex codex resume", ("codex", ["resume"])),
        ("npm exec @openai/codex -- resume", ("codex", ["resume"])),
        ("env -u A npx --prefix /opt @openai/codex", ("codex", [])),
        ("pnpm dlx opencode-ai", ("opencode", [])),
        ("uvx --from aider-chat aider x", ("aider", ["x"])),
        ("env A=1 timeout 60 bunx @anthropic-ai/claude-code -c", ("claude", ["-c"])),
        ("npm install -g @openai/codex", None),
        ("npx eslint codex", None),
        ("timeout 5 ls codex", None),
    ],
)
def test_an_agent_is_found_behind_its_launcher(line, found):
    assert (launch(line) and launch(line)[:2]) == found


@pytest.mark.parametrize(
    ("line", "environment", "is_refused"),
    [
        ("claude --tmux=classic -w", {}, True),
        ("claude --teammate-mode tmux", {}, True),
        ("claude --cloud task", {}, True),
        ("codex resume --remote=ws://example.invalid", {}, True),
        ("codex", {"CODEX_EXEC_SERVER_URL": "ws://example.invalid"}, True),
        ("opencode --log-level INFO attach http://example.invalid", {}, True),
        ("npx opencode-ai run --attach http://example.invalid go", {}, True),
        ("gemini -s", {}, True),
        ("qwen", {"QWEN_SANDBOX": "docker"}, True),
        ("hermes -p work gateway start", {}, True),
        ("claude --teammate-mode in-process --remote-control", {}, False),
        ("claude -p -- --cloud", {}, False),
        ("claude --bg go", {}, False),
        ("opencode run attach the file", {}, False),
        ("opencode attach --help", {}, False),
        ("gemini --sandbox=false", {"GEMINI_SANDBOX": "false"}, False),
        ("hermes gateway run", {}, False),
    ],
)
def test_with_no_server_running(tmp_path, line, environment, is_refused):
    assert bool(launch_refusal(launch(line, **environment), None, str(tmp_path))) == is_refused


def test_claudes_background_service_is_off_unless_it_is_asked_for():
    variable = "CLAUDE_CODE_DISABLE_AGENT_VIEW"
    assert launch("claude -c", **{variable: "0"}).environment[variable] == "1"
    assert without_servers({}, None)[variable] == "1"
    assert variable not in launch("claude stop 1", **{variable: "1"}).environment


def test_codex_is_given_its_switch_once_and_only_if_it_has_a_server(tmp_path):
    def added(line):
        return no_server_arguments(launch(line, CODEX_HOME=str(tmp_path)))

    assert added("codex") == []
    (tmp_path / "app-server-daemon").mkdir()
    assert [added(line) for line in ("codex resume", "codex --no-daemon", "claude")] == [["--no-daemon"], [], []]
