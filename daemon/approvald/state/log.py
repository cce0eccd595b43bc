"""The log of verdicts. Entries are prepared and written in batches; whoever must not lose one awaits `flush`."""

import asyncio
import json
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from approvald.base.escaping import escape_lines
from approvald.base.masking import Mask, mask, shortened
from approvald.base.paths import Paths
from approvald.base.processes import steady_time
from approvald.model.findings import Finding
from approvald.policy.grants import was_shown
from approvald.state.database import Database
from approvald.state.old_secrets import OldSecrets, masked_rows
from approvald.state.queue import Answer, Observer, Request

MAX_COMMAND_CHARACTERS = 8000
MAX_AGE_SECONDS = 90 * 24 * 3600
MAX_DATABASE_BYTES = 256 << 20
# Kept whatever their age, so that a clock set wrongly cannot empty the log.
NEWEST_KEPT = 10_000

_BATCH_SECONDS = 0.2
_BATCH_ENTRIES = 50  # each keeps its command's analysis and environment in memory
_PRUNE_EVERY = 2000
_MAX_PARTS = 10
_MAX_GRANTS = 200
_MAX_UNWRITTEN = 10_000
# Under this, each waiting command has the entry that it gets if the daemon dies first.
_WAITING_KEY = "waiting."
_DAEMON_DIED = Answer(False, "withdrawn", "the approvald daemon died while it waited")
_COLUMNS = "time, verdict, by, reason, command, cwd, agent, session, rules, parts, request"
# A waiting command's entry that 0.1.0 stored lacks these.
_LATER_COLUMNS, _LATER_DEFAULTS = "number, is_plumbing, is_unseen, grants", (None, False, True, None)
_REQUEST = 10  # its place in a row
# Each filter's type and condition. A rule is named whole, or by its family: `git` for `git.force-push`.
FILTERS: dict[str, tuple[type, str]] = {
    "agent": (str, "(agent = ?{0} COLLATE NOCASE OR session = ?{0})"),
    "verdict": (str, "verdict = ?{0}"),
    "by": (str, "by = ?{0}"),
    "rule": (str, "(instr(' ' || rules || ' ', ' ' || ?{0} || ' ') OR instr(' ' || rules, ' ' || ?{0} || '.'))"),
    "since": (float, "time >= ?{0}"),
    "until": (float, "time < ?{0}"),
    "after": (int, "id > ?{0}"),
    "without_plumbing": (bool, "is_plumbing != ?{0}"),
}


@dataclass
class Entry:
    verdict: str
    by: str
    reason: str
    command: Callable[[], str]  # Finding the model's command inside its wrapper can wait for the batch.
    cwd: str
    agent: str = ""
    session: str = ""
    findings: tuple[Finding, ...] = ()
    request: str | None = None
    mask: Mask = mask
    time: float = field(default_factory=time.time)
    number: int = 0  # of the command in its session, as its steps have it
    is_plumbing: Callable[[], bool] = lambda: False  # the agent ran it for itself, and not for its model

    @classmethod
    def of(cls, request: Request, answer: Answer) -> "Entry":
        reason = f"{request.reason}: {answer.reason}" if answer.reason else request.reason
        if answer.scope != "once":
            reason += f" (approved: {answer.scope})"
        if request.opinion:
            reason += f"; model: {request.opinion}"
        verdict = ("allow" if answer.approved else "block", answer.by, reason)
        origin = (request.cwd, request.agent, request.session)
        return cls(
            *verdict,
            lambda: request.command,
            *origin,
            request.findings,
            request.id,
            request.mask,
            number=request.number,
        )

    def row(self) -> tuple[object, ...]:
        texts = map(self._stored, (self.reason, self.command(), self.cwd, self.agent))
        rules = " ".join(dict.fromkeys(finding.rule.id for finding in self.findings))
        parts = [self._stored(part) for part in {finding.part for finding in self.findings[:_MAX_PARTS]}]
        is_plumbing = (self.verdict, self.by) == ("allow", "rules") and self.is_plumbing()
        is_unseen = self.verdict == "block" and self.by != "person" and bool(self.session)
        later = (self.number or None, is_plumbing, is_unseen, self._grants() if self.by == "person" else None)
        return (self.time, self.verdict, self.by, *texts, self.session, rules, json.dumps(parts), self.request, *later)

    def _grants(self) -> str:
        """What "always" would have allowed, but for any that holds a secret."""
        grants = dict.fromkeys(filter(None, (finding.grant for finding in self.findings[:_MAX_GRANTS])))
        return json.dumps([grant for grant in grants if self.mask(grant) == grant])

    def _stored(self, text: str) -> str:
        # SQLite takes only valid Unicode, which escaping ensures.
        return escape_lines(shortened(text, MAX_COMMAND_CHARACTERS, self.mask))


class Log(Observer):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._entries: list[Entry] = []
        self._unwritten: list[tuple[object, ...]] = []
        self._writing = asyncio.Lock()
        self._batch: asyncio.Task[None] | None = None
        self._is_full = asyncio.Event()
        self._until_pruning = 0
        self._by_yolo: deque[tuple[tuple[str, int], tuple[Finding, ...]]] = deque(maxlen=_BATCH_ENTRIES)
        for row in database.get_all(_WAITING_KEY).values():
            if not database.query("SELECT 1 FROM log WHERE request = ?", [row[_REQUEST]]):
                self._unwritten.append((*row, *_LATER_DEFAULTS[len(row) - _REQUEST - 1 :]))
            else:
                database.put(_WAITING_KEY + row[_REQUEST], None)
        self._write()
        self._old_secrets = OldSecrets(database)

    async def mask_old_secrets(self, paths: Paths) -> None:
        await self._old_secrets.mask_all(paths, self._writing)

    def add(self, entry: Entry) -> None:
        if self._is_repeat(entry):
            return
        self._entries.append(entry)
        if len(self._entries) >= _BATCH_ENTRIES:
            self._is_full.set()
        if not self._batch or self._batch.done():
            self._batch = asyncio.create_task(self._write_batches())

    def _is_repeat(self, entry: Entry) -> bool:
        """YOLO may end at any time, so it permits each of a command's programs afresh. Once is enough to read."""
        if entry.by != "yolo" or entry.request or not entry.number:
            return False
        command = entry.session, entry.number
        logged = [finding for earlier, findings in self._by_yolo if earlier == command for finding in findings]
        if logged and all(any(was_shown(finding, each) for each in logged) for finding in entry.findings):
            return True
        self._by_yolo.append((command, entry.findings[:_MAX_PARTS]))
        return False

    def request_opened(self, request: Request) -> None:
        if request.kind == "command" and not request.blocked:
            self._database.put(_WAITING_KEY + request.id, Entry.of(request, _DAEMON_DIED).row())

    def request_closed(self, request: Request, answer: Answer) -> None:
        if answer.approved or not request.blocked:  # The model's block is in the log already.
            self.add(Entry.of(request, answer))

    async def flush(self) -> None:
        async with self._writing:
            entries, self._entries = self._entries, []
            if entries:
                self._unwritten += await asyncio.to_thread(lambda: [entry.row() for entry in entries])
            self._write()

    async def newest(self, count: int, filters: dict[str, object]) -> list[dict[str, Any]]:
        """Those that pass every filter, oldest first."""
        await self.flush()
        conditions = " AND ".join(FILTERS[name][1].format(number) for number, name in enumerate(filters, 2)) or "true"
        sql = f"SELECT id, {_COLUMNS}, number FROM log WHERE {conditions} ORDER BY id DESC LIMIT ?1"
        may_hold_secrets = self._old_secrets.are_in_log
        rows = list(map(dict, await self._database.query_aside(sql, (count, *filters.values()))))
        if may_hold_secrets:
            rows = await asyncio.to_thread(masked_rows, rows)
        return [row | {"rules": row["rules"].split(), "parts": json.loads(row["parts"])} for row in rows[::-1]]

    def mark_seen(self, ids: Iterable[int] | None) -> None:
        """A person has been shown these refusals, or with None, all of them."""
        if self._database.query("SELECT 1 FROM log WHERE is_unseen LIMIT 1"):
            rows = [()] if ids is None else list(zip(ids))
            self._database.write(
                "UPDATE log SET is_unseen = 0 WHERE is_unseen" + " AND id = ?" * (ids is not None), rows
            )

    async def answers(self) -> list[tuple[bool, list[str]]]:
        """Whether a person approved each request that they answered, and its grants."""
        await self.flush()
        sql = "SELECT verdict, grants FROM log WHERE request IS NOT NULL AND grants IS NOT NULL"
        rows = await self._database.query_aside(sql, ())
        return [(row["verdict"] == "allow", json.loads(row["grants"])) for row in rows]

    async def outcome_of(self, request_id: str) -> tuple[str, str] | None:
        """The verdict on a closed request, and who gave it."""
        await self.flush()
        rows = self._database.query("SELECT verdict, by FROM log WHERE request = ? ORDER BY id DESC", (request_id,))
        return (rows[0]["verdict"], rows[0]["by"]) if rows else None

    def _write(self) -> None:
        sql = f"INSERT INTO log ({_COLUMNS}, {_LATER_COLUMNS}) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"
        if self._database.write(sql, self._unwritten):
            self._until_pruning -= len(self._unwritten)
            for request_id in filter(None, (row[_REQUEST] for row in self._unwritten)):
                self._database.put(f"{_WAITING_KEY}{request_id}", None)
            self._unwritten.clear()
        del self._unwritten[:-_MAX_UNWRITTEN]

    async def _write_batches(self) -> None:
        while self._entries:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_full.wait(), _BATCH_SECONDS)
            self._is_full.clear()
            await self.flush()
            if self._until_pruning < 0:
                self._until_pruning = _PRUNE_EVERY
                while self._prune_oldest():
                    await asyncio.sleep(0.01)
                self._database.write(
                    "DELETE FROM sessions WHERE started < ?"
                    " AND NOT EXISTS (SELECT 1 FROM log WHERE log.session = sessions.session)",
                    [(steady_time() - MAX_AGE_SECONDS,)],
                )

    def _prune_oldest(self) -> bool:
        """Drop a slice small enough not to hold up commands. Returns whether it dropped any."""
        ((used,),) = self._database.query(
            "SELECT (page_count - freelist_count) * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        doomed = self._database.query(
            "SELECT id FROM (SELECT id, time FROM log ORDER BY id LIMIT 1000)"
            " WHERE (time < ? OR ?) AND id <= (SELECT max(id) FROM log) - ?",
            (steady_time() - MAX_AGE_SECONDS, used > MAX_DATABASE_BYTES, NEWEST_KEPT),
        )
        return bool(doomed) and self._database.write("DELETE FROM log WHERE id = ?", map(tuple, doomed))
