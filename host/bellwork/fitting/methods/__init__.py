"""How each basis is fitted. The module named after a `--basis` holds its `plan(task)`."""

import importlib

from ..plan import Plan, Task


def plan_for(task: Task) -> Plan:
    return importlib.import_module(f".{task.basis}", __name__).plan(task)
