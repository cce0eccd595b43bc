"""Project tools that run a program in an environment of their own, and package.json scripts."""

import pytest
from judging import verdict
from tables import cases

BLOCKED = r"""
bun -e 'await Bun.$`rm -rf /`'
"""

ASKED = r"""
./vendor/bin/sail down -v
bundle e rake db:drop
bundle exec rake db:drop db:create
dotenvx get
fnm exec --using 20 npm publish
foreman run rails db:drop
go run github.com/pressly/goose/v3/cmd/goose@latest reset
hatch run dev:alembic downgrade base
just --command rm -r src
just --justfile x db-reset
just db reset
lerna exec -- rm -rf src
nix profile wipe-history
nix run nixpkgs#terraform -- destroy
npm dist-tag add a@1 latest
npm run deploy:prod
npm --access public publish
npm -w api run db:reset
npm run -w api db:reset
npm run db:rollback
npm run migration:revert
npm run typeorm -- schema:drop
npm run prisma -- migrate reset
npm pu
npm unpub x
npm distTag rm x y
npm dist-tag rm shop next --dry-run
npm owner rm ada shop --dry-run
npm run db:reset
npm --workspace a publish --access public
npm publish --dry-run=false
npm deprecate a 'old'
npm run db:drop --dry-run
pnpm -s --reporter silent exec prisma migrate reset
pnpm -F api db:reset
pnpm -r publish
poetry --directory x run alembic downgrade base
sail artisan migrate:fresh
uvx --env-file .e twine upload x
volta run npm publish
yarn workspace api prisma migrate reset
yarn workspaces foreach -A exec rm -rf src
yarn npm publish
yarn publish --dry-run
"""

ALLOWED = r"""
sudo -E npm ls
bun test -p 3
eval "$(ssh-agent -s)"; eval "$(direnv export bash)"
export $(cat .env | xargs) && npm start
go run ./cmd/server
go run golang.org/x/tools/cmd/goimports@latest -w .
just --show db-reset
npm run build:production
npm run start:prod
npm run test:e2e -- --grep publish
npm unpublish shop@1.0.0 --dry-run
npm run db:migrate
npm run publish-docs
npm install publish
npm view publish
npm --silent run build
npm "$(./pick)"
npm publish --no-dry-run --dry-run
npm run reboot
set -a; . ./.env; set +a; npm test
yarn workspace web build
yarn workspace web remove a
yarn workspace web unlink a
yarn npm publish --dry-run
"""


@pytest.mark.parametrize(("text", "expected"), cases(block=BLOCKED, ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
