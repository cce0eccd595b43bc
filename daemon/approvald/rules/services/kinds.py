"""Kinds of harm that many families of tools share."""

from approvald.model.findings import Tier
from approvald.rules.registry import rule
from approvald.rules.services.targets import SCOPE

DISRUPT = rule(
    "services.disrupt",
    "stops, restarts, scales or rolls back something that others may be using",
    tier=Tier.ASK,
    scope=SCOPE,
    reach="network",
    matches=["aws ec2 stop-instances --instance-ids i-1", "kubectl scale deploy/web --replicas=0", "fly apps restart"],
    passes=["aws ec2 start-instances --instance-ids i-1", "kubectl rollout status deploy/web"],
)
DELETE = rule(
    "services.delete",
    "deletes something held by a service",
    scope=SCOPE,
    matches=["stripe customers delete cus_1", "rabbitmqctl purge_queue jobs", "kafka-topics.sh --delete --topic t"],
    passes=["stripe customers list", "kafka-topics.sh --describe --topic delete"],
)
OVERWRITE = rule(
    "services.overwrite",
    "replaces a stored secret or a live setting",
    matches=["vault kv put secret/app key=new", "gh secret set TOKEN --body new"],
    passes=["vault kv list secret/", "gh secret list"],
)
WIDEN_ACCESS = rule(
    "services.widen-access",
    "gives wide or public access",
    safer="give one named account the least that it needs",
    scope=SCOPE,
    reach="network",
    matches=["aws s3api put-bucket-acl --bucket b --acl public-read", "gh repo edit --visibility public"],
    passes=["aws s3api get-bucket-acl --bucket b", "gh repo edit --description text"],
)
REVEAL = rule(
    "services.reveal-secret",
    "prints or creates a secret or a token",
    safer="list the names without their values",
    scope=SCOPE,
    matches=["gh auth token", "kubectl get secret db -o yaml", "aws secretsmanager get-secret-value --secret-id db"],
    passes=["gh auth status", "kubectl get secrets", "aws secretsmanager list-secrets"],
)
DEPLOY = rule(
    "services.deploy",
    "replaces what a live site or service runs",
    safer="deploy a preview, or only build",
    scope=SCOPE,
    reach="network",
    matches=["vercel --prod", "fly deploy", "wrangler deploy"],
    passes=["vercel build --prod", "wrangler deploy --dry-run"],
)
PUBLISH = rule(
    "publish.release",
    "publishes a package, an image or a release",
    safer="try it with --dry-run, or only build the package",
    scope=SCOPE,
    reach="network",
    matches=["npm publish", "twine upload dist/*", "docker push app:1", "./gradlew publish"],
    passes=["npm publish --dry-run", "npm pack", "./gradlew publishToMavenLocal"],
)
WITHDRAW = rule(
    "publish.withdraw",
    "withdraws or hands over something published",
    safer="publish a fixed version instead",
    scope=SCOPE,
    reach="network",
    matches=["npm unpublish left-pad@1.0.0", "cargo yank --version 1.0.0", "crane delete registry.test/app:1"],
    passes=["cargo owner --list", "npm dist-tag ls"],
)
ERASE_DATABASE = rule(
    "database.erase",
    "drops, empties or overwrites a database",
    safer="take a dump first, or use a scratch database",
    scope=SCOPE,
    matches=["dropdb shop", "prisma migrate reset", "rails db:drop", "redis-cli FLUSHALL"],
    passes=["createdb shop", "prisma migrate status", "rails db:migrate", "redis-cli GET flushall"],
)
UNKNOWN_SUBCOMMAND = rule(
    "services.unknown-subcommand",
    "runs a tool that can destroy, with a subcommand that cannot be worked out",
    safer="write the subcommand out",
    matches=["kubectl $(./pick-verb) pod web"],
    passes=["kubectl get $(./pick-kind)"],
)
UNREAD_STATEMENTS = rule(
    "database.unread-statements",
    "gives a database statements that cannot be read beforehand",
    safer="save them to a file, and run that in a separate command",
    matches=['psql -c "$(./make-sql)"', "gunzip -c shop.sql.gz | mysql shop"],
    passes=['psql -c "SELECT * FROM t WHERE id = $(./pick)"'],
)
