"""The twin of each learning rule."""

from collections.abc import Callable
from typing import Any, Protocol

from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes, Flags
from bellwork_hdl.rules.backpropagation import Backpropagation
from bellwork_hdl.rules.nlms import Nlms
from bellwork_hdl.rules.rls import Rls
from bellwork_hdl.rules.rule import Rule

from ..bases.basis import Batch, Features
from ..guards import Screen
from .backpropagation import BackpropagationModel
from .nlms import NlmsModel
from .rls import RlsModel


class RuleModel(Protocol):
    """`weights` is laid out as on the bus. Pending updates are missing from it until a `flush`."""

    weights: Codes
    weight_saturations: int

    def run(self, batch: Batch, features: Features, screen: Screen) -> tuple[Codes, Flags]:
        """The predictions, and for each sample whether anything on the way to them was clipped."""

    def flush(self) -> None: ...


RULE_MODELS: dict[Rule, Callable[[Design[Any]], RuleModel]] = {
    Nlms(): NlmsModel,
    Rls(): RlsModel,
    Backpropagation(): BackpropagationModel,
}
