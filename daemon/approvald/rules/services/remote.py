"""Service tools that run a command: on a machine that they manage, or here with a service's variables set."""

import json
import re

from approval_shim.words import words
from approvald.model.values import UNKNOWN
from approvald.rules.options import Options
from approvald.rules.registry import handles
from approvald.rules.services import targets
from approvald.rules.services.infrastructure import APPLY
from approvald.shell.command import Command, Remote

_ANSIBLE_SHELLS = words("command shell raw")
_ANSIBLE_READS = words("ping setup gather_facts debug stat find slurp fetch wait_for uri assert")
_QUOTED = re.compile(r'"(?:[^"\\]|\\["\\nt/])*"')


def _run_on(command: Command, host: str, text: str | None, privileged: bool = False) -> None:
    if text:
        command.run(["sh", "-c", text], remote=Remote(host), privileged=privileged)


@handles("ansible")
def ansible(command: Command) -> None:
    options = Options(command.args, "-m --module-name -a --args -i --inventory -u --user -e --extra-vars -l --limit -f")
    if not options.operands or options.has("-C --check --list-hosts"):
        return
    module = (options.value("-m --module-name") or "command").rpartition(".")[2]
    if module in _ANSIBLE_SHELLS:
        _run_on(command, options.operands[0], options.value("-a --args"), options.has("-b --become"))
    elif module not in _ANSIBLE_READS and not module.endswith(("_facts", "_info")):
        command.flag(APPLY, targets.call(command, words("-m -i")))


@handles("gcloud fly flyctl vagrant heroku lxc incus multipass limactl minikube podman colima salt az aws doctl kamal")
def on_a_managed_machine(command: Command) -> None:
    if words("ssh run exec shell run-command send-command execute-command cmd.run").isdisjoint(command.args):
        return
    valued = "--command -c -C --ssh-command --scripts --parameters -a --app --zone --project -n --name --instance-ids"
    options = Options(command.args, valued)
    host = options.value("-a --app -n --name --instance-ids") or command.name
    after_dashes = " ".join(options.after_dashes or ())
    match command.name, options.operands:
        case "gcloud" | "doctl", ["compute", "ssh", machine, *_]:
            _run_on(command, machine, options.value("--command --ssh-command") or after_dashes)
        case "fly" | "flyctl" | "vagrant", ["ssh", *_]:
            _run_on(command, host, options.value("--command -c -C"))
        case (
            ("heroku", ["run", *inner])
            | ("minikube" | "colima", ["ssh", *inner])
            | ("podman", ["machine", "ssh", *inner])
            | ("kamal", [_, "exec", *inner])
        ):
            # The inner command's own options stay with it.
            inner = command.args[command.args.index(inner[0]) :] if inner else []
            _run_on(command, host, " ".join(inner))
        case "lxc" | "incus" | "multipass" | "limactl", ["exec" | "shell", machine, *inner]:
            command.run(options.after_dashes or inner, remote=Remote(machine))
        case "salt", [minions, "cmd.run", text, *_]:
            _run_on(command, minions, text)
        case ("az", [_, "run-command" | "exec", *_]) | ("aws", ["ecs", "execute-command", *_]):
            _run_on(command, host, options.value("--scripts --command"))
        case "aws", ["ssm", "send-command", *_]:
            _run_on(command, host, _ssm_script(options.value("--parameters") or ""))


def _ssm_script(parameters: str) -> str:
    """Parameters come as JSON or as the shorthand `commands=[...]`."""
    if parameters.startswith("file://"):
        return UNKNOWN
    listed = parameters.partition("commands")[2].lstrip('"=: [').partition("]")[0]
    if '"' not in listed:
        return listed.replace(",", "\n").replace("'", "")
    return "\n".join(json.loads(line, strict=False) for line in _QUOTED.findall('"' + listed))


@handles("doppler op infisical railway aws-vault chamber", despite_help=True)
def with_secrets_in_the_environment(command: Command) -> str | None:
    if "run" not in command.args[:5] and "exec" not in command.args[:5]:
        return None
    if "--" in command.args:
        return command.run(command.args[command.args.index("--") + 1 :])
    valued = "-p --project -c --config -e --env --environment -s --service --env-file --command"
    after = command.args[command.args.index("run" if "run" in command.args[:5] else "exec") + 1 :]
    options = Options(after, valued, in_order=True)
    if text := options.value("--command"):
        return command.run_shell(text)
    return command.run(options.operands[command.name == "aws-vault" :])
