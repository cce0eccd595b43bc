"""What a session made may go unasked. The tools that list what exists are stubs."""

import time

import pytest
from judging import CONTEXT

from approvald.analysis.analysis import analyse_text
from approvald.facts import existence
from approvald.policy.policy import Policy
from approvald.rules.resources import resources_made
from approvald.verdict.evaluate import evaluate
from approvald.verdict.situation import Situation

STUBS = {
    "docker": "printf '%s\\n' theirs theirs:latest",
    "podman": 'case "$*" in ps*) exit 125;; esac',
    "psql": "echo theirs",
    "systemctl": 'case "$*" in *theirs*) echo loaded;; *) echo not-found;; esac',
}


@pytest.fixture(autouse=True)
def stubs(tmp_path, monkeypatch):
    for name, text in STUBS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setitem(existence.ENVIRONMENT, "PATH", str(tmp_path))


def verdict_after(making, text):
    effects = [effect for _, effect, _ in analyse_text(making, CONTEXT).effects]
    made = existence.absent(resources_made(effects), CONTEXT.home)
    return evaluate(analyse_text(text, CONTEXT), Situation(made=made), Policy()).verdict


@pytest.mark.parametrize(
    ("making", "removing"),
    [
        ("docker run -d --name NAME -p 80:80 nginx", "docker rm -fv NAME"),
        ("docker run -d --name NAME postgres", "docker exec NAME psql -c 'DROP TABLE orders'"),
        ("docker volume create NAME", "docker volume rm NAME"),
        ("docker network create -d bridge NAME", "docker network rm NAME"),
        ("docker build -t NAME .", "docker rmi NAME"),
        ("createdb -U app NAME", "dropdb NAME"),
        ("createdb NAME", "psql NAME -c 'TRUNCATE orders'"),
        ("psql -c 'CREATE DATABASE NAME'", "psql postgres -c 'DROP DATABASE IF EXISTS NAME'"),
        ("systemd-run --user --unit NAME sleep 9", "systemctl --user stop NAME"),
        ("cp unit ~/.config/systemd/user/NAME.service", "systemctl --user disable --now NAME"),
    ],
)
def test_only_what_was_absent_is_the_sessions_own(making, removing):
    verdicts = [
        verdict_after(making.replace("NAME", name), removing.replace("NAME", name)) for name in ("mine", "theirs")
    ]
    assert verdicts == ["allow", "ask"]


@pytest.mark.parametrize(
    ("making", "text", "expected"),
    [
        ("mount -o loop disk.img /mnt/image", "sudo umount /mnt/image", "allow"),
        ("mount -t proc proc /proc", "umount /proc", "ask"),
        ("podman run --name mine nginx", "podman rm mine", "ask"),
        ("docker run --name mine nginx", "docker rm mine theirs", "ask"),
        ("docker run --name mine nginx", "docker volume rm mine", "ask"),
        ("docker run --name mine nginx", "ssh web docker rm mine", "ask"),
        ("docker run --name mine -v data:/data postgres", "docker exec mine psql -c 'DROP TABLE orders'", "ask"),
        ("docker run --name mine postgres", "docker exec mine psql --host=db -c 'DROP TABLE orders'", "ask"),
        ("docker run --name mine nginx", "DOCKER_CONTEXT=colima docker rm mine", "ask"),
        ("DOCKER_CONFIG=/tmp/other docker run --name mine nginx", "docker rm mine", "ask"),
        ("podman volume create mine", "podman volume rm mine", "allow"),
        ("sudo podman volume create mine", "sudo podman volume rm mine", "ask"),
        ("createdb -h /tmp,db.shop.test mine", "dropdb -h /tmp,db.shop.test mine", "ask"),
        ("createdb mine", "PGHOSTADDR=192.0.2.1 dropdb mine", "ask"),
        ("createdb mine", "dropdb -p 5433 mine", "ask"),
        ("createdb mine", "psql mine -c 'DROP DATABASE theirs'", "ask"),
        ("systemd-run --user --unit mine sleep 9", "systemctl stop mine", "ask"),
    ],
)
def test_it_reaches_nothing_else(making, text, expected):
    assert verdict_after(making, text) == expected


def test_a_silent_engine_is_asked_once_and_by_name(tmp_path, monkeypatch):
    (tmp_path / "docker").write_text(f'#!/bin/sh\necho "$1" >>{tmp_path}/calls; exec /bin/sleep 30\n')
    monkeypatch.setattr(existence, "_SECONDS", 0.5)
    began = time.monotonic()
    making = "export DOCKER_CONTEXT=colima; for n in a b c d; do docker run --name $n x; docker volume create $n; done"
    assert verdict_after(making, "DOCKER_CONTEXT=colima docker rm a") == "ask"
    assert (tmp_path / "calls").read_text() == "--context=colima\n"
    assert time.monotonic() - began < 20
