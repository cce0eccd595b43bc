"""Regenerates the table of AWS calls that return a secret, from botocore's service models.

    pip download --no-deps botocore && python scripts/aws_secret_calls.py botocore-*.whl

The models mark personal data as sensitive too, so a member also has to be named like a credential.
"""

import gzip
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TABLE = Path(__file__).parents[1] / "daemon/approvald/rules/services/aws_secret_calls.txt"
CLI_NAMES = {"s3": "s3api", "codedeploy": "deploy", "config": "configservice"}
CREDENTIAL = re.compile(
    r"(password|passphrase|secret(string|binary|value|text)?|(secret|private|api|access|stream|shared)_?key|token"
    r"|credentials?|keymaterial|plaintext|authcode|privatekey(pem|base64))$",
    re.IGNORECASE,
)
NOT_A_LOGIN = re.compile(
    r"(next|client|page|pagination|continuation|idempotency|change|lock|task|request|join)token$|^basicauth", re.I
)
# Further down, and in lists, the models repeat the shapes of requests, whose secrets a reply leaves out.
DEPTH = 2


def holds_secret(shapes: dict[str, Any], shape: dict[str, Any], depth: int = 1) -> bool:
    for name, member in shape.get("members", {}).items():
        inner = shapes[member["shape"]]
        is_sensitive = inner.get("sensitive") or shape.get("sensitive")
        if is_sensitive and CREDENTIAL.search(name) and not NOT_A_LOGIN.search(name):
            return True
        if depth < DEPTH and holds_secret(shapes, inner, depth + 1):
            return True
    return False


def calls(wheel: zipfile.ZipFile) -> Iterator[str]:
    for path in wheel.namelist():
        if found := re.fullmatch(r"botocore/data/([^/]+)/[^/]+/service-2\.json\.gz", path):
            model = json.loads(gzip.decompress(wheel.read(path)))
            for name, operation in model["operations"].items():
                if "output" in operation and holds_secret(
                    model["shapes"], model["shapes"][operation["output"]["shape"]]
                ):
                    yield f"{CLI_NAMES.get(found[1], found[1])} {name.lower()}"


def main() -> None:
    path = Path(sys.argv[1])
    with zipfile.ZipFile(path) as wheel:
        rows = sorted(set(calls(wheel)))
    version = path.name.split("-")[1]
    heading = f"# Made by scripts/aws_secret_calls.py from the models of botocore {version} (Amazon, Apache-2.0)."
    TABLE.write_text("\n".join([heading, *rows, ""]))


if __name__ == "__main__":
    main()
