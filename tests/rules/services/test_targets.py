"""What a grant for a call to a service is limited to: this call, from this directory, with this account."""

import pytest
from judging import findings
from tables import lines

from approvald.model.context import Context
from approvald.model.disk import Disk


@pytest.mark.parametrize(
    "text",
    ["mount -a -o password=hunter2", "zfs set org:token=hunter2 tank", "tmutil setdestination smb://a:hunter2@nas"],
)
def test_no_secret_reaches_the_target_of_a_system_rule(text):
    (finding,) = findings(text)
    assert "hunter2" not in finding.target


def on_disk(home):
    return Context(str(home), {"HOME": str(home)}, str(home), disk=Disk())


@pytest.mark.parametrize(
    "text",
    lines("""
    mysql -uroot -phunter2 -e 'DROP TABLE a'
    mysql --password=hunter2 -e 'DROP TABLE a'
    mysqladmin -phunter2 drop shop
    psql postgres://app:hunter2@db/shop -c 'DROP TABLE a'
    psql 'host=db password=hunter2' -c 'DROP TABLE a'
    psql -c "ALTER USER app PASSWORD 'hunter2'"
    mongosh mongodb://app:hunter2@db/shop --eval 'db.dropDatabase()'
    redis-cli -a hunter2 FLUSHALL
    redis-cli -u redis://:hunter2@cache FLUSHALL
    redis-cli CONFIG SET requirepass hunter2
    DATABASE_URL=postgres://app:hunter2@db/shop prisma migrate reset
    kubectl --token hunter2 delete pod web
    vercel rm shop --token=hunter2
    dotnet nuget push a.nupkg -k hunter2
    twine upload -u me -p hunter2 a.whl
    terraform apply -var db_password=hunter2
    terraform apply -var=db_password=hunter2
    vault token revoke hvs.hunter2hunter2hunter2
    vault kv put secret/app key=hunter2
    helm upgrade shop . --force --set auth.password=hunter2
    curl -X DELETE -u me:hunter2 https://api.example.com/a/1
    curl -X DELETE 'https://me:hunter2@api.example.com/a/1?key=hunter2'
    """),
)
def test_a_target_holds_no_secret(text):
    found = findings(text)
    assert found
    assert not any("hunter2" in finding.target for finding in found)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("kubectl delete pod a", "kubectl delete pod b"),
        ("kubectl delete pod a", "kubectl delete pod a -n prod"),
        (
            "aws rds delete-db-instance --db-instance-identifier a",
            "aws rds delete-db-instance --db-instance-identifier b",
        ),
        ("aws s3 rb s3://a", "AWS_PROFILE=prod aws s3 rb s3://a"),
        ("terraform apply", "cd prod && terraform apply"),
        ("psql dev -c 'DROP TABLE a'", "psql prod -c 'DROP TABLE a'"),
        ("psql -c 'DROP TABLE a'", "psql -c 'DROP TABLE a, b'"),
        ("redis-cli FLUSHALL", "redis-cli -h prod FLUSHALL"),
        ("docker rm -f a", "docker rm -f b"),
    ],
)
def test_a_grant_reaches_no_other_thing(one, other):
    [granted], [asked] = findings(one), findings(other)
    assert granted.grant
    assert granted.grant != asked.grant


@pytest.mark.parametrize(
    ("text", "file", "setting"),
    [
        ("kubectl delete ns shop", ".kube/config", "current-context: NAME\n"),
        ("docker volume rm data", ".docker/config.json", '{"currentContext": "NAME"}'),
        ("cd ~/infra && terraform destroy", "infra/.terraform/environment", "NAME"),
        ("gcloud sql instances delete db", ".config/gcloud/configurations/config_default", "[core]\nproject = NAME\n"),
        (
            "az group delete -n shop",
            ".azure/azureProfile.json",
            '{"subscriptions": [{"id": "a", "isDefault": false}, {"id": "NAME", "user": {}, "isDefault": true}]}',
        ),
    ],
)
def test_a_grant_does_not_follow_a_change_of_stored_default(tmp_path, text, file, setting):
    config = tmp_path / file
    config.parent.mkdir(parents=True)
    grants = set()
    for name in ("dev", "prod"):
        config.write_text(setting.replace("NAME", name))
        grants |= {finding.grant for finding in findings(text, on_disk(tmp_path))}
    assert len(grants - {None}) == 2


@pytest.mark.parametrize(
    "text",
    [
        "usermod -p hunter2 ada",
        "security add-generic-password -s app -w hunter2",
        "mount -o password=hunter2 //host/share /mnt/share",
        "nmcli device wifi connect home password hunter2",
        "net user ada hunter2 /add",
    ],
)
def test_no_target_holds_a_password(text):
    [finding] = findings(text)
    assert "hunter2" not in finding.target
