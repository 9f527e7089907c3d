"""How fast a core adapts: the step of a gradient rule, or the forgetting of least squares."""

from bellwork_hdl.design import Design
from bellwork_hdl.errors import InputError, Option, require_between
from bellwork_hdl.registers import Settings
from bellwork_hdl.rules import Rls
from bellwork_hdl.rules.rls.formats import FORGETTING_FACTORS


def by_least_squares(design: Design) -> bool:
    return design.rule == Rls()


def require_gradient(design: Design, **options: object) -> None:
    """Refuses the first of these options that is not `None`, unless the design descends."""
    for name, value in options.items():
        if value is not None and by_least_squares(design):
            raise InputError(t"{Option(name)} is for the rule nlms, and cannot be given with rls")


def adaptation(design: Design, step: float | None = None, forget: float | None = None) -> Settings:
    """The codes for those that are given. `forget` is rounded to what the core holds."""
    require_gradient(design, step=step)
    settings = {} if step is None else {"step": (design.formats.step_code(step),)}
    if forget is None:
        return settings
    if not by_least_squares(design):
        raise InputError(
            t"{Option('forget')} is for the rule rls, and cannot be given with {design.rule.name}"
        )
    require_between("the forgetting factor", forget, 0.5, 1)
    nearest = min(FORGETTING_FACTORS, key=lambda factor: abs(factor - forget))
    # A row at its ceiling would neither forget nor remember more.
    ceiling = {"ceiling": (0,)} if "ceiling" in design.registers else {}
    return {"forgetting": (FORGETTING_FACTORS.index(nearest),), **ceiling}
