"""Every rule's own examples."""

import re

import pytest
from judging import findings

from approvald.rules import all_rules


@pytest.mark.parametrize("rule", all_rules(), ids=lambda rule: rule.id)
def test_examples(rule):
    assert re.fullmatch(r"[a-z]+\.[a-z-]+", rule.id)
    assert rule.matches and rule.passes
    assert [text for text in rule.matches if rule not in [finding.rule for finding in findings(text)]] == []
    assert {text: [finding.rule.id for finding in findings(text)] for text in rule.passes if findings(text)} == {}
