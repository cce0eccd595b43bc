"""Tidying up, and the losses that look like it."""

import pytest
from judging import verdict
from tables import cases

from approvald.analysis.analysis import analyse_text
from approvald.model.context import Context

BLOCKED = r"""
cmake -E rm -rf /usr
cmake -E remove_directory ~
cmake -E chdir / cmake -E rm -r etc
cmake -E env CI=1 --unset=LANG reboot
"""

ASKED = r"""
cmake -E rm -R -- docs
cmake -E remove_directory build src
cmake -E remove -f ~/letter.odt
cmake -E time git reset --hard
cmake -E rename .git /tmp/history
cmake -E copy aliases.sh ~/.bashrc
cmake -E cat ~/.netrc
: > var/shop.sqlite3
truncate --size 0 ledger.duckdb
cp /dev/null store/orders.db
find /tmp -mtime -3 -delete
find /tmp ! -mtime +3 -delete
find /tmp -mtime +3 -o -delete
find -L /tmp -mtime +3 -delete
find ~/Downloads -mtime +30 -delete
rm -r src/lru_cache
rm -r bin
rm -r cypress/e2e
rm -r ~/.npm-global
rm -r ~/.cache
rm -r /opt/homebrew/lib/node_modules
ssh web 'rm -r /var/www/shop/uploads'
cp check.sh ~/.claude/hooks/
echo '{}' > ~/.cursor/hooks.json
strings /dev/mem
dd if=/dev/kmem of=/tmp/kernel.bin
mdadm --zero-super /dev/sdc2
mdadm --sto /dev/md1
aws s3 sync site s3://assets --del
qemu-nbd -c /dev/nbd2 guest.img
nbd-client store.test 10809 /dev/nbd1
pvecm delnode rack3
pvesm free local:vm-7-disk-0
pvesh delete /nodes/rack1/qemu/7
ha-manager remove vm:7
gh repo create shop --public -s .
"""

ALLOWED = r"""
cmake -E rm -rf build
cmake -E remove_directory /tmp/stage
cmake -E remove -f CMakeCache.txt
cmake -E chdir build ctest
cmake -E echo rm -rf /
cmake -E make_directory out/bin
cmake --build build --target clean
: > server.log
: > /tmp/scratch.db
cp seed.db app.db
find /tmp -type f -atime +10 -delete
find /var/tmp/ -mtime +2 -exec rm -r {} +
rm -r .lint-cache api/bin/Release cypress/videos dist-ssr
rm *.fls *.synctex.gz
rm -r .plasmo .uv_cache web/.shadow-cljs
rm -r ~/.npm ~/miniconda3/pkgs ~/.gradle/daemon
ssh web 'cd /var/www/shop && rm -r node_modules .next && npm ci'
cat ~/.claude/hooks/check.sh
mdadm --examine --scan
aws s3 sync site s3://assets --debug
qemu-nbd --list -k /tmp/nbd.sock
nbd-client -c /dev/nbd1
pvecm nodes
pvesh get /cluster/resources
gh repo create shop --private -s .
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected


def test_stale_files_are_not_swept_from_the_temp_directory_that_holds_the_project():
    context = Context(cwd="/tmp/shop", env={}, home="/home/user")
    assert analyse_text("find /tmp -mtime +5 -delete", context).findings
    assert not analyse_text("find /var/tmp -mtime +5 -delete", context).findings
