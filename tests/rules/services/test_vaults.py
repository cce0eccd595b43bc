"""Secret managers."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
sops -d secrets.yaml
vault kv get secret/app
vault lease revoke -prefix aws/
vault operator seal
"""

ALLOWED = r"""
vault status
vault kv list secret/
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
