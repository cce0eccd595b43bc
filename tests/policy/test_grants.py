"""What a grant goes on to cover, and adding and suggesting entries."""

import pytest
from machine import assert_refused, finish

from approvald.analysis.analysis import analyse_text
from approvald.base.errors import UserError
from approvald.config.rule_settings import built_in_rules
from approvald.model.context import Context
from approvald.policy.entries import checked_entry, suggestions
from approvald.policy.grants import Grants
from approvald.policy.policy import Policy
from approvald.verdict.evaluate import evaluate
from approvald.verdict.situation import Situation

CONTEXT = Context("/home/ada/app", {"HOME": "/home/ada"}, "/home/ada")

# The approved command, then those that its grant covers (+) and does not (-).
CASES = """
gh release create v1.0 --notes first
+ gh release create "v$(cat VERSION)" dist/a.zip -t Two -n "$(git log -1)"
+ gh release upload v1.0 dist/b.zip --clobber
- gh release create v2 -R other/repo
- gh release create v2 ~/Documents/tax.pdf
- GH_REPO=other/repo gh release create v2
- cd ../other && gh release create v2
- gh release delete v1.0
- gh gist create notes.txt

ssh web docker exec api env
+ ssh web docker exec api printenv
- ssh other docker exec api env
- docker exec api env

kubectl --context one -n shop exec api -- rm -rf /data
+ kubectl --context one -n shop exec api -- rm -rf /data/old
- kubectl --context two -n shop exec api -- rm -rf /data
- kubectl --context one -n bank exec api -- rm -rf /data

docker -H ssh://web exec api env
+ docker -H ssh://web exec api printenv
- docker -H ssh://other exec api env

gh pr merge 1 --squash
+ gh pr merge 22 --merge -d --body 'Closes #3'
- gh pr merge 22 --admin
- gh pr merge https://github.com/other/repo/pull/2
- gh pr merge "$(pick)"

gh api -X PUT repos/ada/app/pulls/1/merge
+ gh api -X PUT repos/ada/app/pulls/2/merge
- gh api -X PUT repos/ada/other/pulls/1/merge

netlify deploy --prod --dir dist --message one
+ netlify deploy --prod --dir=dist --message two
- netlify deploy --prod --dir dist --site other

ssh prod1 'pm2 restart api && docker compose up -d'
+ ssh prod1 'pm2 reload api --update-env && docker compose up --build --detach'
- ssh prod1 pm2 delete api
- ssh prod1 pm2 restart all

npm publish
+ npm publish --access public --otp 123456
- npm publish --registry https://other.example
- npm unpublish app@1.0.0

twine upload dist/app-1.0.tar.gz
+ twine upload dist/app-1.1.tar.gz dist/app-1.1-py3-none-any.whl
- twine upload ../other/dist/x-1.0.tar.gz
- twine upload -r private dist/app-1.1.tar.gz

docker push ghcr.io/ada/app:1
+ docker push ghcr.io/ada/app:latest
- docker push ghcr.io/ada/other:1

ssh web1 sudo systemctl restart shop
+ ssh web1 'sudo systemctl stop shop.service && sudo service shop start'
- ssh web2 sudo systemctl restart shop
- ssh web1 sudo systemctl restart shop sshd
- ssh web1 sudo systemctl mask shop
- sudo systemctl restart shop

kubectl -n qa delete pod api-7d9f8c6b5-x2k4q
+ kubectl delete pods/api-5c8d7f9b4-qq2lp --namespace=qa --wait=false
- kubectl -n live delete pod api-7d9f8c6b5-x2k4q
- kubectl -n qa delete pod db-0
- kubectl -n qa delete pod --all
- kubectl -n qa delete deployment api

helm upgrade api ./chart --kube-context prod --set image.tag=1.2.3
+ helm upgrade api ./chart --set image.tag=9c0de41 --kube-context prod --wait
- helm upgrade api ./chart --kube-context prod --set replicas=0

terraform apply -auto-approve
+ terraform apply -no-color -auto-approve
- terraform apply -destroy -auto-approve
- terraform apply -var-file=live.tfvars

docker compose down -v
+ docker compose down --volumes --timeout 5
- docker compose -p other down -v

rm ~/data/app.db
+ rm ~/data/app.db-wal
- rm ~/data/app.db-old
"""


def decide(text, entries=()):
    return evaluate(analyse_text(text, CONTEXT), Situation(), Policy(grants=Grants(entries)))


def cases():
    for block in CASES.strip().split("\n\n"):
        first, *others = block.splitlines()
        yield from ((first, line[2:], line[0] == "+") for line in others)


@pytest.mark.parametrize(("approved", "later", "is_covered"), list(cases()))
def test_a_grant_covers_the_next_of_its_kind_and_no_more(approved, later, is_covered):
    grants = [finding.grant for finding in decide(approved).findings]
    assert grants and all(grants) and decide(later).verdict == "ask"
    assert decide(later, grants).verdict == ("allow" if is_covered else "ask")
    assert [checked_entry(grant, built_in_rules(), CONTEXT) for grant in grants] == grants


def test_a_grant_for_one_exact_call_covers_only_that():
    stored = ["forge.merge gh pr merge 12 --squash in /home/ada/app"]
    assert [decide(f"gh pr merge {number} --squash", stored).verdict for number in (12, 13)] == ["allow", "ask"]


@pytest.mark.parametrize(
    "call", ["vercel --prod --token hunter2", "vercel --prod --token=hunter2", "npm publish -phunter2"]
)
def test_a_secret_is_in_no_grant(call):
    assert [finding.grant for finding in decide(call).findings] == [None]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("files.delete-tree ~/scratch/", "files.delete-tree /home/ada/scratch"),
        ("files.delete-tree ../data", "files.delete-tree /home/ada/data"),
        ("credentials.read .env", "credentials.read /home/ada/app/.env"),
        ("git.discard .", "git.discard /home/ada/app"),
        ("publish.release npm publish in .", "publish.release npm publish in /home/ada/app"),
        (" podman * ", "podman *"),
        ("deploy.sh now", "deploy.sh now"),
        ("recursive delete", "recursive delete"),
    ],
)
def test_an_entry_is_stored_in_full(typed, stored):
    assert checked_entry(typed, built_in_rules(), CONTEXT) == stored


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        (" ", "empty"),
        ("ls \x1b[2J", "invisible"),
        ("*", "nearly everything"),
        ("git.force-psh main", "did you mean git.force-push"),
        ("files.delete-vital /", "hardline"),
        ("rm -rf ~", "nothing can allow it"),
        ("code.opaque x", "only be approved once"),
        ("git.discard", "needs a target"),
        ("files.delete-tree ~", "whole home"),
        ("mysql -uroot -phunter2hunter2 app", "secret"),
    ],
)
def test_a_bad_entry_is_refused(typed, error):
    with pytest.raises(UserError, match=error):
        checked_entry(typed, built_in_rules(), CONTEXT)


def test_nothing_is_suggested_that_is_rare_or_allowed_or_would_cover_a_denial():
    often = ["git.clean /p", "files.delete-tree /p/a", "files.delete-tree /q/b", "git.discard /p"]
    answers = [(True, often)] * 3 + [(True, ["git.clean /q"]), (False, ["files.delete /p/a/x", "git.discard /p"])]
    assert suggestions(answers, ["files.delete-tree /q"], built_in_rules(), 3) == [("git.clean /p", 3)]


def test_a_suggestion_can_be_added_by_a_person_alone(machine):
    (stub := machine.project / "gh").symlink_to("/bin/true")
    for number in range(3):
        process, request = machine.hold(f"{stub} pr merge {number}")
        machine.call("approve", id=request["id"], scope="once")
        finish(process)
    (suggested,) = machine.ctl_json("allowlist", "suggest")
    assert suggested == {"entry": f"forge.merge gh pr merge * in {machine.project}", "approvals": 3}
    assert_refused(machine.shell(f"approvalctl allowlist add '{suggested['entry']}'"), "only the user may")

    waiting, _ = machine.hold(f"{stub} pr merge 4")
    machine.ctl("allowlist", "add", suggested["entry"])
    assert finish(waiting).returncode == 0
    assert machine.ctl_json("allowlist", "suggest") == []
