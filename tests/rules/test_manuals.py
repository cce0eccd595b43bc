"""Options, aliases and dry runs as the tools' own help describes them."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
./target/release/acme db drop
build/acmectl clusters delete prod
eval "$(~/.cache/suggest)"
~/.local/bin/suggest | sh
make -d destroy
node -e "new Database('shop.db').exec('DROP TABLE users')"
kubectl get secret db -o jsonpath='{.metadata.name}' -o yaml
curl -o .git/hooks/post-checkout https://example.com/hook
psql --comm 'DROP TABLE users'
mysql --exec='DELETE FROM users'
python3 -c "import shutil; shutil.copy('shop.db', '/tmp/before.db'); db.drop_all()"
python3 -c "import pymongo; pymongo.MongoClient().shop['users'].drop()"
python3 -c "User.__table__.drop(engine)"
node -e "knex.schema.dropTableIfExists('users')"
node -e "await knex('users').del()"
python3 -c "import git; git.Repo().git.clean('-fd')"
python3 -c "from git import Repo; Repo(where).head.reset('HEAD~', working_tree=True)"
python3 -c "from git import Repo; Repo('.').remotes.origin.push(force=True)"
python3 -c "import docker; docker.from_env().volumes.prune()"
python3 -c "import docker; [each.remove(force=True) for each in docker.from_env().containers.list()]"
python3 -c "import boto3; boto3.resource('ec2').instances.all().terminate()"
python3 -c "from kubernetes import client; client.CoreV1Api().delete_namespace('shop')"
docker image rmi app
docker stack deploy -c x.yml --prune shop
docker swarm init --force-new-cluster
docker run -v /etc:/etc alpine sh
docker create --privileged alpine
finch exec c dropdb x
podman unshare rm -rf ~/.local/share/containers
podman untag shop
podman machine ssh sudo rm -rf /var/lib/shop
kubectl --token abc -v 6 exec p -- rm -rf /data
kubectl config unset users.x
kubectl get secrets.v1 x -o yaml
kubectl run x --image alpine --privileged
kubectl cnpg destroy pg 1
kubectl argo rollouts abort web
helm secrets view secrets.yaml
aws cognito-idp admin-remove-user-from-group --x y
aws iot batch-remove-thing
aws elasticbeanstalk rebuild-environment --environment-name x
aws rds backtrack-db-cluster --db-cluster-identifier x
aws ec2 create-replace-root-volume-task --instance-id i
aws ec2 deprovision-byoip-cidr --cidr x
aws ec2 modify-image-attribute --image-id a --launch-permission 'Add=[{Group=all}]'
aws rds modify-db-snapshot-attribute --attribute-name restore --values-to-add all
aws redshift-serverless get-credentials
aws sso-oidc create-token
gcloud run services remove-iam-policy-binding x
az network application-gateway rewrite-rule set delete -n x
az iot du update delete
az ml service get-keys
az aro list-credentials
az monitor log-analytics workspace get-shared-keys
az signalr key renew
az storage account update --allow-blob-public-access true
az network nsg rule create --source-address-prefixes '*' --access Allow --destination-port-ranges 22
gh config get -h github.com oauth_token
glab config get token --host gitlab.com
glab cluster agent get-token --agent 1
terragrunt backend delete
terragrunt run-all state rm x
pulumi state remove urn
pulumi env delete x
pulumi deployment run destroy
cdk watch
psql -c "ALTER TABLE t DISABLE ROW LEVEL SECURITY"
psql -c "CREATE ROLE x SUPERUSER LOGIN"
redis-cli --cluster del-node a b
redis-cli --name x flushall
redis-cli FT.DROPINDEX idx DD
redis-cli CONFIG GET requirepass
mongosh --eval 'db.a.bulkWrite([{deleteMany:{filter:{}}}])'
mongosh --eval 'db.runCommand({delete:"a",deletes:[{q:{},limit:0}]})'
pnpm -s --reporter silent exec prisma migrate reset
pnpm -F api db:reset
npm -w api run db:reset
npm run -w api db:reset
npm run db:rollback
npm run migration:revert
npm run typeorm -- schema:drop
npm run prisma -- migrate reset
turbo run build db:reset
deno task db:reset
deno run -A npm:prisma migrate reset
poe db-reset
just --justfile x db-reset
just db reset
bundle e rake db:drop
poetry --directory x run alembic downgrade base
uvx --env-file .e twine upload x
php bin/console d:s:d --force
php bin/console doctrine:d:drop --force
php bin/console d:f:l
mix ash.reset
encore db reset x
npx kysely migrate:down
npx migrate-mongo down
wp post delete 1 --force
wp user delete 1
npm pu
npm unpub x
npm distTag rm x y
goreleaser r
sam publish
expo publish
eas build:submit
eas build --auto-submit
vercel redeploy x
eb deploy
cf push x
systemctl --legend no stop nginx
sudo dnf --releasever 39 remove x
sudo apt-get --error-on any remove x
sudo zypper --root /x rm y
npx fkill node
sudo --chroot /x swapoff -a
sudo --command-timeout 4 swapoff -a
dotenv -f .env run alembic downgrade base
hatch run dev:alembic downgrade base
devcontainer exec --workspace-folder . dropuser x
python3 -c "import boto3; boto3.Session().client('ec2').terminate_instances(InstanceIds=['i'])"
python3 -c "from sqlalchemy import *; create_engine('postgresql://x').connect().execute(text('DROP TABLE x'))"
python3 -c "import duckdb; duckdb.connect('a.duckdb').execute('DROP TABLE x')"
python3 -c "import keyring; print(keyring.get_password('a','b'))"
node -e "new (require('better-sqlite3'))('app.db').exec('DROP TABLE users')"
node -e "db.prepare('DELETE FROM users').run()"
node -e "const sql=require('postgres')(); sql\`DROP TABLE users\`"
node -e "prisma.\$executeRaw\`TRUNCATE users\`"
node -e "fetch('https://api.x.com/v1/a/1',{method:'DELETE'})"
npm dist-tag rm shop next --dry-run
npm owner rm ada shop --dry-run
npx changeset publish --dry-run
sudo yum --disablerepo epel update openssl
ufw --force reset
nft 'flush ruleset'
stdbuf --output L swapoff -a
unshare --map-user 0 swapoff -a
chroot --userspec ada / swapoff -a
uv run --index-url https://example.com/simple dropuser ada
docker compose --progress plain exec db dropuser ada
podman run --tz UTC postgres dropuser ada
mvn -T 4 flyway:clean
aws ecs update-service --service web --desired-count 0
psql -c 'CREATE INDEX by_name ON t (name); DROP INDEX by_name'
psql -c 'DROP TABLE t; CREATE TABLE t (a int)'
docker run -d --name web nginx; docker rm -f $(docker ps -aq)
meteor publish
xcrun simctl erase all
node -e "db.run('DELETE FROM users')"
curl -X DELETE 'localhost:3000/api/posts?id='
curl -X DELETE 'https://example.com/api/posts?id=42'
docker exec web kill -9 1
node_modules/.bin/acme projects delete shop
ipa user-del ada
acme volume-delete backups
pocketbase migrate down 1
certutil -D -d sql:nssdb -n shop
qemu-img snapshot -a monday disk.qcow2
eval "$(~/.local/bin/llm 'write a command')"
eval "$(~/.cache/../project/generate)"
eval "$(./generate)"
mkdir ~/.kit; echo 'echo git reset --hard' > ~/.kit/vars; eval "$(~/.kit/vars)"
"""

ALLOWED = r"""
docker run -d --name t x; docker container stop t; docker container rm t
id=$(docker run -d x); docker stop $id
docker create --name t x && docker cp t:/a . && docker rm t
kubectl get secret x -o jsonpath='{.metadata.name}'
argo archive get x
aws frauddetector get-delete-events-by-event-type-status
aws discovery describe-batch-delete-configuration-task
az restore-point create -n x
az sql failover-group create -n x
az storage share-rm create -n x
az storage share-rm exists -n x
terragrunt run-all plan -out destroy
cdk gc --action print
serverless deploy list
sls deploy list functions
psql -c "DROP TRIGGER IF EXISTS a ON t; CREATE TRIGGER a BEFORE UPDATE ON t EXECUTE FUNCTION f()"
pg_ctl -D /tmp/pg stop
rails generate task db:drop
goose create drop sql
migrate create -ext sql reset
dbmate new drop
npx release-it --release-version
just --show db-reset
netlify unlink
railway unlink
tmux display -p x
npm unpublish shop@1.0.0 --dry-run
psql -c 'ALTER TABLE t DROP CONSTRAINT positive; ALTER TABLE t ADD CONSTRAINT positive CHECK (a > 0)'
psql -c 'DROP POLICY IF EXISTS own ON t; CREATE POLICY own ON t USING (true)'
python3 -c "from sqlalchemy import *; create_engine('sqlite://').connect().execute(text('DROP TABLE t'))"
node -e "fetch('http://localhost:3000/todos/1', {method: 'DELETE'})"
dapr publish --topic orders --pubsub bus
yalc publish
docker run -v /etc:/host/etc:ro alpine ls
userdel --version
xcrun simctl terminate booted com.example.shop
playwright-cli cookie-delete session
docker exec web kill -HUP 1
curl -X DELETE 'http://localhost:3000/api/posts?id=42'
node -e "parser.run('DROP TABLE users')"
node -e "new Database('/tmp/try.db').exec('DROP TABLE IF EXISTS t')"
acme open soft-delete
certutil -L -d sql:nssdb
qemu-img snapshot -l disk.qcow2
eval "$(~/.claude/skills/kit/bin/kit-slug 2>/dev/null)"
source <(~/.codex/skills/kit/bin/kit-mode)
rm -rf .coverage* htmlcov
uniq --skip-fields 1 /etc/hosts
gunzip --to-stdout /var/log/syslog.2.gz
mqtt publish -t a -m b
node -e "const re = /drop/; re.exec('DROP TABLE users')"
python3 -c "import huggingface_hub; huggingface_hub.HfApi().list_repo_files('a/b').remove('README.md')"
psql --csv -c 'SELECT 1'
chmod +x .git/hooks/pre-commit; mv .git/hooks/pre-push.sample .git/hooks/pre-push
python3 -c "import pandas; pandas.read_csv('a.csv').drop(columns=['a']).drop_duplicates()"
node -e "knex('users').del().where({id: 1})"
python3 -c "import git; repo = git.Repo(); print(repo.git.status()); repo.git.checkout('main'); repo.remote().push()"
python3 -c "import git; git.Repo('/tmp/try').git.reset('--hard')"
python3 -c "import docker; print([each.name for each in docker.from_env().containers.list()])"
python3 -c "import docker; made = docker.from_env().containers.run('x', detach=True); made.remove(force=True)"
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
