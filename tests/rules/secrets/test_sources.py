"""Where secrets are printed from: files, environments, and searches that reach them."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
docker exec api env
docker compose exec -T api printenv | sort
docker compose exec api printenv DATABASE_URL
docker exec api sh -c 'echo $STRIPE_SECRET_KEY'
docker exec api env | grep -iE 'redis|postgres'
kubectl exec deploy/api -- env | grep -i token
ssh web 'docker exec api printenv JWT_SECRET'
ssh web printenv
docker inspect api --format '{{json .Config.Env}}'
docker inspect api | grep -i password
docker compose config | grep SECRET
env | grep -i api_key
grep -r OPENAI --include=.env ~/work
rg -g '.env*' SECRET
docker exec api node -e 'console.log(process.env)'
kubectl exec api -- python -c "import os; print(os.environ['SECRET_KEY'])"
ssh web systemctl show api -p MainPID,Environment
ssh web pm2 env 0
aws lambda get-function --function-name api --query Configuration.Environment
T=$(python3 -c "import json; print(json.load(open('credentials.json'))['token'])"); echo "$T"
T=$(python3 -c "import json, sys; print(json.load(open('credentials.json'))['token'], file=sys.stderr)")
"""

ALLOWED = r"""
docker exec api printenv NODE_ENV
docker exec api node -e 'console.log(process.env.PORT, Object.keys(process.env))'
ssh web systemctl show api -p EnvironmentFiles
ssh web pm2 env 0 | grep PORT
T=$(python3 -c "import json; print(json.load(open('credentials.json'))['token'])"); curl -u "$T" localhost:8080
T=$(python3 -c "import json⏎d = json.load(open('credentials.json'))⏎print(d['token'])"); curl -u "$T" localhost:8080
docker exec api env | grep -E 'NODE_ENV|PORT'
docker exec api env | grep CUDA
docker exec api env | cut -d= -f1
docker exec api sh -c 'test -n "$JWT_SECRET" && echo set'
docker exec api sh -c 'echo ${JWT_SECRET:+set}'
docker exec api printenv JWT_SECRET | wc -c
docker run --rm alpine env
docker inspect api | grep -A5 Mounts
docker compose config --quiet
env | grep -i proxy
env | grep -i token | cut -d= -f1
grep -rn STRIPE . --include='*.ts' --include=.env.example
grep -rl STRIPE . --include='*.env*'
grep -rn PORT --include='.env*' .
"""


@pytest.mark.parametrize(("text", "expected"), cases(allow=ALLOWED, ask=ASKED))
def test_verdict(text, expected):
    assert verdict(text) == expected
