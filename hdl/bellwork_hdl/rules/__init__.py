"""The learning rules: how a core changes its weights."""

from .backpropagation import Backpropagation
from .nlms import Nlms
from .rule import Rule

RULES: dict[str, Rule] = {rule.name: rule for rule in (Nlms(), Backpropagation())}
"""By name. A design that names none gets the first that suits its basis."""
