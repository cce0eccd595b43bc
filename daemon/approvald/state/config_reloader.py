"""Following the config file while the daemon runs: apply a person's edit, hold one that an agent may have made."""

import os
from collections.abc import Callable
from dataclasses import asdict, replace

from approvald.base.atomic_files import replace_file
from approvald.base.errors import UserError
from approvald.base.paths import Paths
from approvald.config.parsing import parse_config, read_config_text
from approvald.config.schema import Config, RuleSetting
from approvald.state.config_author import EditAuthors
from approvald.state.config_in_force import RECORD_KEY, Record, describe_fault, diff
from approvald.state.database import Database
from approvald.state.queue import Answer, Queue, Request

# Stands for the changes in a file that cannot be parsed.
_ANY_CHANGE = "*"
_ONLY_TIGHTEN_DEFAULTS = frozenset(
    "approvals.deny approvals.ask approvals.timeout memory.write_approval skills.write_approval".split()
)


class ConfigReloader:
    def __init__(self, paths: Paths, database: Database, queue: Queue) -> None:
        self.path = paths.config
        self._database = database
        self._queue = queue
        self.authors = EditAuthors(self.path, paths.home, database, self.refresh)
        self._record = Record.restore(database.get(RECORD_KEY), database.path)
        self._seen: tuple[int, ...] | None = None
        self._request: Request | None = None
        self.fault: str | None = None  # what is wrong with the file
        self.on_change: list[Callable[[Config], None]] = []
        self.config = Config()
        self._load()

    @property
    def text(self) -> str:
        return self._record.approved or ""

    @property
    def is_doubted(self) -> bool:
        """Whether the file may hold changes of an agent's that no person has approved."""
        return bool(self._record.doubted)

    def obstacle(self) -> str | None:
        """Why no command may run, if that is so."""
        return self.fault if self._record.approved is None else None

    def warnings(self) -> list[str]:
        held = None
        if self._request:
            held = f"an edit of {self.path} is not in force until request {self._request.id} is approved"
        elif self._record.held is not None:
            held = f"an edit of {self.path} was not approved and is not in force; see `approvalctl config edit`"
        return [warning for warning in (self.fault, held) if warning]

    def refresh(self) -> None:
        """Take note of a change to the file. Cheap when there is none."""
        self.authors.catch_up()
        try:
            status = os.stat(self.path)
            signature: tuple[int, ...] = (status.st_ino, status.st_ctime_ns, status.st_size)
        except OSError as error:
            signature = (error.errno or 0,)
        is_changed = signature != self._seen
        is_suspect = is_changed and self.authors.suspects_agent()
        if is_suspect is None:
            return
        self._seen = signature
        self.authors.forget()
        if is_changed:
            self._read(is_suspect)

    def _read(self, is_suspect: bool) -> None:
        try:
            if os.path.islink(self.path) and not os.path.exists(self.path):
                raise UserError("it is a link to a file that does not exist")
            text = read_config_text(self.path)
            edited = self.config if text == self._record.approved else parse_config(text)
        except UserError as error:
            self.fault = describe_fault(self.path, error, self._record.approved is not None)
            if is_suspect:
                # Whoever mends the one typo has not approved the rest.
                self._record.doubted = [_ANY_CHANGE]
                self._database.put(RECORD_KEY, asdict(self._record))
            return
        self.fault = None
        self._consider(text, edited, is_suspect)

    def amend(self, change: Callable[[str], str]) -> None:
        """Make a person's change, without also approving an edit that is held in the file."""
        self.refresh()
        if self.fault:
            raise UserError(f"the config file must be fixed first: {self.fault}")
        record = self._record
        approved = change(self.text)
        held = None if record.held is None else change(record.held)
        self._write(approved if held is None else held)
        self._set(Record(approved) if held in (None, approved) else replace(record, approved=approved, held=held))

    def replace(self, text: str) -> None:
        """Put a person's whole file in force."""
        parse_config(text)
        self._write(text)
        self.fault = None
        self._set(Record(text))

    def _write(self, text: str) -> None:
        try:
            replace_file(self.path, text.encode())
        except OSError as error:
            raise UserError(f"{self.path} cannot be written ({error.strerror})") from error

    def _consider(self, text: str, edited: Config, is_suspect: bool) -> None:
        record = self._record
        if text == record.held:
            if not record.refused and not self._request:
                self._ask(text)
            return
        changes = edited.changes_from(self.config)
        if record.approved is None and all(_tightens_defaults(*change) for change in changes):
            changes = set()  # Holding a first config that an agent could not want would leave the laxer defaults.
        names = {f"{key}: {value}" for key, value in changes}
        # A later save must not carry a doubted change into force just because its author has since exited.
        is_doubted = _ANY_CHANGE in record.doubted or not names.isdisjoint(record.doubted)
        accepted = self._accepting(text)
        if changes and (is_suspect or is_doubted or accepted.doubted):
            self._set(Record(record.approved, text, doubted=sorted({*names, *accepted.doubted})))
        elif record != accepted:
            self._set(accepted)

    def _accepting(self, text: str) -> Record:
        """A file that is empty or gone may be in the middle of being saved, so it lays no doubt to rest."""
        return Record(text, doubted=[] if text.strip() else self._record.doubted)

    def _set(self, record: Record) -> None:
        self._record = record
        self._database.put(RECORD_KEY, asdict(record))
        self._load()
        if superseded := self._request:
            self._request = None
            self._queue.close(superseded, Answer(False, "withdrawn", "the file was changed again"))
        if record.held is not None and not record.refused:
            self._ask(record.held)

    def _load(self) -> None:
        try:
            config = parse_config(self.text)
            self.policy = self._record.policy()
        except UserError:
            # An older version accepted this text. Start again from the file.
            self._record = Record()
            config, self.policy = Config(), self._record.policy()
        if config != self.config:
            self.config = config
            for listener in self.on_change:
                listener(config)

    def _ask(self, text: str) -> None:
        def settle(answer: Answer) -> None:
            if self._request is request:
                self._request = None
                self._set(self._accepting(text) if answer.approved else replace(self._record, refused=True))

        self._request = request = Request(
            kind="config",
            command=f"edit {self.path}",
            cwd=os.path.dirname(self.path),
            reason="the config file was edited while an agent was running",
            diff=diff(self.text, text),
            settle=settle,
        )
        self._queue.open(request, self.config.approvals.timeout)


def _tightens_defaults(key: str, value: object) -> bool:
    if isinstance(value, RuleSetting):
        return value.verdict != "allow"
    return key in _ONLY_TIGHTEN_DEFAULTS or (key, value) == ("approvals.mode", "manual")
