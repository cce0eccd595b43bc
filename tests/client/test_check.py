"""`approvalctl check` and `rules`, which need no daemon."""

import json
import os
import signal

import pytest


@pytest.mark.parametrize(
    ("command", "status"),
    [(["ls"], 0), (["rm -rf ~/Documents"], 1), (["rm", "-rf", "/"], 3), (["echo", "; reboot"], 0)],
)
def test_exit_codes(machine, command, status):
    machine.ctl("check", "--no-probe", "--", *command, status=status)
    assert not machine.state.exists()


def test_an_option_after_shell_text_does_not_make_it_harmless(machine):
    assert "options before it" in machine.ctl("check", "rm -rf /", "--json", status=2).stderr
    (machine.project / "my tool").touch()
    machine.ctl("check", "./my tool", "--json")


def test_explains_the_finding(machine):
    arguments = ("--no-probe", "--cwd", "/srv/app", "ls && rm -rf ../data")
    (finding,) = json.loads(machine.ctl("check", "--json", *arguments, status=1).stdout)["findings"]
    assert (finding["part"], finding["target"]) == ("rm -rf ../data", "/srv/data")
    shown = machine.ctl("check", *arguments, status=1).stdout
    assert all(finding[key] in shown for key in ("rule", "part", "target", "safer", "scope"))
    assert finding["reason"] in machine.ctl("rules", finding["rule"]).stdout


def test_batch_echoes_each_line_and_names_bad_ones(machine):
    lines = '\ufeff{"command": "ls", "n": 1}\r\n\nnot json\n{"cmd": "ls"}\n{"command": "reboot"}'
    result = machine.ctl("check", "--batch", "--no-probe", input=lines, status=2)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [row.get("verdict") for row in rows] == ["allow", None, None, "block"]
    assert rows[0]["n"] == 1 and rows[0]["us"] > 0
    assert "line 3: not JSON" in result.stderr and "line 4: expected" in result.stderr
    assert machine.run("sh", "-c", "approvalctl check --batch <&-").returncode == 2


def test_says_why_a_finding_was_dropped(machine):
    (machine.project / "x.sh").write_text('rm -rf "$(pick)"\n')
    (dropped,) = json.loads(machine.ctl("check", "--json", "sh x.sh").stdout)["dropped"]
    assert (dropped["rule"], dropped["exemption"]) == ("files.delete-unknown", "seen-later")
    assert f"{dropped['why']} (seen-later)" in machine.ctl("check", "sh x.sh").stdout
    assert "dropped" not in machine.ctl("check", "--shell-only", "sh x.sh", status=1).stdout


def test_a_batch_line_may_give_its_directory(machine):
    places = [str(machine.home), "..", None, "missing", 7]
    lines = "\n".join(json.dumps({"command": "rm -rf *", "cwd": cwd}) for cwd in places)
    result = machine.ctl("check", "--batch", input=lines, status=2)
    verdicts = [json.loads(line).get("verdict") for line in result.stdout.splitlines()]
    assert verdicts == ["block", "block", "allow", None, None]
    assert "missing is not a directory" in result.stderr and 'line 5: "cwd" must be' in result.stderr


def test_a_running_daemon_gives_the_same_explanation_without_the_rules_being_loaded(machine):
    def explain(*options):
        env = machine.env | {"FOLDER": "../Documents", "PYTHONPROFILEIMPORTTIME": "1"}
        result = machine.ctl("check", *options, 'rm -rf "$FOLDER"', status=1, env=env)
        return result.stdout, "approvald.rules" in result.stderr

    machine.folder("Documents")
    cases = ([], ["--json"], ["--no-probe", "--shell-only"])
    alone = [explain(*options) for options in cases]
    machine.ctl("daemon", "start")
    assert all(has_loaded_rules for _, has_loaded_rules in alone)
    assert [explain(*options) for options in cases] == [(output, False) for output, _ in alone]


def test_another_config_than_the_daemons_is_followed(machine):
    machine.ctl("daemon", "start")
    (machine.folder("other/approvald") / "config.yaml").write_text("approvals: {deny: ['ls*']}")
    machine.ctl("check", "ls", status=3, env=machine.env | {"XDG_CONFIG_HOME": str(machine.home / "other")})


def test_a_stalled_daemon_is_not_waited_for(machine):
    machine.ctl("daemon", "start")
    os.kill(pid := machine.call("status")["pid"], signal.SIGSTOP)
    try:
        machine.ctl("check", "ls")
    finally:
        os.kill(pid, signal.SIGCONT)


def test_foretells_the_file_guards_question_about_what_undo_cannot_save(machine):
    machine.config.write_text("undo: {max_size_mb: 1}\n")
    (machine.project / "big.csv").write_bytes(os.urandom(3_000_000))
    assert "undo cannot save" in machine.ctl("check", "echo x >big.csv", status=1).stdout
