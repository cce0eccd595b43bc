"""Queues, search, DNS, CDNs, gateways, monitoring, feature flags, payments, email and identity."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
cast send 0xabc --value 1ether --private-key k
celery -A app purge
datadog-ci monitors delete 1
fastly purge --all
ipa user-del ada
kafka-consumer-groups.sh --reset-offsets --to-earliest --execute
ldcli flags delete --flag f
nats stream purge ORDERS
printf 'update delete www.example.com A\nsend\n' | nsupdate
rabbitmqadmin purge queue name=jobs
rabbitmqctl -n rabbit@host delete_vhost shop
rabbitmqctl force_reset
rpk topic delete logs
splunk remove index main
stripe refunds create --charge ch_1
"""

ALLOWED = r"""
kafka-consumer-groups --reset-offsets --to-earliest --dry-run
nats pub orders delete
rabbitmqctl list_queues
stripe listen --forward-to localhost:3000
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
