import grp
import os

import pytest

from approvald.analysis.analysis import analyse_text
from approvald.model.context import Context
from approvald.model.disk import Disk
from approvald.policy.policy import Policy
from approvald.verdict.evaluate import evaluate
from approvald.verdict.situation import Situation

SNAP = "/usr/lib/snapd/snap-confine --classic snap.tool.tool /usr/lib/snapd/snap-exec"
UNSEEN, SHELL = "code.unseen-as-root", "code.root-shell"


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("sudo ./binary", UNSEEN),
        ("sudo env PATH=. binary", UNSEEN),
        ("sudo -u ada nice ./binary", UNSEEN),
        ("sudo ./builds.sh", UNSEEN),
        ("sudo python3 -m module", UNSEEN),
        ("sudo python3", UNSEEN),
        ("su -s ./binary -c true", UNSEEN),
        ("sudo env PATH=.:/usr/bin ls", UNSEEN),
        ("PATH=.:/usr/bin sudo ls", None),
        ("PATH=.:/usr/bin sg docker -c ls", UNSEEN),
        ("sudo python3 -c 'import os, module'", UNSEEN),
        ("""sudo python3 -c 'exec(open("module.py").read())'""", UNSEEN),
        ("""sudo node -e 'require("./x.js")'""", UNSEEN),
        ("sudo python3 -c 'import os; print(os.getuid())'", None),
        ("sudo python3 -m unittest", UNSEEN),
        ("sudo pip3 install .", UNSEEN),
        ("sudo pytest", UNSEEN),
        ("sudo pip install -e .", UNSEEN),
        ("sudo npm install", UNSEEN),
        ("sudo npm install -g pnpm; sudo pip install -r ./requirements.txt; sudo git status", None),
        ("sudo awk -f report.awk", UNSEEN),
        ("sudo LD_PRELOAD=./x.so id", UNSEEN),
        ("EDITOR=./binary sudoedit /mnt/x", UNSEEN),
        ("sg docker -c 'python3 -c pass'", UNSEEN),
        ("sg docker -c 'cd sub && docker compose up -d'", None),
        ("sudo ./lists.sh", None),
        ("sudo python3 -m http.server 80", None),
        ("sudo python3 -c 'print(1)'", None),
        ("ssh host sudo make install", None),
        ("./binary; make install", None),
        ("sudo sh guesses.sh", "files.delete-unknown"),
        ("sh guesses.sh", None),
        ("pkexec", SHELL),
        ("newgrp docker", SHELL),
        ("sg docker", SHELL),
        ("sg docker -c 'docker ps'", None),
        (f"sg -l {grp.getgrgid(os.getgid()).gr_name} ./binary", UNSEEN),
        ("sg run -p 'rm -rf $A' src", None),
        (f"{SNAP} go build", None),
        (f"{SNAP} kubectl delete namespace shop", "any"),
        (f"{SNAP} --command=shell go", "code.opaque"),
    ],
)
def test_what_runs_outside_the_guard_is_read_or_asked_about(tmp_path, text, rule):
    files = {"binary": "\x7fELF\0", "ls": "\x7fELF\0", "module.py": "", "builds.sh": "make\n", "lists.sh": "ls\n"}
    for name, content in (files | {"guesses.sh": 'rm -r "$(./binary2)"\n'}).items():
        (tmp_path / name).write_text(content)
    context = Context(str(tmp_path), {}, "/home/user", disk=Disk(), watched=True, follows_every_script=True)
    found = [finding.rule.id for finding in evaluate(analyse_text(text, context), Situation(), Policy()).findings]
    assert bool(found) == bool(rule) and rule in (None, "any", *found)
