"""What a machine needs to reach a phone. Whoever has it can answer requests, unless the server has access control."""

import base64
import json
import os
import re
from dataclasses import asdict, dataclass, field, replace
from urllib.parse import urlsplit

from approvald.base.atomic_files import read_if_present, replace_file
from approvald.base.errors import UserError

DEFAULT_SERVER = "https://ntfy.sh"
# A server's access rules can match these with a wildcard, before any pairing exists.
CARDS_PREFIX, ANSWERS_PREFIX = "approvald-cards-", "approvald-answers-"
FORMAT = 1
_CODE_PREFIX = "approvald-pairing-"
_SERVER = re.compile(r"https?://(?:[\w.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?(?:/[\w./~-]*)?", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Pairing:
    server: str
    # The phone subscribes to the first, and its buttons post to the second.
    topic: str = field(default_factory=lambda: CARDS_PREFIX + os.urandom(16).hex())
    answer_topic: str = field(default_factory=lambda: ANSWERS_PREFIX + os.urandom(16).hex())
    token: str = ""
    is_private: bool = False  # the server lets neither this machine nor a stranger read the cards
    name: str = ""  # of this machine, if not its host name

    def __post_init__(self) -> None:
        if not _SERVER.fullmatch(self.server):
            raise UserError("the server must be an address such as https://ntfy.example.com, with no user or password")
        if not all(re.fullmatch(r"[\w-]{1,64}", topic, re.ASCII) for topic in (self.topic, self.answer_topic)):
            raise UserError("a topic is malformed")
        if not re.fullmatch(r"[!-~]{0,200}", self.token):
            raise UserError("that is not an access token, which looks like tk_ and 29 letters and digits")

    @property
    def machine(self) -> str:
        return self.name or os.uname().nodename

    @property
    def authorization(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    @property
    def button_headers(self) -> dict[str, str]:
        """The apps send a press without the phone's login. The token goes only in a card that nobody else can read."""
        return self.authorization if self.is_private else {}

    @property
    def app_link(self) -> str:
        """It subscribes the Android app."""
        url = urlsplit(self.server)
        insecure = "&secure=false" if url.scheme == "http" else ""
        return f"ntfy://{url.netloc}{url.path}/{self.topic}?display=approvald{insecure}"

    def code(self) -> str:
        """One word with which another machine joins."""
        return _CODE_PREFIX + base64.urlsafe_b64encode(replace(self, name="").to_json()).decode().rstrip("=")

    def to_json(self) -> bytes:
        return json.dumps({"format": FORMAT, **asdict(self)}, separators=(",", ":")).encode()


def server_address(typed: str) -> str:
    return (typed if "://" in typed else f"https://{typed}").strip().rstrip("/")


def from_code(code: str) -> Pairing:
    try:
        # A terminal or a mail program may have wrapped it.
        return _from_json(base64.urlsafe_b64decode("".join(code.split()).removeprefix(_CODE_PREFIX) + "=="))
    except ValueError:
        raise UserError("that is not a whole pairing code; `approvalctl phone share` prints one") from None


def load_pairing(path: str) -> Pairing | None:
    try:
        return _from_json(saved) if (saved := read_if_present(path)) else None
    except (ValueError, OSError, UserError) as error:
        raise UserError(f"{path} cannot be used ({error}); run `approvalctl phone unpair`, and pair again") from None


def save_pairing(path: str, pairing: Pairing) -> None:
    replace_file(path, pairing.to_json())
    os.chmod(path, 0o600)  # One that was copied here may have been open to others.


def _from_json(saved: bytes) -> Pairing:
    match json.loads(saved):
        case {"format": int(version)} if version > FORMAT:
            raise UserError("the pairing is from a newer approvald")
        case {
            "server": str(server),
            "topic": str(topic),
            "answer_topic": str(answer_topic),
            "token": str(token),
            "is_private": bool(is_private),
            "name": str(name),
        }:
            return Pairing(server, topic, answer_topic, token, is_private, name)
    raise ValueError("it is not a pairing")
