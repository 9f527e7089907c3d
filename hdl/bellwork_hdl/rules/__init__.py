"""The learning rules: how a core changes its weights."""

from ..errors import InputError
from .backpropagation import Backpropagation
from .nlms import Nlms
from .rls import Rls
from .rule import Rule

__all__ = ["RULES", "Backpropagation", "Nlms", "Rls", "Rule", "rule_named"]

RULES: dict[str, Rule] = {rule.name: rule for rule in (Nlms(), Rls(), Backpropagation())}
"""By name. A design that names none gets the first that suits its basis."""


def rule_named(name: object) -> Rule | None:
    """No name leaves the rule to be chosen."""
    if name is None:
        return None
    if not isinstance(name, str) or name not in RULES:
        raise InputError(f"the rule {name!r} is not one of {', '.join(RULES)}")
    return RULES[name]
