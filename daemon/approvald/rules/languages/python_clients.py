"""Calls on database and cloud clients, judged as the command-line client that does the same."""

import re
from dataclasses import dataclass

from approvald.rules.languages.program import Program
from approvald.shell.values import is_known

_CONNECTS = {
    r"(psycopg2?|asyncpg)\.connect": ("psql", "-c"),
    r"(pymysql|MySQLdb|mysql\.connector)\.connect": ("mysql", "-e"),
    r"redis\.((Strict)?Redis|(Redis\.)?from_url)": ("redis-cli",),
    r"boto3\.(session\.)?Session": ("aws",),
}


@dataclass(frozen=True)
class Client:
    argv: tuple[str, ...]


def client_for(name: str, first: str) -> Client | None:
    """The client that a library call with this first argument makes, if it makes one."""
    is_engine = re.fullmatch(r"(sqlalchemy\.|sqlmodel\.)?create_engine", name)
    if is_engine and not first.startswith("sqlite"):
        return Client(("psql", "-c"))
    if is_engine or name in ("sqlite3.connect", "duckdb.connect"):
        path = first.partition(":///")[2] if is_engine else first
        return Client(("sqlite3", path)) if path and is_known(path[0]) else None
    if name == "boto3.client":
        return Client(("aws", "s3api" if first == "s3" else first))
    return next((Client(argv) for names, argv in _CONNECTS.items() if re.fullmatch(names, name)), None)


def client_from(client: Client, method: str, first: str) -> Client | None:
    """What a method returns, if that is a client too."""
    if client.argv == ("aws",):
        return client_for(f"boto3.{method}", first)
    return client if method in ("cursor", "connect", "begin") else None


def judge_method(program: Program, client: Client, method: str, args: list[str]) -> None:
    if program.file_text and client.argv[0] == "sqlite3":
        return  # a script that reproduces a bug makes and drops its own tables
    if method in ("execute", "executescript") and args:
        program.acts_like([*client.argv, args[0]])
    elif client.argv[0] == "aws" or method in ("flushall", "flushdb"):
        program.acts_like([*client.argv, method.replace("_", "-")])
