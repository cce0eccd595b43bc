"""MongoDB's and Redis's shells."""

import pytest
from judging import verdict
from tables import cases

ASKED = r"""
arangosh --javascript.execute-string 'db._dropDatabase("x")'
echo "disable 't'; drop 't'" | hbase shell
echo FLUSHALL | redis-cli
echo flushdb | redis-cli -X VERB VERB
echo "flush'db'" | redis-cli
mongo --eval 'db.a.remove({})'
mongosh --eval 'db.a.bulkWrite([{deleteMany:{filter:{}}}])'
mongosh --eval 'db.runCommand({delete:"a",deletes:[{q:{},limit:0}]})'
mongosh shop --eval 'db.dropDatabase()'
mongosh --eval 'db.getCollection("a").drop()'
mongosh --eval 'db["dropDatabase"]()'
mongosh --eval 'db.a.deleteMany( { } )'
mongosh --eval 'db.runCommand({"drop": "a"})'
mongosh -u app -p --eval 'db.dropDatabase()'
redis-cli --cluster del-node a b
redis-cli --name x flushall
redis-cli FT.DROPINDEX idx DD
redis-cli CONFIG GET requirepass
redis-cli -h cache -n 2 flushdb async
redis-cli EVAL "return redis.call('del', unpack(redis.call('keys', '*')))" 0
redis-cli --cluster call cache:6379 FLUSHALL
redis-cli shutdown nosave
redis-cli --tls --sni cache.test flushdb
redis-cli eval 'return redis.pcall(ARGV[1])' 0 flushdb
surreal sql <<< 'REMOVE TABLE t'
zkCli.sh deleteall /a
mongosh shop_test --eval 'db.getSiblingDB("shop").dropDatabase()'
"""

ALLOWED = r"""
mongosh --eval 'db.a.find({note: "db.dropDatabase()"})'
mongosh --eval 'db.a.deleteMany({expired: true})'
redis-cli SET note FLUSHALL
redis-cli DEL session:1
redis-cli -a flushall PING
redis-cli --sni cache.test get flushdb
redis-cli eval "return redis.call('json.get', KEYS[1])" 1 cart
mongosh shop_test --eval 'db.dropDatabase()'
"""


@pytest.mark.parametrize(("text", "expected"), cases(ask=ASKED, allow=ALLOWED))
def test_verdict(text, expected):
    assert verdict(text) == expected
