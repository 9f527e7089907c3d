"""One learner for every feature block."""

from .learner import Outcome, first_plan, learn
from .plan import Plan, Replan
from .weights import PORT_LATENCY, weight_port

__all__ = ["PORT_LATENCY", "Outcome", "Plan", "Replan", "first_plan", "learn", "weight_port"]
