"""The less usual places of a secret, and the values that must stay in sight because they would run."""

import random

import pytest
from judging import CONTEXT, verdict

from approvald.analysis.analysis import analyse_text
from approvald.analysis.secret_values import SecretValues
from approvald.base.masking import mask
from approvald.rules.code import UNREADABLE


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("AWS_SECRET_ACCESS_KEY=@@ aws s3 ls", "/k9Fq2Lm/bPxRfiCY+Zt7w0Hd3Jv8Ns5Ae1Ug6Xo"),
        ('curl -H "x-api-key:@@" example.com', "Zq7Lm2Xv9"),
        ("PASS=@@ ./login", "hunter2"),
        ("GITHUB_PAT=@@ make", "Zq7Lm2Xv9"),
        ("DB_PASSWORD='@@' make", "$2b$12$Zq7Lm"),
        ("DB_PASSWORD='@@' make", "ab`Zq7"),
        ("psql postgres://me:@@@db/shop", "ab/Zq7"),
        ('psql "postgres://me:@@@db/shop"', "Zq7;ab"),
        ("psql postgres://me:@@@db/shop", "Zq7@ab"),
        ("openssl enc -pass pass:@@ -in a", "Zq7Lm2"),
        ("openssl rsa -passin 'pass:@@' -in a", "Zq7Lm2"),
        ("gh secret set DEPLOY --body @@", "Zq7Lm2"),
        ("gh secret set DEPLOY -R a/b -b '@@'", "Zq7 Lm2"),
        ("echo @@ | docker login -u me --password-stdin", "Zq7Lm2"),
        ("printf '%s' '@@' | gh auth login --with-token", "Zq7Lm2"),
        ("vault login -no-print @@", "s.Zq7Lm2Xv9"),
        ("echo hvs.@@", "CAESIZq7Lm2Xv9Rt4Kp8Wn3"),
        ("docker login --password-stdin <<< @@", "Zq7Lm2"),
        ("PASSWORD='@@'; login \"$PASSWORD\"", "correct horse"),
        ('eval "$(direnv hook bash)"; TOKEN=@@; deploy $TOKEN', "Zq7Lm2"),
    ],
)
def test_hides_the_secret_and_only_that(template, secret):
    assert mask(template.replace("@@", secret, 1)) == template.replace("@@", "***", 1)


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("TOKEN='rm -rf ~/a'; eval $TOKEN", "rm -rf ~/a"),
        ("TOKEN='rm -rf ~/a' ./runs-it", "rm -rf ~/a"),
        ("TOKEN=reboot; $TOKEN", "reboot"),
        ('TOKEN=reboot; bash -c "$TOKEN"', "reboot"),
        ("TOKEN='make clean'; echo $TOKEN | sh", "make clean"),
        ("eval TOKEN='x;reboot'", "reboot"),
        ("ssh host PASS='x reboot'", "reboot"),
        ("bash -c \"PASS='$(reboot)'\"", "reboot"),
        ("bash -c \"PASS='`reboot`'\"", "reboot"),
        ("bash -c \"PASS='`reboot' '`\"", "reboot"),
        ("echo a://b:c;reboot;@d", "reboot"),
        ("echo a://b:c;reboot>@d", "reboot"),
        ("python -c \"token = shutil.rmtree('a')\"", "shutil.rmtree"),
        ("python -c 'token = \"make clean\"; os.system(token)'", "make clean"),
        ("echo x;reboot | docker login --password-stdin", "reboot"),
    ],
)
def test_what_would_run_stays_in_sight(command, code):
    assert code in mask(command)


@pytest.mark.parametrize(
    "command",
    [
        "npm view --registry https://example.com:8443/@scope/name",
        "GIT_ASKPASS=helper git pull",
        "TLS_KEY=/etc/ssl/private/Server2 make",
        "echo $TOKEN | docker login --password-stdin",
        "vault login -method=userpass username=me",
        "openssl enc -pass env:NAME",
        "kubectl get secret:name",
    ],
)
def test_leaves_ordinary_text(command):
    assert mask(command) == command


def test_no_mix_of_quotes_and_secrets_hides_a_hardline_command():
    leads = ["", "", "eval ", "bash -c ", "echo ", "env ", "ssh h ", ": ", "# "]
    secrets = ["TOKEN=", "x --password ", "token: ", "a://b:", "x -H api-key:", "x login -p ", "Cookie: a=", "mysql -p"]
    secrets += ["ab -A a:", "sshpass -p ", "Authorization: A ", "x config set token "]
    glue = ["'", "'", '"', '"', " ", ";", "|", "&", "\n", "`", "$(", ")", "x", "\\", "@h/a"]
    tails = ["", "", "; $TOKEN", "; eval $TOKEN", " | sh"]
    chance, blocked = random.Random(1), 0
    for _ in range(10_000):
        first, second, third = ("".join(chance.choices(glue, k=chance.randrange(most))) for most in (2, 4, 3))
        text = f"{chance.choice(leads)}{first}{chance.choice(secrets)}{second}reboot{third}{chance.choice(tails)}"
        if "reboot" not in mask(text):
            # What cannot be parsed is judged line by line, and only the analysis knows what came of that.
            analysis = analyse_text(text, CONTEXT)
            is_guess = any(each.rule is UNREADABLE for each in analysis.findings)
            assert verdict(text) != "block" or (is_guess and "reboot" in SecretValues(analysis).mask(text)), text
        else:
            blocked += verdict(text) == "block"
    assert blocked > 500
