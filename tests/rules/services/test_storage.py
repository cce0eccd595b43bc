"""Object stores and backups."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
borg compact repo
duplicity remove-older-than 1M --force s3://b
gsutil -o a=b rb gs://b
kopia snapshot delete 1
mc mirror --remove a store/b
rbd rm pool/img
rclone --transfers 4 sync a remote:b
restic -r /srv/repo prune
s3cmd del s3://b/a
velero restore create rollback --from-schedule weekly
"""

ALLOWED = r"""
rclone sync a remote:b --dry-run
restic backup delete
swift package reset
velero restore create --from-schedule weekly -o json
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
