"""Explaining verdicts and rules, with no daemon and nothing run."""

import json
import os
import shlex
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import click

from approval_shim.mark import is_marked
from approvalctl.display import VERDICT_COLOURS, paint, show_facts, show_finding, show_json, show_more
from approvald.analysis.analysis import Analysis, analyse_text
from approvald.analysis.secret_values import SecretValues
from approvald.base.errors import UserError
from approvald.base.escaping import escape
from approvald.base.masking import Mask
from approvald.base.paths import Paths
from approvald.config.parsing import parse_config
from approvald.config.schema import Undo
from approvald.facts.alarms import ALARMS
from approvald.model.context import Context
from approvald.model.disk import Disk
from approvald.model.findings import Tier
from approvald.policy.policy import Policy
from approvald.rules import all_rules
from approvald.state.config_in_force import read_record
from approvald.state.projects import Projects
from approvald.state.views import MOST_SHOWN, finding_views, most_telling
from approvald.verdict.decision import Decision, Dropped, Verdict
from approvald.verdict.evaluate import evaluate
from approvald.verdict.situation import Situation

PolicyFor = Callable[[Analysis], Policy]

_EXIT_CODES = {Verdict.ALLOW: 0, Verdict.ASK: 1, Verdict.BLOCK: 3}
_TEXT_ALONE = Situation()
_OUTCOMES = {Tier.ASK: "ask", Tier.PERSON: "ask a person", Tier.HARDLINE: "block"}


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")
@click.option("--cwd", metavar="DIR", help="Judge it as if run there.")
@click.option("--no-probe", is_flag=True, help="Do not look at the disk.")
@click.option("--shell-only", is_flag=True, help="Judge it as the wrapper shell would, without the exec guard.")
@click.option(
    "--batch", is_flag=True, help='Read JSON Lines with "command" and optionally "cwd"; add "verdict" and "us" to each.'
)
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def check(
    as_json: bool, cwd: str | None, no_probe: bool, shell_only: bool, batch: bool, command: tuple[str, ...]
) -> None:
    """Explain the verdict that `run` would give a command, without running it.

    One argument is shell text; several are a program and its arguments. Exits 0 for allow, 1 for ask, 3 for block.
    """
    if batch == bool(command):
        raise click.UsageError("give either a command or --batch")
    # `check 'rm -rf ~' --json` would be a harmless program with an odd name.
    if command[1:] and len(command[0].split()) > 1 and not os.path.isfile(os.path.join(cwd or ".", command[0])):
        raise click.UsageError("give shell text as one argument, with any options before it")
    paths = Paths()
    record, warning = read_record(paths)
    if warning:
        click.echo(f"warning: {escape(warning)}", err=True)
    bounds = parse_config(record.approved or "").undo
    context = Context(
        cwd=os.getcwd() if cwd is None else _directory(cwd, has_disk=not no_probe),
        env=dict(os.environ),
        home=paths.home,
        disk=None if no_probe else Disk(),
        guard_paths=paths.guarded(),
        watched=not shell_only,
        has_file_guard=not shell_only,
        follows_every_script=True,
    )
    projects, disk = Projects.without_daemon(paths), Disk()
    for project in projects.governing([context.cwd], disk):
        if warning := project.warning():
            click.echo(f"warning: {escape(warning)}", err=True)
    users_policy = record.policy()

    def policy_for(analysis: Analysis) -> Policy:
        return projects.applied(users_policy, analysis, None, disk)

    if batch:
        with open(0, "rb") as lines:
            raise SystemExit(_check_lines(lines, context, policy_for, bounds))

    text = command[0] if len(command) == 1 else shlex.join(command)
    analysis, decision, facts = _judge(analyse_text(text, context), policy_for, bounds)
    if any(each.exemption.name == "seen-later" for each in decision.dropped) and _lacks_exec_guard():
        context = replace(context, watched=False, has_file_guard=False)
        analysis, decision, facts = _judge(analyse_text(text, context), policy_for, bounds)
    if any(each.privileged and not each.remote for each in analysis.commands):
        _warn_if_powerless()
    mask = SecretValues(analysis).mask
    (_show_as_json if as_json else _show)(decision, mask(facts), mask)
    raise SystemExit(_EXIT_CODES[decision.verdict])


def _lacks_exec_guard() -> bool:
    from approval_shim.guard import support  # Slow to import, and few verdicts rest on it.

    if obstacle := support.obstacle():
        click.echo(f"warning: judged as with --shell-only, since the exec guard cannot work here: {obstacle}", err=True)
    return obstacle is not None


def _warn_if_powerless() -> None:
    from approval_shim.guard import privilege  # Most commands do not need it.

    if not is_marked() and os.geteuid() != 0 and (obstacle := privilege.obstacle()):
        click.echo(f"warning: it cannot gain privilege here: {obstacle}", err=True)


def _directory(path: str, has_disk: bool) -> str:
    if has_disk and not os.path.isdir(path):
        raise UserError(f"{path} is not a directory (--no-probe judges without the disk)")
    return os.path.realpath(path) if has_disk else os.path.abspath(path)


def _judge(analysis: Analysis, policy_for: PolicyFor, bounds: Undo) -> tuple[Analysis, Decision, str]:
    """The analysis with what the disk adds to it, the decision, and the line on what would be lost."""
    policy = policy_for(analysis)
    if analysis.context.disk is None or not (analysis.findings or analysis.effects):
        return analysis, evaluate(analysis, _TEXT_ALONE, policy), ""
    # Most commands need none of this, and loading it takes a tenth of a check's time.
    from approvald.undo.impact import facts_line
    from approvald.undo.plan import UndoPlan
    from approvald.undo.snapshots import Snapshots

    plan = UndoPlan(analysis, Snapshots(Paths().snapshots, bounds))
    decision = evaluate(analysis, Situation(probe=plan.probe), policy)
    facts = "" if decision.verdict is Verdict.BLOCK else facts_line(plan.impact, decision.findings)
    return plan.analysis, decision, facts


def _show(decision: Decision, facts: str, mask: Mask) -> None:
    reason = mask(decision.reason)
    click.echo(f"{paint(decision.verdict.value, VERDICT_COLOURS[decision.verdict], True)}: {escape(reason)}")
    show_facts(facts if facts != reason else "")
    findings = finding_views(most_telling(decision.findings), mask)
    for finding in findings:
        show_finding(finding)
        if finding["grant"]:
            click.echo(f"  {'  entry':<10} {escape(finding['grant'])}")
    show_more(len(decision.findings) - len(findings))
    for view in _dropped_views(decision.dropped[:MOST_SHOWN], mask):
        what = escape(f"{view['rule']} {view['target']}".rstrip())
        click.echo(f"  {'dropped':<10} {what}: {view['why']} ({view['exemption']})")
    if more := len(decision.dropped[MOST_SHOWN:]):
        click.echo(f"  {'dropped':<10} {more} more, which --json lists")
    for grant in decision.used_grants:
        click.echo(f"  {'grant':<10} {escape(grant)}")


def _show_as_json(decision: Decision, facts: str, mask: Mask) -> None:
    outcome = {"verdict": decision.verdict, "by": decision.by, "reason": mask(decision.reason), "facts": facts}
    findings = {"findings": finding_views(decision.findings, mask), "dropped": _dropped_views(decision.dropped, mask)}
    show_json(outcome | findings | {"grants": decision.used_grants})


def _dropped_views(dropped: Sequence[Dropped], mask: Mask) -> list[dict[str, Any]]:
    views = finding_views([each.finding for each in dropped], mask)
    whys = ({"exemption": each.exemption.name, "why": each.exemption.reason} for each in dropped)
    return [view | why for view, why in zip(views, whys, strict=True)]


def _check_lines(lines: Iterable[bytes], context: Context, policy_for: PolicyFor, bounds: Undo) -> int:
    """A bad line gets a line with "error" in its place, so that the output still lines up with the input."""
    status = 0
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            case = _read_case(line)
            where = _moved(context, case.get("cwd"))
        except UserError as error:
            click.echo(f"Error: line {number}: {error}", err=True)
            case, status = {"line": number, "error": str(error)}, 2
        else:
            started = time.perf_counter()
            verdict = _judge(analyse_text(str(case["command"]), where), policy_for, bounds)[1].verdict
            case |= {"verdict": verdict, "us": round((time.perf_counter() - started) * 1e6, 1)}
        print(json.dumps(case), flush=True)
    return status


def _moved(context: Context, cwd: object) -> Context:
    """A relative directory is taken from `--cwd`."""
    if cwd is None:
        return context
    if not isinstance(cwd, str) or "\0" in cwd:
        raise UserError('"cwd" must be the path of a directory')
    return replace(context, cwd=_directory(os.path.join(context.cwd, cwd), has_disk=context.disk is not None))


def _read_case(line: bytes) -> dict[str, object]:
    try:
        case = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise UserError(f"not JSON ({error})") from error
    if not isinstance(case, dict) or not isinstance(case.get("command"), str):
        raise UserError('expected an object whose "command" is a string')
    return case


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.argument("prefix", default="")
def rules(as_json: bool, prefix: str) -> None:
    """List the rules, or explain those whose id starts with PREFIX."""
    chosen = sorted((rule for rule in (*all_rules(), *ALARMS) if rule.id.startswith(prefix)), key=lambda rule: rule.id)
    if not chosen:
        raise UserError(f"no rule's id starts with {prefix!r}")
    if as_json:
        show_json([vars(rule) | {"tier": rule.tier.name.lower()} for rule in chosen])
        return
    width = max(len(rule.id) for rule in chosen)
    for rule in chosen:
        click.echo(f"{paint(rule.id.ljust(width), bold=True)}  {_OUTCOMES[rule.tier]:<12}  {rule.reason}")
        if prefix:
            details = [("safer", rule.safer), ("scope", rule.scope.replace("{}", "TARGET"))]
            details += [("stops", text) for text in rule.matches] + [("passes", text) for text in rule.passes]
            for label, text in details:
                if text:
                    click.echo(f"  {label:<7} {escape(text)}")
