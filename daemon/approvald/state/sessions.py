"""Sessions: one agent process and everything below it, with what has been allowed for it."""

import contextlib
import math
import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from approval_shim.backends.enclosure import Enclosure
from approval_shim.kernel import boot_id
from approval_shim.mark import mark_of
from approvald.analysis.analysis import Analysis
from approvald.base.errors import UserError
from approvald.base.escaping import escape
from approvald.base.masking import mask
from approvald.base.processes import Process, ancestry, describe, since_boot
from approvald.model.context import Context
from approvald.model.findings import Finding
from approvald.policy.grants import Grants
from approvald.rules.resources import Resource, resources_made
from approvald.rules.zones import project_of
from approvald.state.database import Database
from approvald.state.queue import Queue, Request
from approvald.state.yolo import EVERY_AGENT, SESSION_KEY, YOLO_KEY, for_session
from approvald.undo.session_records import SessionRecords

YOLO_VARIABLES = ("APPROVAL_YOLO", "HERMES_YOLO_MODE")
RETRY_SECONDS = 600

# An orphan's parent is no agent, and as a session it would never end.
_ADOPTERS = ("systemd", "init")
# A session's id is a pid, which comes round again.
_LATEST = "WHERE rowid = (SELECT max(rowid) FROM sessions WHERE session = ?)"


@dataclass(eq=False)
class Session:
    process: Process
    agent: str
    project: str | None
    backend: str | None = None  # None unless `run` started it
    enclosure: Enclosure | None = None
    is_guarded: bool | None = None  # the file guard has seen all its writes; None until a supervisor reports
    yolo_until: float = 0  # seconds since boot
    timeout: float | None = None  # in place of approvals.timeout; with 0, nothing waits
    grant_entries: list[str] = field(default_factory=list)
    grants: Grants = field(default_factory=Grants)
    made: set[Resource] = field(default_factory=set)  # absent until a command of this session made them
    patterns: frozenset[str] = frozenset()  # of the projects that it has worked in, for the exec guard
    records: SessionRecords | None = None  # the file guard's, once a verdict has needed them
    _approved: dict[Process, tuple[Finding, ...]] = field(default_factory=dict)
    _saved: dict[Process, set[object]] = field(default_factory=dict)
    _retries: dict[tuple[str, str], tuple[float, Request]] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return str(self.process.pid)

    def watch_for(self, patterns: frozenset[str]) -> None:
        if not patterns <= self.patterns:
            self.patterns |= patterns

    def unrecorded(self, analysis: Analysis) -> set[Resource]:
        """What the command would make, if it is not known to be this session's already."""
        return set(resources_made([effect for _, effect, _ in analysis.effects])) - self.made

    def approve_below(self, process: Process, findings: tuple[Finding, ...]) -> None:
        """Nothing that this process runs is to be asked about these findings again."""
        if process not in self._approved:
            process.on_exit(lambda: self._approved.pop(process))
        self._approved[process] = self._approved.get(process, ()) + findings

    def approved_above(self, pid: int) -> list[Finding]:
        lineage = ancestry(pid) if self._approved else ()
        return [finding for process in lineage for finding in self._approved.get(process, ())]

    def note_saved(self, process: Process, effects: Iterable[object]) -> None:
        """A wrapper shell below this process reads part of the same text again, and needs no second snapshot."""
        if process not in self._saved:
            process.on_exit(lambda: self._saved.pop(process))
        self._saved.setdefault(process, set()).update(effects)

    def saved_above(self, pid: int) -> set[object]:
        return {effect for process in (ancestry(pid) if self._saved else ()) for effect in self._saved.get(process, ())}

    def allow_retry(self, request: Request) -> None:
        self._retries[request.command, request.cwd] = (since_boot() + RETRY_SECONDS, request)

    def take_retry(self, command: str, cwd: str) -> Request | None:
        """The request for this command that was approved late, which allows it only once."""
        deadline, request = self._retries.pop((command, cwd), (0, None))
        return request if since_boot() < deadline else None


class Sessions:
    """They are stored, so a restarted daemon carries on with their grants and does not read YOLO afresh."""

    def __init__(self, database: Database, queue: Queue, home: str) -> None:
        self._database = database
        self._queue = queue
        self._home = home
        self._boot = boot_id()
        # There while the stored switches are stale. Even a full disk has room for an empty file.
        self._yolo_unsaved = Path(database.path).with_name("yolo-unsaved")
        self.live: dict[int, Session] = {}  # by mark
        self.before_change: list[Callable[[], None]] = []  # called before a session starts or ends
        self.on_open: list[Callable[[Process, Mapping[str, str]], None]] = []  # an agent and its start-up environment
        saved = database.get(YOLO_KEY)
        self.yolo_until: float = saved["until"] if saved and saved["boot"] == self._boot else 0
        for key, saved in database.get_all(SESSION_KEY).items():
            if saved.pop("boot") == self._boot:
                process = Process.from_mark(int(key.removeprefix(SESSION_KEY)))
                if "timeout" not in saved:  # stored by 0.1.0, whose grants could hold a secret
                    saved["grant_entries"] = [entry for entry in saved["grant_entries"] if mask(entry) == entry]
                    database.put(key, saved | {"boot": self._boot})
                saved["enclosure"] = saved.get("enclosure") and Enclosure.from_json(saved["enclosure"])
                self._follow(Session(process, **saved, grants=Grants(saved["grant_entries"])))
            else:
                database.put(key, None)
        if self._yolo_unsaved.exists():
            self.set_yolo(None, 0)

    def of(self, pid: int) -> Session:
        """The session that a process is marked with, or else its parent's. Raises OSError if it is gone."""
        if (mark := mark_of(pid)) is not None:
            # A marked process may outlive its agent. It stays guarded, with nothing granted.
            return self.live.get(mark) or Session(Process.from_mark(mark), "unknown", None)
        lineage = list(islice(ancestry(pid), 2))
        if not lineage:
            raise ProcessLookupError(pid)
        if session := self.live.get(lineage[-1].mark):
            return session
        agent, _, environment = describe(lineage[-1].pid)
        if agent in _ADOPTERS:
            return self.open(lineage[0], describe(pid)[0], None, {})
        return self.open(lineage[-1], agent, None, environment)

    def note_directory(self, session: Session, cwd: str) -> None:
        """An editor or harness may stand anywhere, so its project is the first that one of its commands runs in."""
        if session.project is None and project_of(Context(cwd, {}, self._home)):
            session.project = cwd
            self._database.write(f"UPDATE sessions SET project = ? {_LATEST}", [(os.fsencode(cwd), session.id)])
            self._save(session)

    def open(
        self, process: Process, agent: str, project: str | None, environment: Mapping[str, str], yolo: bool = False
    ) -> Session:
        for listener in self.before_change:
            listener()
        for learn in self.on_open:
            learn(process, environment)
        session = Session(process, agent, project)
        row = (session.id, process.mark, escape(agent), project and os.fsencode(project), time.time())
        self._database.write("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, NULL)", [row])
        self._follow(session)
        if yolo or any(environment.get(name, "").lower() in ("1", "true", "yes", "on") for name in YOLO_VARIABLES):
            self.set_yolo(session, math.inf)
        self._save(session)
        return session

    def set_backend(self, session: Session, enclosure: Enclosure | None) -> None:
        session.backend, session.enclosure = enclosure.backend if enclosure else "local", enclosure
        self._save(session)

    def set_guarded(self, session: Session, is_guarded: bool) -> None:
        """Once False, it stays so: what was started outside the file guard may run for any time."""
        if session.is_guarded not in (False, is_guarded):
            session.is_guarded = is_guarded
            self._save(session)

    def is_guarded(self, mark: int) -> bool:
        session = self.live.get(mark)
        return bool(session and session.is_guarded and (not session.enclosure or session.enclosure.has_file_guard))

    def set_timeout(self, session: Session, seconds: float | None) -> None:
        session.timeout = seconds
        self._save(session)

    def named(self, name: str) -> Session:
        """The live session with this id, or the only one of an agent with this name."""
        found = [session for session in self.live.values() if name in (session.id, session.agent)]
        if len(found) != 1:
            problem = "several sessions are" if found else "no live session is"
            raise UserError(f"{problem} called {name!r}; `approvalctl status` lists their ids")
        return found[0]

    def grant(self, session: Session, entries: Iterable[str]) -> None:
        session.grant_entries = list(dict.fromkeys((*session.grant_entries, *entries)))
        session.grants = Grants(session.grant_entries)
        self._save(session)
        self._queue.reconsider()

    def is_yolo(self, session: Session) -> bool:
        return since_boot() < max(self.yolo_until, session.yolo_until)

    def set_yolo(self, session: Session | None, seconds: float) -> None:
        """Turn YOLO on for so long, or off with 0, in one session or everywhere."""
        until = since_boot() + seconds if seconds else 0
        if session:
            session.yolo_until = until
            self._save(session)
        else:
            self.yolo_until = until
            self._database.put(YOLO_KEY, {"boot": self._boot, "until": until})
            for each in self.live.values() if not seconds else ():
                each.yolo_until = 0
                self._save(each)
        with contextlib.suppress(OSError):  # The store's fault is reported.
            if self._database.fault:
                self._yolo_unsaved.touch()
            else:
                self._yolo_unsaved.unlink()
        self._queue.announce_change()
        self._queue.reconsider()
        for observer in self._queue.observers if seconds else ():
            observer.yolo_turned_on(for_session(session.agent, session.id) if session else EVERY_AGENT)

    def _follow(self, session: Session) -> None:
        if session.process.mark not in self.live:
            session.process.on_exit(lambda: self._end(session.process.mark))
        self.live[session.process.mark] = session

    def _end(self, mark: int) -> None:
        for listener in self.before_change:
            listener()
        self._database.write(f"UPDATE sessions SET ended = ? {_LATEST}", [(time.time(), self.live.pop(mark).id)])
        self._database.put(f"{SESSION_KEY}{mark}", None)
        self._queue.announce_change()

    def _save(self, session: Session) -> None:
        if session.process.mark in self.live:
            saved = {
                name: getattr(session, name) for name in ("agent", "project", "yolo_until", "timeout", "grant_entries")
            }
            saved["is_guarded"] = session.is_guarded
            saved |= {"backend": session.backend, "enclosure": session.enclosure and session.enclosure.to_json()}
            self._database.put(f"{SESSION_KEY}{session.process.mark}", saved | {"boot": self._boot})
