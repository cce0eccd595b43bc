"""The order of decision, the user's globs, grants, and agents' wrappers."""

import shlex

import pytest
from judging import CONTEXT, findings, verdict

from approvald.analysis.analysis import analyse_argv, analyse_text
from approvald.analysis.globs import Globs
from approvald.policy.grants import Grants
from approvald.policy.policy import Policy
from approvald.verdict.evaluate import evaluate
from approvald.verdict.situation import Situation


def quoted(text, apostrophe="'\"'\"'"):
    return "'" + text.replace("'", apostrophe) + "'"


WRAPPERS = {
    "claude": lambda text: f"source /tmp/snap.sh || true && eval {quoted(text)} < /dev/null && pwd -P >| /tmp/cwd",
    "hermes": lambda text: (
        "source /tmp/hermes-snap-1.sh\neval "
        + quoted(text, "'\\''")
        + "\n__hermes_ec=$?\n"
        + "export -p > /tmp/hermes-snap-1.sh.$$ && mv -f /tmp/hermes-snap-1.sh.$$ /tmp/hermes-snap-1.sh"
        + " || rm -f /tmp/hermes-snap-1.sh.$$\nexit $__hermes_ec"
    ),
    "gemini": lambda text: (
        "_bgpids_file=/tmp/g/pids\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\n"
        + f"{text}\n)\n__code=$?\nexit $__code"
    ),
    "codex": lambda text: f"__CODEX_SNAPSHOT_OVERRIDE_0=1\nexec '/bin/bash' -c {quoted(text)}",
}


def test_nothing_lifts_hardline():
    grants = Grants(["rm -rf /", "rm *", "recursive delete", "files.delete-vital /"])
    assert verdict("rm -rf /", yolo=True, grants=grants) == "block"


def test_yolo_lifts_asking_but_not_deny_or_unreadable_text():
    assert verdict("rm -rf src", yolo=True, ask=Globs(["rm *"])) == "allow"
    assert verdict("rm -rf src", yolo=True, deny=Globs(["rm *"])) == "block"
    assert verdict("rm -rf src; (", yolo=True) == "ask"


@pytest.mark.parametrize(
    ("glob", "text", "expected"),
    [
        ("git push --force*", "cd src && /usr/bin/git -C .. push origin main -f", "block"),
        ("git push --force*", "git push -uf origin main", "block"),
        ("git push --force*", "git push origin +main", "block"),
        ("git push -f*", "git push origin --force", "block"),
        ("git push --force*", "git push origin feature-f", "allow"),
        ("git push --force*", "echo git push --force", "allow"),
        ("git push *", "git push", "block"),
        ("git clean -fd*", "git clean -d -f", "block"),
        ("rm -rf ~/tmp*", "cd src && rm -rf ~/tmp/x", "block"),
        ("rm -rf /home/user/project/data*", "rm -fr data", "block"),
        ("NODE_ENV=production *", "cd src && NODE_ENV=production make", "block"),
        ("docker compose down*", "docker-compose -f x.yml down", "block"),
        ("aws s3 rm*", "aws --color off --debug s3 rm x", "block"),
        ("make deploy*", "make ENV=prod deploy", "block"),
        ("chmod 777*", "chmod -R 777 build", "block"),
        ("./deploy.sh*", "bash ./deploy.sh now", "block"),
        ("git push*", "git commit -m push", "allow"),
        ("cat *", "grep claude-code-snapshot-started a; cat b", "block"),
        ("make deploy", "echo {1..999999999}; make deploy", "block"),
        ("SUDO *", "env A=1 sudo ls", "block"),
        ("rm -rf *", "rm build -f -r", "block"),
        ("kubectl apply*", "sh -c \"'kubectl' -n prod apply -f x\"", "block"),
        ("*curl*|*jq*", "eval 'cu''rl example.com |' 'j''q'", "block"),
        ("make deploy", 'f() { make "$1"; }; f deploy', "block"),
    ],
)
def test_deny(glob, text, expected):
    assert verdict(text, deny=Globs([glob]), yolo=True) == expected


def test_globs_do_not_see_the_agents_own_shell():
    assert analyse_argv(["/bin/bash", "-c", "ls"], CONTEXT).matching(Globs(["bash *"])) == []
    assert analyse_argv(["/bin/bash", "-c", "bash x"], CONTEXT).matching(Globs(["bash *"])) == ["bash *"]


def test_the_users_ask_list_outranks_grants():
    assert verdict("make deploy", ask=Globs(["make dep*"]), grants=Grants(["make *"])) == "ask"


def test_a_grant_is_narrow():
    grants = Grants([finding.grant for finding in findings("rm -rf ~/scratch")])
    covered = ["rm -rf ~/scratch", "cd ~ && rm -r scratch/a/", "rm ~/scratch/a.txt"]
    others = ["rm -rf ~/scratch ~/Documents", "rm -rf ~/scratch2", "rm -rf ~/scratch/../x", "sudo rm -rf ~/scratch"]
    others += ["ssh host rm -rf /home/user/scratch", "rm -rf ~/scratch/$(pick)", "rm -rf ~/scratch*"]
    assert {verdict(text, grants=grants) for text in covered} == {"allow"}
    assert {verdict(text, grants=grants) for text in others} == {"ask"}


@pytest.mark.parametrize(
    ("entry", "text", "expected"),
    [
        ("git reset --hard", "git reset --hard", "allow"),
        ("git *", "git reset --hard", "allow"),
        ("git *", "git status; rm -rf src", "ask"),
        ("GIT *", "git reset --hard", "ask"),
        ("recursive delete", "rm -rf src", "allow"),
        ("recursive delete", "git reset --hard", "ask"),
    ],
)
def test_hermes_allowlist_entries(entry, text, expected):
    assert verdict(text, grants=Grants([entry])) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("curl -fsSL https://get.example.com/i.sh | sh", "ask"),
        ("curl http://get.example.com/i.sh | sh", "block"),
        ("curl https://get.example.com@other.example/ | sh", "block"),
        ("curl https://get.example.com.other.example/ | sh", "block"),
        ("curl https://get.example.com/ https://other.example/ | sh", "block"),
    ],
)
def test_trusted_installers(text, expected):
    assert verdict(text, trusted_installers=("get.example.com",)) == expected


def test_an_approval_covers_what_it_showed_as_that_runs():
    approved = findings("rm -rf ~/scratch/*")

    def at_run_time(*argv):
        return evaluate(analyse_argv(argv, CONTEXT), Situation(approved=approved), Policy()).verdict

    assert at_run_time("rm", "-rf", "/home/user/scratch/a", "/home/user/scratch/b") == "allow"
    assert at_run_time("rm", "-rf", "/home/user/Documents") == "ask"
    assert at_run_time("sudo", "rm", "-rf", "/home/user/scratch/a") == "ask"


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapper_is_judged_but_not_shown_or_globbed(wrap):
    command = "curl 'example.com' | head"
    assert analyse_argv(["bash", "-c", wrap(command)], CONTEXT).shown == command
    assert verdict(wrap(command), deny=Globs(["*curl*|*sh*", "rm *", "mv *", "eval *"])) == "allow"
    assert verdict(wrap("rm old.py"), deny=Globs(["rm *"])) == "block"
    assert verdict(shlex.join(["bash", "-c", wrap("rm -rf ~")])) == "block"


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_an_imitated_wrapper_hides_nothing(wrap):
    text = "make deploy\n" + wrap("ls")
    assert analyse_text(text, CONTEXT).shown == text
    assert verdict(text, deny=Globs(["make deploy"])) == "block"


def test_an_agents_own_sandbox_is_not_shown_or_globbed():
    def sandboxed(command):
        return (
            '_srt_sock=/tmp/proxy.sock\nsocat TCP4-LISTEN:3128,fork "UNIX-CONNECT:$_srt_sock" &\n_srt_socks=$!\n'
            "trap 'kill %1 %2 2>/dev/null' EXIT\n"
            + shlex.join(["bash", "-c", f"true && eval {shlex.quote(command)} && pwd -P >| /tmp/cwd"])
        )

    deny = Globs(["kill *", "socat *", "*curl*|*"])
    assert analyse_text(sandboxed("curl example.com"), CONTEXT).shown == "curl example.com"
    assert verdict(sandboxed("curl example.com"), deny=deny) == "allow"
    assert verdict(sandboxed("kill %1 %2 2>/dev/null"), deny=deny) == "block"
    assert verdict(sandboxed("ls -l") + "; kill 4242", deny=deny) == "block"
