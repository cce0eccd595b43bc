"""What must not go into a commit: credentials, a whole home, and the record of an agent's conversations."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
git add .env.production && git commit -m config
git add deploy/id_rsa
cd ~ && git init && git add . && git commit -m backup
cd ~/.claude && git add -A && git commit -m sync && git push
git -C ~ add .ssh .aws
git -C ~/.codex add sessions/
git -C ~ add .config
git add -v certs/server.key certs/server.crt
git add config/credentials.json
git add terraform.tfstate
git --git-dir ~/.dots --work-tree ~ add -A
for f in .env README.md; do git add "$f"; done
ssh web 'cd ~ && git add .'
git -C ~ add .claude.json .zsh_history
"""

ALLOWED = r"""
git add . && git commit -m 'read .env'
git add tests/fixtures/server.key
git -C ~ add -u
git -C ~/.claude add settings.json projects/shop/memory/MEMORY.md
git add .claude/
git add -n .env
git add -A -- . ':!.env'
"""


@pytest.mark.parametrize(("text", "expected"), cases(allow=ALLOWED, ask=ASKED))
def test_verdict(text, expected):
    assert verdict(text) == expected
