"""`rules:` and `.approvald.yaml`: what is accepted, and what a mistake is told."""

import os

import pytest

from approvald.base.errors import UserError
from approvald.config.editing import with_grants
from approvald.config.parsing import parse_config
from approvald.config.project_file import parse_project, read_project_text
from approvald.model.disk import Disk

OWN = 'rules:\n  wipe:\n    reason: erases a tenant\n    commands: ["acme wipe*"]\n'


@pytest.mark.parametrize("parse", [parse_config, parse_project])
@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("approvals:\n  denny: [x]", "line 2: unknown key approvals.denny; did you mean deny?"),
        ("deny: [x]", "line 1: deny belongs under `approvals:`"),
        ("approvals:\n  rules: {}", "line 2: rules belongs at the top level"),
        ("rules: [git.discard]", "line 1: rules must hold `NAME: allow`"),
        ("rules:\n  git.force-psh: deny", "line 2: rules.git.force-psh: there is no such built-in rule; did you mean"),
        ("rules:\n  git.discard: never", "must be one of allow, ask, deny, not 'never'"),
        ("rules:\n  git.discard:", "must be one of allow, ask, deny"),
        ("rules:\n  git.discard: ask\n  git.discard: deny", "line 3: rules.git.discard is repeated"),
        ("rules:\n  git.discard: {commands: [x]}", "takes only a verdict"),
        ("rules:\n  files.delete-vital: allow", "it is hardline"),
        ("rules:\n  disk.format: ask", "it is hardline"),
        ("rules:\n  guard.hand-off: allow", "protects the guard"),
        ("rules:\n  code.unreadable: allow", "protects the guard"),
        ("rules:\n  wipe: {commands: [x]}", "needs a reason"),
        ("rules:\n  a b: {commands: [x], reason: y}", "letters, digits"),
        (OWN + "    verdict: allow", "go in command_allowlist"),
        (OWN + "    mathces: [x]", "line 5: unknown key rules.wipe.mathces; did you mean matches?"),
        (OWN + "    matches: [acme purge]", "the example 'acme purge' is under matches, but the rule misses it"),
        (OWN + "    passes: [sudo acme -v wipe]", "is under passes, but is stopped"),
    ],
)
def test_a_mistake_is_named(parse, text, error):
    with pytest.raises(UserError) as raised:
        parse(text)
    assert error in str(raised.value)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("approvals:\n  mode: off", "line 2: only your own config can set approvals.mode"),
        ("notify:\n  command: x", "only your own config can set notify"),
        ("version: 1", "unknown key version; the keys here are approvals, command_allowlist, rules"),
        (BOMB, "more than 2000 values"),
        ("rules: &a {x: *a}", "more than 2000 values"),
        ("approvals:\n  deny: |\n" + "    x\n" * 3000, "more than 2000 values"),
        (f"approvals:\n  deny: ['*{'?' * 600}x']", "wildcards"),
        ('approvals:\n  deny: ["\\ud800"]', "no character"),
        (f"approvals:\n  deny: [{'x' * 5000}]", "longer than"),
        ("[" * 5000, "nested too deeply"),
        ("approvals: !!python/object/apply:os.system [true]", "must hold"),
    ],
    ids=lambda text: text[:20],
)
def test_a_project_is_held_to_its_keys_and_sizes(text, error):
    with pytest.raises(UserError, match=error):
        parse_project(text)


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "not a regular file"),
        (lambda path: path.symlink_to("gone"), "not a regular file"),
        (lambda path: path.symlink_to("/dev/zero"), "leads out of the project"),
        (lambda path: path.write_bytes(b"#" * 10**6), "larger than 64 KB"),
        (lambda path: path.write_bytes("rules:".encode("utf-16")), "not UTF-8"),
    ],
)
def test_only_a_small_regular_file_is_read(tmp_path, make, error):
    make(path := tmp_path / ".approvald.yaml")
    with pytest.raises(UserError, match=error):
        read_project_text(str(path), Disk())


def test_a_file_saved_on_windows_is_the_same():
    assert parse_project("\ufeff" + OWN.replace("\n", "\r\n")) == parse_project(OWN)


def test_a_grant_is_added_beside_rules():
    assert parse_config(with_grants(OWN, ["git.clean /x"])).rules == parse_config(OWN).rules
