"""Judges text as `approvalctl check --no-probe` would, for a fixed user."""

from approvald.analysis.analysis import analyse_text
from approvald.model.context import Context
from approvald.policy.policy import Policy
from approvald.verdict.evaluate import evaluate
from approvald.verdict.situation import Situation

HOME = "/home/user"
CONTEXT = Context(f"{HOME}/project", {"HOME": HOME, "USER": "user", "PATH": "/usr/bin:/bin"}, HOME)


def findings(text, context=CONTEXT):
    analysis = analyse_text(text, context)
    dropped = {each.finding for each in evaluate(analysis, Situation(), Policy()).dropped}
    return [finding for finding in analysis.findings if finding not in dropped]


def verdict(text, context=CONTEXT, **policy):
    return str(evaluate(analyse_text(text, context), Situation(), Policy(**policy)).verdict)
