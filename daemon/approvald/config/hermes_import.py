"""Reading Hermes's settings, to carry them into ours."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import yaml

from approval_shim.backends.plan import Terminal
from approvald.base.env_files import read_env_file
from approvald.base.errors import UserError
from approvald.config.editing import with_setting
from approvald.config.parsing import compose, parse_config, read_config_text
from approvald.policy.hermes_categories import HERMES_CATEGORIES, UNMATCHED_CATEGORIES

_TRUE_WORDS = ("on", "true", "yes", "1", "approve", "enabled")
_SSH_KEYS = ("ssh_host", "ssh_user", "ssh_port", "ssh_key")
_ISOLATION_KEYS = ("docker_env", "docker_extra_args", "docker_mount_cwd_to_workspace", "docker_run_as_host_user")


@dataclass
class Import:
    text: str  # our config with the settings made
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    not_carried: list[str] = field(default_factory=list)

    def carry(self, settings: dict[str, Any]) -> None:
        """All of these or none."""
        text = self.text
        try:
            for key, value in settings.items():
                text = with_setting(text, key, value)
            parse_config(text)
        except UserError as error:
            self.not_carried.append(f"{next(iter(settings))}: {error}")
        else:
            self.text = text
            self.settings |= settings


def find_config() -> Path:
    if chosen := os.environ.get("HERMES_HOME", "").strip():
        return Path(chosen, "config.yaml")
    root = Path.home() / ".hermes"
    active = root / "active_profile"
    profile = active.read_text(errors="replace").strip() if active.exists() else ""
    return (root if profile in ("", "default") else root / "profiles" / profile) / "config.yaml"


def plan_import(source: Path, our_text: str) -> Import:
    theirs, plan = _load(source), Import(our_text)
    approvals = _section(theirs, "approvals")
    for name, value in approvals.items():
        if name == "mode":
            plan.carry({"approvals.mode": _mode(value)})
        elif name == "timeout":
            plan.carry({"approvals.timeout": value})
        elif name == "deny":
            plan.carry({"approvals.deny": _entries(value, "approvals.deny", plan)})
        else:
            plan.not_carried.append(f"approvals.{name}: approvald has no such setting")

    allowlist = _entries(theirs.get("command_allowlist"), "command_allowlist", plan)
    plan.carry({"command_allowlist": [entry for entry in allowlist if entry not in UNMATCHED_CATEGORIES]})
    for entry in allowlist:
        if entry in UNMATCHED_CATEGORIES:
            plan.not_carried.append(f"command_allowlist: no rule matches the category {entry!r}")
        elif entry in HERMES_CATEGORIES:
            plan.notes.append(f"{entry!r} allows {' and '.join(HERMES_CATEGORIES[entry])}, whatever the target")

    for name in ("memory", "skills"):
        section = _section(theirs, name)
        if (gate := section.get("write_approval", section.get("write_mode"))) is not None:
            plan.carry({f"{name}.write_approval": str(gate).strip().lower() in _TRUE_WORDS})
    _carry_backend(_section(theirs, "terminal"), read_env_file(source.with_name(".env")), plan)
    return plan


def _carry_backend(terminal: dict[str, Any], variables: dict[str, str], plan: Import) -> None:
    # Hermes's set-up wizard saves the SSH settings in .env, which config.yaml overrides.
    saved = {key: variables.get(f"TERMINAL_{key.upper()}") for key in _SSH_KEYS}
    terminal = saved | {"backend": variables.get("TERMINAL_ENV")} | terminal
    ours = ["backend"] if terminal["backend"] in ("local", None) else [each.name for each in fields(Terminal)]
    plan.carry({f"terminal.{key}": terminal[key] for key in ours if terminal.get(key) not in (None, "")})
    plan.not_carried += [
        f"terminal.{key}: approvald has no such setting"
        for key in _ISOLATION_KEYS
        if terminal.get(key) and key not in ours
    ]


def _load(source: Path) -> dict[str, Any]:
    if not source.is_file():
        raise UserError(f"there is no {source}; name Hermes's config.yaml, or set HERMES_HOME")
    try:
        compose(text := read_config_text(str(source)))  # for its wording of syntax errors
        settings = yaml.safe_load(text) or {}
    except (UserError, yaml.YAMLError, ValueError) as error:
        raise UserError(f"{source}: {error}") from error
    if not isinstance(settings, dict):
        raise UserError(f"{source} does not hold `key: value` lines")
    return settings


def _section(settings: dict[str, Any], name: str) -> dict[str, Any]:
    section = settings.get(name) or {}
    if not isinstance(section, dict):
        raise UserError(f"in Hermes's config, {name} does not hold `key: value` lines")
    return section


def _mode(value: object) -> str:
    """As Hermes reads it: YAML's false is off, and what it does not know is manual."""
    word = "off" if value is False else str(value).strip().lower()
    return word if word in ("smart", "off") else "manual"


def _entries(value: object, key: str, plan: Import) -> list[str]:
    items = value if isinstance(value, list) else [value]
    plan.not_carried += [f"{key}: {item!r} is not text" for item in items if not isinstance(item, str | None)]
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]
