"""What is judged of every program, once its own handlers have had their say."""

from approvald.model.findings import Finding
from approvald.rules.registry import HANDLERS
from approvald.rules.resources import note_resources
from approvald.rules.secrets import flow
from approvald.rules.services import production
from approvald.rules.services.fallback import by_its_words
from approvald.rules.services.verbs import may_do_harm
from approvald.rules.tool import Tool
from approvald.shell.command import Command


def after_handlers(command: Command, raised: list[Finding], output: str | None) -> str | None:
    """`raised` by it or by what it starts. Returns its output, marked with the secrets in it."""
    if not raised:
        _judge_by_words(command)
    note_resources(command, raised)
    return flow.follow(command, output) if command.line.secrets.known else output


def _judge_by_words(command: Command) -> None:
    last, raised = command.line.commands[-1], len(command.line.raised)
    if last is not command and last.script == command.script:
        return  # a wrapper, whose inner command has been judged
    handlers = HANDLERS.get(command.name, ())
    tools = [handler for handler in handlers if isinstance(handler, Tool)]
    if tools and may_do_harm(command) and not any(tool.knows(command) for tool in tools):
        by_its_words(command, is_known_tool=True)
    is_told_by_its_name = not handlers or (tools and not any(tool.is_service or tool.verbs for tool in tools))
    if len(command.line.raised) == raised:
        production.judge_any_program(command, takes_verbs=bool(is_told_by_its_name))
