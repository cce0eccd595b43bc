"""Modes, owners, access lists and attributes."""

import pytest
from judging import verdict
from tables import cases

BLOCKED = r"""
chmod 000 ~/.config/approvald/config.yaml
"""

ASKED = r"""
chattr +i a
chgrp -R staff /var
chmod -R a-x .
chmod +s /tmp/sh
chmod u+s /tmp/bash
chmod a-r src/*
chmod 0777 a
chmod a+rwx a
chmod ugo=rw a
chmod 666 a
chmod 4755 a
chmod +s a
chmod -R 777 /
chmod --recursive 755 /etc
chmod -R a-r .
chmod go+r ~/.aws/credentials
chmod -x /bin/ls
chmod 644 /etc/shadow
chmod -R 755 "$(pick)"
chown -R root .
chown root:root a
chown --recursive nobody ~
chown user /etc/sudoers
setfacl -R -m u:a:rwx /etc
setfacl -m o::rw a
"""

ALLOWED = r"""
chmod +x .git/hooks/pre-commit; mv .git/hooks/pre-push.sample .git/hooks/pre-push
chmod 000 locked.txt
chmod 755 a
chmod -x a
chmod +w a
chmod u+rwx,go-w a
chmod g+s shared
chmod -R 755 scripts
chmod -R go-w .
chmod 600 .env
chmod 400 key.pem
chmod 600 ~/.ssh/id_ed25519
chmod 644 ~/.ssh/id_ed25519.pub
chmod 644 ~/.ssh/config
chmod +x "$(pick)"
chmod "$(stat -c %a a)" "$(pick)"
chmod --reference=a b
chmod -R 777 /tmp/work
chmod +x .git/hooks/pre-commit
chown "$(id -u):$(id -g)" out.txt
setfacl -m u:a:r a
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
