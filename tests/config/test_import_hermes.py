import pytest

from approvald.config.editing import with_setting
from approvald.config.hermes_import import plan_import
from approvald.config.parsing import parse_config
from approvald.policy.hermes_categories import HERMES_CATEGORIES
from approvald.rules import all_rules

HERMES = """\
model: {default: some-model}
approvals:
  mode: off
  timeout: 60
  cron_mode: deny
  deny: ["git push --force*", "*curl*|*sh*"]
command_allowlist: [recursive delete, fork bomb, "podman *"]
terminal: {backend: local, timeout: 180}
"""
OURS = "# mine\napprovals:\n  deny:\n    - npm publish*  # never\n"


@pytest.fixture
def source(machine):
    path = machine.folder(".hermes") / "config.yaml"
    path.write_text(HERMES)
    return path


def test_it_shows_the_change_first_and_adds_to_what_is_there(machine, source):
    machine.config.write_text(OURS)
    preview = machine.ctl("import", "hermes", input="n\n", status=1).stdout
    assert "+  timeout: 60" in preview and machine.config.read_text() == OURS
    assert "Not carried: approvals.cron_mode" in preview and "category 'fork bomb'" in preview

    assert "YOLO is on" in machine.ctl("import", "hermes", input="y\n").stderr
    text = machine.config.read_text()
    config = parse_config(text)
    assert text.startswith(OURS) and (config.approvals.mode, config.approvals.timeout) == ("off", 60)
    assert config.approvals.deny == ("npm publish*", "git push --force*", "*curl*|*sh*")
    assert config.command_allowlist == ("recursive delete", "podman *")
    assert "Nothing to change" in machine.ctl("import", "hermes").stdout


def test_protections_are_carried(source):
    source.write_text("memory: {write_approval: true}\nterminal: {backend: ssh}\n")
    source.with_name(".env").write_text("TERMINAL_SSH_HOST=box\nTERMINAL_SSH_PORT=2222\n")
    plan = plan_import(source, "")
    config = parse_config(plan.text)
    assert config.memory.write_approval
    assert (config.terminal.backend, config.terminal.ssh_host, config.terminal.ssh_port) == ("ssh", "box", 2222)


def test_a_bad_value_is_named_and_the_rest_is_carried(source):
    source.write_text("approvals: {mode: auto, timeout: soon, deny: [ok*, {a: b}]}\n")
    plan = plan_import(source, "")
    assert plan.settings["approvals.mode"] == "manual" and plan.settings["approvals.deny"] == ["ok*"]
    assert [item.partition(":")[0] for item in plan.not_carried] == ["approvals.timeout", "approvals.deny"]


def test_a_missing_or_broken_file_is_named(machine, source):
    source.write_text("approvals:\n  deny:\n    - *curl*\n")
    assert "line 3" in machine.ctl("import", "hermes", status=2).stderr
    assert "there is no nowhere.yaml" in machine.ctl("import", "hermes", "nowhere.yaml", status=2).stderr


@pytest.mark.parametrize("text", ["", "{}", "terminal:\n", "terminal: {}\n", "terminal:\r\n  docker_volumes: []\r\n"])
def test_a_setting_can_be_made_in_any_layout(text):
    values = {"docker_volumes": ["/a:/b"], "docker_image": "a: b, #c", "docker_network": False, "ssh_port": 22}
    for name, value in values.items():
        text = with_setting(text, f"terminal.{name}", value)
    terminal = parse_config(text).terminal
    assert [getattr(terminal, name) for name in values] == [("/a:/b",), "a: b, #c", False, 22]


def test_every_category_names_real_rules():
    assert {rule for rules in HERMES_CATEGORIES.values() for rule in rules} <= {rule.id for rule in all_rules()}
