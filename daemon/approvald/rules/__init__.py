"""Turns commands into findings. Each module below declares the rules for one family of tools."""

import importlib
import pkgutil
from functools import cache

from approvald.model.findings import Rule
from approvald.rules.registry import RULES


@cache
def load() -> None:
    for module in pkgutil.walk_packages(__path__, __name__ + "."):
        importlib.import_module(module.name)


def all_rules() -> list[Rule]:
    load()
    return sorted(RULES.values(), key=lambda rule: rule.id)
