"""Programs that no handler knows, judged by what tools have in common."""

import pytest
from judging import verdict
from tables import cases

BLOCKED = r"""
/bin/r? -rf /
alias tidy='rm -rf'; tidy /usr
clean() { rm -rf "$1"; }; clean ~
echo 'rm -rf ~' > /tmp/x.sh; chmod +x /tmp/x.sh; /tmp/x.sh
some-launcher --quiet -- rm -rf /
"""

ASKED = r"""
$(pick) -rf src
./deploy.sh destroy
./target/release/acme db drop
acme volume-delete backups
acme --profile prod db drop shop
acme delete-cluster prod
arch -x86_64 git reset --hard
build/acmectl clusters delete prod
encore db reset x
expo publish
frobnicate --input=/etc/gshadow
meteor publish
mpirun -n 1 rm -r /scratch/data
node_modules/.bin/acme projects delete shop
npx payload migrate:fresh
npx kysely migrate:down
nvm exec 20 npm publish
perf stat git reset --hard
pocketbase migrate down 1
repo forall -c 'git reset --hard'
retry -t 3 git push -f
rtk git reset --hard
rustup run stable cargo publish
srun rm -r /scratch/data
ssh-agent git push -f
"""

ALLOWED = r"""
acme open soft-delete
acme add 'delete the old thing'
acme create delete
acme cache purge
acme clusters delete prod --dry-run
acme open fix-delete-button
acme task claim delete-button
apt-cache policy a
apt-file search git reset
asciinema rec -c 'git log'
atq
dapr publish --topic orders --pubsub bus
echo hi > "$(pick)"
eval "$(~/.claude/skills/kit/bin/kit-slug 2>/dev/null)"
frobnicate --note 'leave /etc/shadow alone'
fusermount -u mnt
mqtt publish -t a -m b
mysqldump --add-drop-table shop
pg_dump --clean shop
playwright-cli cookie-delete session
pytest -k delete
rtk git status
source <(~/.codex/skills/kit/bin/kit-mode)
sudo ss -ltnp
yalc publish
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
