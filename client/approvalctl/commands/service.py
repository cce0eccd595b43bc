"""Setting up the systemd user service, and taking it away."""

import codecs
import os
import re
import shlex
from pathlib import Path

import click

from approvalctl.calls import FOREGROUND_COMMAND, call
from approvalctl.commands.daemon import stop_daemon
from approvalctl.person import require_person
from approvalctl.shims import write_shims
from approvald.assessor.key import BASE_URL, KEY, read_env_file
from approvald.base import systemd
from approvald.base.atomic_files import read_if_present, replace_file
from approvald.base.errors import UserError
from approvald.base.paths import Paths


def unit_for(paths: Paths) -> bytes:
    # The manager does not read the shell's start-up files, where these may have been set.
    directories = {"XDG_CONFIG_HOME": paths.config_home, "XDG_STATE_HOME": paths.state_home}
    return os.fsencode(systemd.unit_text(FOREGROUND_COMMAND, directories, Path(paths.key_file)))


@click.command()
def install() -> None:
    """Set the daemon up as a systemd user service."""
    require_person("install the service")
    paths = Paths()
    unit = unit_for(paths)
    _require_plain_file(paths.unit, f"if the unit is masked, run `systemctl --user unmask {systemd.UNIT}`")
    _require_plain_file(paths.key_file, "remove it")
    shell = write_shims(paths)
    _prepare_key_file(paths.key_file)
    replace_file(paths.unit, unit, 0o644)
    click.echo(f"Wrote {paths.unit}")
    if systemd.unit_state() is None:
        click.echo(
            "No systemd user manager is running here, so the service was not started. Where one is, run\n"
            f"  systemctl --user enable --now {systemd.UNIT}\n"
            "Until then, the first guarded command starts the daemon."
        )
    else:
        systemd.systemctl("daemon-reload")
        systemd.systemctl("enable", paths.unit)
        stop_daemon()
        click.echo(f"Enabled and started {systemd.UNIT} (pid {call('status')['pid']}).")
    click.echo("Start an agent with `approvalctl run -- AGENT`. For one that you start another way, set:")
    click.echo(os.fsencode(f"export SHELL={shlex.quote(shell)}"))


@click.command()
def uninstall() -> None:
    """Stop and remove the service. The config, key and log stay."""
    require_person("remove the service")
    paths = Paths()
    unit = Path(paths.unit)
    if not unit.exists():
        click.echo("The service is not installed.")
        return
    stop_daemon()
    has_manager = systemd.unit_state() is not None
    if has_manager:
        systemd.systemctl("disable", "--now", systemd.UNIT)
    for path in (unit.parent / "default.target.wants" / unit.name, unit):
        path.unlink(missing_ok=True)
    if has_manager:
        systemd.systemctl("daemon-reload")
    click.echo(f"Removed {unit}. Your data stays in {paths.config_dir} and {paths.state_dir}.")
    click.echo("If a start-up file sets SHELL to the wrapper shell, remove that line, or it goes on guarding.")


def _require_plain_file(path: str, fix: str) -> None:
    """Writing follows links, and systemd masks a unit with a link to /dev/null."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise UserError(f"{path} is not a regular file; {fix}")


def _prepare_key_file(path: str) -> None:
    """The service does not inherit this terminal's environment, so a key that is only there would be lost to it."""
    if not os.path.exists(path):
        replace_file(path, f"# For smart mode. Do not write `export`: systemd would log the line.\n# {KEY}=\n".encode())
    if os.stat(path).st_mode & 0o077:
        os.chmod(path, 0o600)
    # systemd copies each assignment that it cannot read to the journal, value and all.
    saved = read_if_present(path)
    if (plain := re.sub(rb"(?m)^[ \t]*export[ \t]+", b"", saved.removeprefix(codecs.BOM_UTF8))) != saved:
        replace_file(path, plain)
        click.echo(f"Rewrote {path} as plain NAME=value lines, which is what systemd reads.")
    if read_env_file(Path(path)).get(KEY):
        return
    if os.environ.get(KEY, "").strip():
        lines = "".join(f"{name}={os.environ[name].strip()}\n" for name in (KEY, BASE_URL) if os.environ.get(name))
        replace_file(path, plain.rstrip() + b"\n" + os.fsencode(lines))
        click.echo(f"Saved this terminal's {KEY} in {path}, which only you can read.")
    else:
        click.echo(f"For smart mode, put {KEY}=... in {path}")
