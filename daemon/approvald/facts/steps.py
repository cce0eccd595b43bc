"""Picks the steps of a line that are worth a look at the disk. This runs on every line, so it reads nothing."""

from collections.abc import Container
from dataclasses import dataclass

from approval_shim import path_names
from approval_shim.paths import is_within
from approval_shim.words import words
from approvald.analysis.analysis import Analysis
from approvald.facts import output
from approvald.model.context import Context
from approvald.model.findings import Finding
from approvald.model.values import is_known
from approvald.rules.file_effects import KEEPING, Deleted, Unpacked, WriteMode, Written
from approvald.rules.files.removal import SHRED
from approvald.rules.git.losses import Loss, LossKind
from approvald.rules.secrets.sources import is_settings_file
from approvald.rules.zones import Zone, project_of
from approvald.shell.command import Command

_NOT_FILES = (Zone.DEVICE, Zone.DISK, Zone.GUARD, Zone.VITAL)
ORDINARY = (Zone.PROJECT, Zone.OUTPUT, Zone.ELSEWHERE)
_ONLY_RENAME = words("mv gmv rename gzip bzip2 xz pigz gunzip bunzip2 unxz unpigz")


@dataclass(frozen=True)
class ProbeStep:
    index: int  # among the line's effects
    command: Command
    effect: Deleted | Written | Loss
    finding: Finding | None
    is_routine: bool = False  # a script or a build does this each time, so a loss is saved but not asked about

    @property
    def is_everyday_edit(self) -> bool:
        return self.finding is None and isinstance(self.effect, Written)

    @property
    def is_recorded(self) -> bool:
        """Whether the file guard will save what it destroys."""
        context, effect = self.command.context, self.effect
        path = effect.repository if isinstance(effect, Loss) else effect.location.path
        return context.has_file_guard and not is_unrecorded(path, context)

    @property
    def is_judged_again(self) -> bool:
        """As its program starts, when the disk shows what the steps before it have done."""
        context = self.command.context
        starts_program = self.command.name in ("rm", "git") and not isinstance(self.effect, Written)
        return bool(self.finding) and starts_program and context.has_file_guard and context.leaves_scripts_for_later


def steps_to_probe(analysis: Analysis, standing: Container[Finding], is_typed: bool = True) -> list[ProbeStep]:
    """`is_typed` is False for a program that a build or a script starts."""
    steps: dict[tuple[object, Finding | None], ProbeStep] = {}
    for index, (command, effect, finding) in enumerate(analysis.effects):
        if command.remote or not command.context.disk or not isinstance(effect, Deleted | Written | Loss):
            continue
        if finding is None and command.name.endswith("shred") and isinstance(effect, Written):
            finding = Finding(SHRED, command.part, effect.location.path, command.privileged)
        if finding not in standing:
            finding = None
        is_routine = not finding and (not is_typed or _is_scripts_routine(command, effect))
        step = ProbeStep(index, command, effect, finding, is_routine)
        if _is_on_files(effect) if finding else _may_raise_finding(step) or _needs_snapshot(step):
            # Of two equal steps the later is kept, since more commands can have added to its target.
            steps[effect, finding] = step
    return list(steps.values())


def is_unrecorded(path: str, context: Context) -> bool:
    """Whether it is in a temp folder, where the file guard saves nothing."""
    return path.startswith(path_names.TEMP) and not any(
        is_within(path, folder) for folder in (context.home, project_of(context)) if folder
    )


def has_open_deletes(analysis: Analysis) -> bool:
    """Whether the text itself deletes something that is named only once it runs."""
    deletes = (effect for command, effect, _ in analysis.effects if isinstance(effect, Deleted) and not command.script)
    return any(not is_known(each.location.path) and each.location.zone is not Zone.TEMP for each in deletes)


def _is_scripts_routine(command: Command, effect: Deleted | Written | Loss) -> bool:
    return bool(command.script) and (isinstance(effect, Loss) or effect.location.zone is Zone.OUTPUT)


def _may_raise_finding(step: ProbeStep) -> bool:
    """For work inside an output folder, a hidden edit, or commits that a moved ref leaves behind."""
    effect = step.effect
    if step.is_routine or isinstance(effect, Written):
        return False
    if isinstance(effect, Loss):
        return effect.is_quiet and effect.kind is LossKind.REFS
    return is_known(effect.location.path) and _may_delete_work(step.command, effect)


def _needs_snapshot(step: ProbeStep) -> bool:
    command, effect = step.command, step.effect
    if command.context.has_file_guard:
        return False
    if isinstance(effect, Written):
        return _may_overwrite_work(command, effect)
    if isinstance(effect, Loss):
        return effect.is_quiet
    return _may_delete_work(command, effect) and (_clears_output(effect) or not step.is_routine)


def _edits_in_place(command: Command, effect: object) -> bool:
    return type(effect) is Written and effect.how is WriteMode.EDIT and command.name not in _ONLY_RENAME


def _is_on_files(effect: Deleted | Written | Loss) -> bool:
    if isinstance(effect, Loss):
        return True
    return effect.location.zone not in _NOT_FILES and not effect.location.path.startswith(("/dev/", "/proc/", "/sys/"))


def _may_overwrite_work(command: Command, effect: Written) -> bool:
    path, zone, context = effect.location.path, effect.location.zone, command.context
    is_edit = _edits_in_place(command, effect)
    if isinstance(effect, Unpacked):
        is_ours = zone in (Zone.PROJECT, Zone.ELSEWHERE) or path == context.home
        return is_ours and not command.script
    if zone is Zone.TEMP and path in command.line.moves and not command.script:
        return True  # nothing there is saved or asked about later
    if effect.how in KEEPING and not is_edit:
        return False
    # What a script writes under a name that it computes is taken for a build's, but sudo runs no build unasked.
    if (command.script and not command.privileged) or zone is Zone.OUTPUT:
        # Sources live in `src/cache` and `build` too, and `.env.test` only ends like output.
        is_a_builds = command.script and (zone is Zone.OUTPUT or not is_known(path))
        if is_a_builds or not output.may_be_source(path) or path_names.lies_in_generated(path):
            return False
    if is_known(path):
        return zone in ORDINARY or (is_edit and zone is Zone.VITAL)
    return zone not in (Zone.TEMP, *_NOT_FILES)


def _may_delete_work(command: Command, effect: Deleted) -> bool:
    path, zone = effect.location.path, effect.location.zone
    if zone not in ORDINARY or ("/.git/" in path and "/.git/hooks/" not in path):
        return False
    if not is_known(path):
        return zone is Zone.PROJECT and not command.script
    if zone is not Zone.OUTPUT or is_settings_file(path):
        return True
    if path.endswith(output.ARTIFACTS if effect.recursive else output.LEFTOVERS):
        return False
    names = path.split("/")
    if command.line.moves or not path_names.lies_in_generated(path):
        return True
    return "**" not in names and effect.recursive and not output.INSTALLED.isdisjoint(names)


def _clears_output(effect: Deleted) -> bool:
    """A build's deletes further down are of its own files."""
    *_, parent, name = "", *effect.location.path.split("/")
    is_sweeping = effect.recursive or name == "*"
    return (
        effect.location.zone is Zone.OUTPUT
        and is_sweeping
        and (path_names.is_output(name) or path_names.is_output(parent))
    )
