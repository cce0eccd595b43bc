"""What it means to delete, write or read a path. Every tool that touches files reports through here."""

import pytest
from judging import verdict
from tables import cases

BLOCKED = r"""
: > /dev/mapper/root
"""

ASKED = r"""
: > var/shop.sqlite3
sudo cp /etc/nginx/nginx.conf.bak /etc/nginx/nginx.conf
rm -rf /var/www/shop
rm /srv/backups/monday.sql
ssh web 'echo x > /var/www/shop/index.html'
printf '[alias]\nst = !./x\n' | tee -a .git/config
cat >> .git/config <<C⏎[core]⏎hooksPath = /tmp/h⏎C
sed -i '/\[core\]/a fsmonitor = ./x' .git/config
python3 -c "open('.git/config','a').write('[core] pager = ./x')"
"""

ALLOWED = r"""
sudo -n true
: > server.log
: > /tmp/scratch.db
cd /var/www/shop && sed -i s/a/b/ app/config.php && rm -rf node_modules
echo x > /srv/shop/src/main.py
sudo cp -p /etc/ssh/sshd_config /etc/ssh/sshd_config.bak-$(date +%F)
git config core.autocrlf false && cat .git/config
echo '[core]' >> /tmp/try/.git/config
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
