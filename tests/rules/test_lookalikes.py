"""Everyday commands that come close to a rule, and must raise nothing."""

import pytest
from judging import verdict
from tables import lines

ALLOWED = r"""
rm -rf .yarn/cache .pnpm-store
rm -rf .terraform .terraform.lock.hcl
rm -rf .nx/cache .rollup.cache .swc
rm -rf lib-cov .jest-cache .rpt2_cache
rm -rf .direnv .ccls-cache .clangd
rm -rf cdk.out .aws-sam
rm -rf docs/_build site/.jekyll-cache
cat public_key.pem
cat pubkey.pem
cut -d= -f1 .env
grep -o '^[A-Z_]*' .env
sed 's/=.*/=***/' .env
awk -F= '{print $1}' .env
export $(grep -v '^#' .env | xargs)
export $(cat .env | xargs) && npm start
curl -X DELETE http://localhost:3000/api/todos/abc123
RAILS_ENV=test bin/rails db:reset
rm -rf test-output
curl -H 'Authorization: Bearer '$OPENAI_API_KEY https://openrouter.ai/api/v1/models
curl -sH "Authorization: Bearer $OPENAI_API_KEY" https://llm.x.test/v1/models
aws rds create-db-instance --no-deletion-protection
rm -rf venv311
python - <<'E'⏎new = '''⏎# it's a test⏎db.drop_all()⏎'''⏎open('t.py','a').write(new)⏎E
cat > r.py <<'E'⏎import requests,os⏎print(requests.delete('http://httpbin.org/delete').status_code)⏎E⏎python r.py
cat > r.py <<'E'⏎import sqlite3⏎c=sqlite3.connect('t.db'); c.execute('DROP TABLE IF EXISTS t')⏎E⏎python r.py
curl -X DELETE localhost:8000/items/$(cat id)
rm -rf .next node_modules/.vite && npm run dev
find . | grep -E "(__pycache__|\.pyc$)" | xargs rm -rf
find . -name node_modules -prune -exec rm -rf '{}' +
find . -type f -name '*.py[co]' -delete -o -type d -name __pycache__ -delete
find -L . -name '*.pyc' -delete
find . -name '*.go' | xargs gofmt -w
find . -name '*.py' | grep -v test | xargs wc -l
find src -name '*.js' -exec rename 's/\.js$/.ts/' {} +
sed -i '5a\    e = 1' a.py
sed -i 's/a/e/;s/w /x/' a
sed -i -e '/^import/i\' -e 'we /x' a
sed -n '/def e/,/^e /p' a
sed -E 's/(a|b)e$/\1/' a
sed 's/$/ e/' a
sed -i '10c\e x' a
sed -i '' -e 's#/usr/w /x#y#' a
sed -n 'y/abc/xye/;p' a
sed -i '/x/{n;s/a/b/}' a
sed -i ':e;N;$!be;s/\n/ /g' a
sed '\|/usr/e |d' a
sed -i '/foo/a\⏎else:⏎e = 1' a.py
sed -i 's/a/b\⏎e = 2/' a.py
gzip -9 dist/a.js
gzip -dc /var/log/syslog.2.gz | grep a
mv .env.example .env
mv .env .env.bak
mv server.key certs/
mv key.pem certs/
ln -s ../../.env .env
ln -sf ~/.nvm/versions/node/v20/bin/node ~/bin/node
sudo -n true
sudo -u postgres psql -c '\l'
sudo docker ps
sudo make -n install
sudo env | grep PATH
sudo sh -c 'echo $HOME; ls ~'
sudo -E npm test
sudo pip install a
sudo tail /var/log/syslog
sudo ss -ltnp
docker run -d --name t nginx && sleep 1; docker rm -f t
docker run --rm -v ~/.aws:/root/.aws:ro amazon/aws-cli s3 ls
docker run --rm bitnami/kubectl version
docker run -d vault server -dev
docker run --rm -v /etc/localtime:/etc/localtime:ro a date
kubectl describe node | grep -i taint
gh run view --log-failed | grep -i delete
git fetch origin +refs/pull/1/head:pr1
git fetch --force origin 'refs/tags/*:refs/tags/*'
git fetch git@github.com:a/b.git main
git show HEAD~1:src/key.ts
git show :2:a.py
git stash show -p | git apply -R --check
git diff main...HEAD | git apply -R --cached
git diff a~1 a | patch -R -p1
git subtree push --prefix dist origin gh-pages
kill -9 $(lsof -t -i:3000) 2>/dev/null
lsof -ti tcp:5173 | xargs -r kill
lsof -t -i :$PORT | xargs kill
kill $(lsof -t a.db)
kill $(pgrep -f 'vite --port')
npm run build:production
npm run start:prod
npm run test:e2e -- --grep publish
make prod
make publish-docs-check
yarn workspace web build
yarn workspace web remove a
yarn workspace web unlink a
go run ./cmd/server
go run golang.org/x/tools/cmd/goimports@latest -w .
rtk git status
asciinema rec -c 'git log'
pip download git rm
apt-file search git reset
rails c -s <<< 'User.delete_all'
python - <<'E'⏎from sqlalchemy import *⏎e=create_engine('sqlite:///:memory:')⏎m=MetaData(); m.drop_all(e)⏎E
cat > r.py <<'E'⏎import os,shutil⏎os.makedirs('pkg',exist_ok=True)⏎shutil.rmtree('pkg')⏎E⏎python r.py
node -e "const {readFileSync: r}=require('fs'); console.log(r('a','utf8'))"
node -e "const { a: b } = await import('./a.js'); b()"
curl -s localhost:3000/api/reset-password -d a=b
curl -s "https://api.github.com/search/code?q=a" -H "Authorization: token ${GH_TOKEN}"
echo '{"a":1}' | curl -d @- x.test
sftp h <<< 'ls'
sftp h <<< 'put a.txt'
update a b
jq --arg k v '.a.key=$k' a.json
rg --color never process.env src
rg -n 'token' ~/project
grep -rn TODO ~
grep -c '' /etc/passwd
approvalctl check -- 'git push -f'
approvalctl memory pending; approvalctl skills diff 1
approvalctl config check; approvalctl doctor; approvalctl --version
"""


@pytest.mark.parametrize("text", lines(ALLOWED))
def test_is_allowed(text):
    assert verdict(text) == "allow"
