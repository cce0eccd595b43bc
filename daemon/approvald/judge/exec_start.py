"""One supervisor's agent: taking each program that it starts to a verdict."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from dataclasses import replace

from approval_shim.agents import KNOWN_AGENTS, program_name
from approval_shim.guard.privilege import NEED_PRIVILEGE, privilege_refusal
from approval_shim.paths import is_within
from approval_shim.words import words
from approvald.analysis import agent_wrappers
from approvald.analysis.analysis import Analysis
from approvald.analysis.globs import Globs
from approvald.analysis.in_sandbox import takes_models_code
from approvald.analysis.secret_values import SecretValues
from approvald.app import Daemon
from approvald.base.processes import Process
from approvald.execs import births, housekeeping
from approvald.judge.ancestry import parent_argv, seconds_since_ordered, trail
from approvald.judge.command import Attempt, Review, analyse
from approvald.judge.fast_disk import CachedDisk, DiskNeeded, ScriptSkippingDisk
from approvald.judge.origins import Origin, Origins
from approvald.model.findings import Finding
from approvald.policy.decide import Decision, Verdict, decide
from approvald.policy.grants import was_shown
from approvald.rules.shells import SHELLS
from approvald.state.log import Entry
from approvald.state.sessions import Session
from approvald.undo.already_saved import AlreadySaved

_SHORT = 2000  # characters
_FEW_STEPS = 100  # running out of them is a finding, which sends the start to a worker
_SET_UP_SECONDS = 5  # for a test runner or build script to make what its next step deletes


class GuardedAgent:
    def __init__(self, daemon: Daemon, mark: int, agent_pid: int, agent: str, project: str) -> None:
        self._daemon = daemon
        self._mark = mark
        self._agent_pid = agent_pid
        # Background jobs that outlive the agent stay guarded, with nothing granted.
        self._ended_session = Session(Process.from_mark(mark), agent, project)
        known = agent if agent in KNOWN_AGENTS else None
        self._origins = Origins(mark, Origin(agent=known, is_agents_own=bool(known)))

    async def judge(self, attempt: Attempt, note: Callable[[str], None]) -> str | None:
        """Returns None if the program may run, and otherwise the reason to give it."""
        session = self._daemon.sessions.live.get(self._mark, self._ended_session)
        try:
            above = self._origins.of(attempt.pid)
        except OSError:
            return "the process to be judged has exited or changed user."
        start = _Start(self._daemon, session, attempt, above, self._agent_pid)
        if not start.examine_at_once():
            await asyncio.get_running_loop().run_in_executor(self._daemon.workers, start.examine)
        if session.enclosure and start.goes_around_backend():
            return f"this would run on the host, outside the {session.backend} sandbox. Only $SHELL leads there."
        if refusal := await start.hear(note):
            return refusal
        if start.origin is not above:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # it may have lowered its own mark
                self._origins.assign(attempt.pid, start.origin)
        return None


class _Start:
    """One program's start."""

    def __init__(self, daemon: Daemon, session: Session, attempt: Attempt, above: Origin, agent_pid: int) -> None:
        self._daemon = daemon
        self._session = session
        self._attempt = attempt
        self._above = above
        self._agent_pid = agent_pid
        self._disk = ScriptSkippingDisk(above.scripts)
        self.origin = above  # of this program, and of what it starts

    def examine_at_once(self) -> bool:
        """Settle a short, harmless start without the disk. A trip to a worker thread would cost more than that."""
        attempt = self._attempt
        if attempt.stdin or sum(map(len, attempt.argv)) > _SHORT:
            return False
        try:
            self._analysis = analysis = analyse(self._daemon, self._session, attempt, CachedDisk(), _FEW_STEPS)
        except DiskNeeded:
            return False
        if analysis.findings or housekeeping.files_edited(analysis):
            return False
        analysis.change_disk(self._disk)
        self.origin = self._place()
        self._decision = self._decide()
        return True

    def examine(self) -> None:
        """Analyse it, and drop the findings that are housekeeping. This may block on the disk."""
        self._analysis = analysis = analyse(self._daemon, self._session, self._attempt, self._disk)
        self.origin = self._place()
        if (began := self.origin.began) is not None:
            edited = housekeeping.files_edited(analysis)
            self.origin.edited.update(path for path in edited if not births.holds_nothing_older(path, began))
        if analysis.findings:
            self._drop_housekeeping()
        self._decision = self._decide()

    def _analyse_again(self) -> Analysis:
        self._analysis = analyse(self._daemon, self._session, self._attempt, self._disk)
        self._drop_housekeeping()
        return self._analysis

    def _place(self) -> Origin:
        attempt, above = self._attempt, self._above
        is_shell = attempt.argv[0] in words(SHELLS)
        name = program_name(attempt.argv)
        if name in KNOWN_AGENTS and (above.agent is None or (above.agent == name and above.is_agents_own)):
            return Origin(agent=name, is_agents_own=True, approved=above.approved)
        if is_shell and (attempt.stdin == "" or attempt.unfinished):  # what is typed into it comes later
            return Origin(agent=above.agent, approved=above.approved)
        # The first process is the agent or a step in starting it, unless all that it does is run commands.
        if attempt.pid == self._agent_pid and (above.agent or not (is_shell or name == "make")):
            return replace(above, began=None)
        is_own = above.is_agents_own and not housekeeping.carries_models_text(self._analysis, above.agent or "")
        is_own = is_own or self._is_launcher()
        if above.began is not None and is_own == above.is_agents_own:
            return above
        return Origin(births.now(), above.agent, is_own, above.approved)

    def goes_around_backend(self) -> bool:
        """A known agent's own helpers stay on the host with it. Of an unknown one, any shell may be its model's."""
        is_helpers = self.origin.agent and (self.origin.is_agents_own or self._above.began is not None)
        return not is_helpers and takes_models_code(self._attempt.argv)

    @property
    def _is_new_command(self) -> bool:
        origin, above = self.origin, self._above
        return origin.began is not None and not origin.is_agents_own and (above.began is None or above.is_agents_own)

    @property
    def _is_models_command(self) -> bool:
        return self._is_new_command and self.origin.agent is not None

    def _drop_housekeeping(self) -> None:
        analysis, origin, began = self._analysis, self.origin, self._above.began
        # The model's own words are judged whole before any of them runs, as the wrapper shell judges them.
        is_models = self._is_models_command
        dropped = housekeeping.foreseen_deletes(analysis, scripts_only=is_models)
        if not is_models:
            name, is_inner = self._attempt.argv[0], began is not None
            is_shell = name in words(SHELLS)
            if (is_inner or not is_shell) and not self._attempt.unfinished:
                dropped |= housekeeping.open_doubts(analysis, targets_too=is_shell or name in ("xargs", "parallel"))
            if not is_shell:
                dropped |= housekeeping.unreadable_inner_text(analysis, self._attempt.argv)
            if is_inner or len(analysis.commands) == 1:
                bounds = self._scratch_since(), origin.edited, self._built_in()
                dropped.update(f for f in analysis.findings if housekeeping.is_scratch(f, *bounds))
        if self._attempt.argv[0] == "git":
            dropped |= housekeeping.steps_of_git(analysis, parent_argv(self._attempt.pid))
        if origin.is_agents_own and origin.agent:
            home = self._daemon.paths.home
            dropped.update(f for f in analysis.findings if housekeeping.is_in_agents_files(f, origin.agent, home))
            if began is None and program_name(parent_argv(self._attempt.pid)) == origin.agent:
                lookups = tuple(filter(housekeeping.is_key_lookup, analysis.findings))
                self.origin = replace(origin, approved=origin.approved + lookups)
        analysis.findings = [finding for finding in analysis.findings if finding not in dropped]

    def _scratch_since(self) -> int:
        began = self._above.began
        if began is None or self.origin.agent:
            return began or births.NEVER
        # Behind a launcher, an unknown agent's whole session looks like one command.
        return max(began, births.now() - int((seconds_since_ordered(self._attempt.pid) + _SET_UP_SECONDS) * 1e9))

    def _built_in(self) -> str | None:
        """The project, if this is a step of a recipe: `make clean` removes what an earlier `make` compiled."""
        project, is_recipe = self._session.project, b"\0MAKELEVEL=" in b"\0" + self._attempt.raw_environment
        return project if is_recipe and project and not is_within(self._daemon.paths.home, project) else None

    def _decide(self) -> Decision:
        policy, commands = self._daemon.reloader.policy, self._analysis.commands
        if (policy.deny or policy.ask) and not self._analysis.findings:
            # The user's globs are about commands, and these are the agent's plumbing.
            is_tidying = commands and commands[0].name in ("rm", "mv") and agent_wrappers.is_housekeeping(commands[0])
            if is_tidying or self._is_launcher():
                policy = replace(policy, deny=Globs(), ask=Globs())
            elif self.origin.is_agents_own and self._above.began is None:
                policy = replace(policy, ask=Globs())
        return decide(self._analysis, policy, self._session.grants, self.origin.approved)

    def _is_launcher(self) -> bool:
        """The model's command begins with the shell that such a helper starts, and is judged then."""
        return self._above.is_agents_own and not self._analysis.findings and agent_wrappers.hands_on(self._attempt.argv)

    async def hear(self, note: Callable[[str], None]) -> str | None:
        analysis, decision, attempt, session = self._analysis, self._decision, self._attempt, self._session
        if decision.verdict is Verdict.ASK and (tool := self._privilege_tool()):
            return privilege_refusal(tool)
        # Outside any command, each program stands alone.
        is_alone = self.origin.began is None and self._above.began is None
        ledger = AlreadySaved() if is_alone else self.origin.ledger
        is_line = self._is_new_command or (is_alone and not self.origin.is_agents_own)
        if self._needs_review() or (analysis.effects and not ledger.has_saved(ledger.steps_of(analysis, is_line))):
            attempt = replace(attempt, ledger=ledger, is_line=is_line)
            if not self._is_models_command and attempt.pid != self._agent_pid:
                attempt = replace(attempt, ancestry=trail(attempt.pid, self._agent_pid))
            review = Review(self._daemon, session, attempt, note, self._analyse_again)
            if refusal := await review.run(self.origin.approved, analysis):
                return refusal
            # A grant may name the whole command, which its parts would not match.
            granted = (finding for finding in analysis.findings if finding not in decision.findings)
            self._add_approvals((*review.approved, *granted))
        elif self._is_new_command:
            asyncio.get_running_loop().call_soon(self._log_allowed)  # once it has had its answer
        if self.origin.began is not None:
            self.origin.scripts.update(self._disk.scripts_judged(analysis))
        return None

    def _log_allowed(self) -> None:
        analysis, decision, session = self._analysis, self._decision, self._session
        where = (self._attempt.cwd, session.agent, session.id)
        verdict, mask = ("allow", decision.by, decision.reason), SecretValues(analysis).mask
        self._daemon.log.add(Entry(*verdict, lambda: analysis.shown, *where, mask=mask))

    def _needs_review(self) -> bool:
        """Most programs need none: there is nothing to ask or to log."""
        if self._decision.verdict is not Verdict.ALLOW or self._daemon.reloader.obstacle():
            return True
        approved = self.origin.approved
        return not all(any(was_shown(finding, each) for each in approved) for finding in self._analysis.findings)

    def _add_approvals(self, findings: tuple[Finding, ...]) -> None:
        if new := [finding for finding in findings if finding not in self.origin.approved]:
            self.origin = replace(self.origin, approved=(*self.origin.approved, *new))

    def _privilege_tool(self) -> str | None:
        """A person should not be asked to approve what cannot work."""
        if os.geteuid() == 0 or not any(finding.privileged for finding in self._decision.findings):
            return None
        local = (command.name for command in self._analysis.commands if not (command.remote or command.script))
        return next((name for name in local if name in NEED_PRIVILEGE), None)
