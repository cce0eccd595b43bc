"""Judges text as `approvalctl check --no-probe` would, for a fixed user."""

from approvald.analysis.analysis import analyse_text
from approvald.model.context import Context
from approvald.policy.decide import Policy, decide

HOME = "/home/user"
CONTEXT = Context(f"{HOME}/project", {"HOME": HOME, "USER": "user", "PATH": "/usr/bin:/bin"}, HOME)


def findings(text, context=CONTEXT):
    return analyse_text(text, context).findings


def verdict(text, context=CONTEXT, **policy):
    return str(decide(analyse_text(text, context), Policy(**policy)).verdict)
