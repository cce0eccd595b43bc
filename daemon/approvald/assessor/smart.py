"""The assessor as the daemon uses it: following the config and the key, and yielding to a person's "no"."""

from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from approvald.assessor.assessor import Assessor
from approvald.assessor.key import find_credentials, no_key_notice
from approvald.config.schema import Config
from approvald.model.findings import Finding
from approvald.state.queue import Answer, Observer, Request

_DENIALS_KEPT = 1000


class SmartMode(Observer):
    def __init__(self, key_file: str, config: Callable[[], Config]) -> None:
        self._key_file = Path(key_file)
        self._config = config
        self.lent: dict[str, str] = {}  # the key and URL of a terminal that did not start this daemon
        self._assessor: Assessor | None = None
        self._denied: deque[tuple[str, str, str]] = deque(maxlen=_DENIALS_KEPT)

    @property
    def is_on(self) -> bool:
        return self._config().approvals.mode == "smart"

    def assessor(self) -> Assessor | None:
        """None in another mode, or without a key."""
        credentials = find_credentials(self._key_file, self.lent) if self.is_on else None
        if credentials is None:
            return None
        chosen = self._config().assessor
        settings = (chosen.model, credentials.key, chosen.base_url or credentials.base_url, chosen.timeout)
        if self._assessor is None or self._assessor.settings != settings:
            self._assessor = Assessor(*settings)
        return self._assessor

    def notice(self) -> str | None:
        """Why smart mode is asking like manual, if it is."""
        assessor = self.assessor()
        if self.is_on and assessor is None:
            return no_key_notice(self._key_file)
        if assessor and assessor.last_failure:
            return f"the model's last question failed ({assessor.last_failure}); until it works, you are asked"
        return None

    def request_closed(self, request: Request, answer: Answer) -> None:
        if answer.by == "person" and not answer.approved:
            self._denied.extend(_essences(request.session, request.findings))

    def was_denied(self, request: Request) -> bool:
        """Otherwise an agent could reword a denied command until the model let it through."""
        return not _essences(request.session, request.findings).isdisjoint(self._denied)


def _essences(session: str, findings: Iterable[Finding]) -> set[tuple[str, str, str]]:
    return {(session, finding.rule.id, finding.target) for finding in findings}
