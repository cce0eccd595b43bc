"""Secrets are hidden, and nothing that would run is hidden with them."""

import pytest

from approvald.base.escaping import escape, escape_lines
from approvald.base.masking import mask

SECRET = "Zq7Lm2Xv9Rt4Kp8Wn3Yb"


@pytest.mark.parametrize(
    "template",
    [
        "GITHUB_TOKEN=@@ gh pr list",
        "export DB_PASSWORD='@@'",
        'PGPASSWORD="@@" psql',
        "AWS_SECRET_ACCESS_KEY=@@ aws s3 ls",
        "aws configure set aws_secret_access_key @@",
        "git clone https://me:@@@example.com/x",
        "git clone https://@@@example.com/x",
        "curl -H 'Authorization: Bearer @@' example.com",
        'curl -H "X-Api-Key: @@" example.com',
        "curl -H 'Cookie: id=@@' example.com",
        "curl -u me:@@ example.com",
        "curl 'https://example.com/?access_token=@@&page=2'",
        """curl -d '{"password": "@@"}' example.com""",
        r"""curl -d "{\"api_key\":\"@@\"}" example.com""",
        "tool --password @@ --verbose",
        "tool --auth-token=@@",
        "mysql -u root -p@@ shop",
        "docker login -u me -p @@",
        "sshpass -p @@ ssh host",
        "echo ghp_@@",
        "echo sk-@@",
        "-----BEGIN RSA PRIVATE KEY-----@@\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_hides_the_secret_and_only_that(template):
    secret = f"\n{SECRET}\n{SECRET}\nAb==" if "BEGIN" in template else SECRET
    assert mask(template.replace("@@", secret, 1)) == template.replace("@@", "***", 1)


def test_hides_quoted_passwords_with_spaces_and_symbols():
    assert mask("PASSWORD='correct horse battery' x") == "PASSWORD='***' x"
    assert mask("PASSWORD='pa$$w0rd!&;' x") == "PASSWORD='***' x"


@pytest.mark.parametrize(
    "command",
    [
        'TOKEN="$(rm -rf ~/a)"',
        "TOKEN=x;rm -rf ~/a",
        "env 'TOKEN='x rm -rf ~/a''",
        "echo 'token=';rm -rf ~/a;''",
        "PASSWORD=`rm -rf ~/a`",
        "echo 'password='; rm -rf ~/a; echo ''",
        'env "TOKEN=" rm -rf ~/a ""',
        "# -----BEGIN PRIVATE KEY-----\nrm -rf ~/a\n# -----END PRIVATE KEY-----",
    ],
)
def test_never_hides_a_command(command):
    assert "rm -rf ~/a" in mask(command)


@pytest.mark.parametrize(
    "command",
    [
        "TOKEN=$TOKEN make",
        "SSH_KEY=~/.ssh/id make",
        "mkdir -p a",
        "git checkout task-list-of-everything",
        "sort --key=2",
    ],
)
def test_leaves_ordinary_text(command):
    assert mask(command) == command


def test_escapes_what_a_terminal_would_act_on():
    assert escape("é\x1b[0m\r\n\u202e\u200b\x9b\udcff") == r"é\x1b[0m\r\n\u202e\u200b\x9b\xff"
    assert escape_lines("a\n\tb\r") == "a\n\tb\\r"
