"""Commands sent to another machine or into a container."""

import pytest
from judging import findings, verdict
from tables import cases

BLOCKED = r"""
ssh host 'rm -rf ~'
"""

ASKED = r"""
apptainer exec a.sif rm -r ~/data
clush -a 'rm -rf /data'
devcontainer exec --workspace-folder . dropuser x
docker-compose -p shop down --rmi all
finch exec c dropdb x
nerdctl -n k8s.io rmi app
pdsh -w h[1-3] 'rm -rf /srv/app'
pssh -h hosts 'systemctl stop app'
ssh -R 0.0.0.0:2222:localhost:22 x.test
ssh web 'rm -r /var/www/shop/uploads'
tsh ssh root@h 'rm -rf /data'
"""

ALLOWED = r"""
ssh -i ~/.ssh/id_rsa host 'ls /etc'
ssh web 'cd /var/www/shop && rm -r node_modules .next && npm ci'
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("docker run --rm -v ~:/h alpine rm -rf /h", "block"),
        ("docker run --rm -v ~:/root alpine sh -c 'rm -rf ~/*'", "block"),
        ("docker run --rm -v $HOME:/home/node node sh -c 'echo x >>~/.bashrc'", "ask"),
        ("docker run --rm -v ~/.ssh:/root/.ssh alpine sh -c 'echo x >~/.ssh/authorized_keys'", "ask"),
        ("docker run --rm -v ~/.cache/pip:/root/.cache/pip python sh -c 'echo x >>~/.bashrc'", "allow"),
        ("docker run --rm -v .:/root/app python sh -c 'rm -rf ~/.cache ~/app/build'", "allow"),
    ],
)
def test_a_containers_home_may_be_this_one(text, expected):
    assert verdict(text) == expected


def test_a_container_on_a_host_is_not_its_namesake_here():
    assert [each.target for each in findings("ssh web docker exec api env")] == ["web:api:the environment"]
