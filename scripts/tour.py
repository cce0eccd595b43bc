"""A short tour, through the real wrapper shell and daemon, in a throwaway home."""

import shlex
import subprocess
import textwrap

import click
from tests.support.machine import finish, throwaway_machine

TIDY = """
import os, pathlib
os.remove("notes.txt")
pathlib.Path("plan.md").write_text("1. tidy up\\n")
"""


def narrate(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def typed(who: str, command: str) -> None:
    click.echo(f"  {click.style(f'{who}$', fg='cyan')} {command}")


def show(result: subprocess.CompletedProcess[str], expected_status: int = 0) -> None:
    status = f"[exit {result.returncode}]\n" if result.returncode else ""
    click.echo(textwrap.indent(result.stdout + result.stderr + status, "    "), nl=False)
    if result.returncode != expected_status:
        raise SystemExit(f"The tour expected exit status {expected_status} there.")


def main() -> None:
    with throwaway_machine() as machine:

        def agent(command: str, expected_status: int = 0) -> None:
            typed("agent", command)
            show(machine.shell(command), expected_status)

        def person(*arguments: str) -> None:
            typed("you", f"approvalctl {shlex.join(arguments)}")
            show(machine.ctl(*arguments))

        def held(command: str) -> tuple[subprocess.Popen[str], str]:
            typed("agent", command)
            process, request = machine.hold(command)
            return process, request["id"]

        machine.folder("Documents")
        machine.folder("scratch")
        click.echo(f"Everything here happens in a throwaway home, {machine.home}.")

        narrate("1. Harmless commands just run, whatever words they hold.")
        agent("echo 'never run rm -rf /' > notes.txt && cat notes.txt")

        narrate("2. A dangerous one waits for you. The agent reads your reason.")
        command, request = held("cd .. && rm -rf Documents")
        person("pending")
        person("deny", request, "--reason", "I need those files.")
        show(finish(command), 126)

        narrate("3. You can allow one narrow thing for good.")
        command, request = held("rm -rf ~/scratch && echo deleted")
        person("approve", request, "--always")
        show(finish(command))

        narrate("4. A catastrophic one never runs, even with questions turned off.")
        person("yolo", "on", "--for", "5m")
        agent("find ~ -delete", 126)
        person("yolo", "off")

        narrate("5. Under `approvalctl run`, whatever any program changes is saved first.")
        (machine.project / "tidy.py").write_text(TIDY)
        person("run", "--unattended", "--", "bash", "-c", "python3 tidy.py")

        narrate("6. You can see what the session did, and take it all back.")
        person("diff")
        person("undo", "--session")

        narrate("7. Every verdict is logged.")
        person("log")
    narrate("Now guard a real agent: scripts/run claude")


if __name__ == "__main__":
    main()
