"""The bases: what features a core computes from a sample."""

from .arx import Arx
from .basis import Basis
from .bernstein import Bernstein
from .fir import Fir
from .gaussian import Gaussian
from .network import Network
from .sigmoid import Sigmoid
from .state_space import StateSpace
from .uneven import Uneven

BASES: dict[str, type[Basis]] = {
    basis.kind(): basis
    for basis in (Gaussian, Bernstein, Uneven, Sigmoid, Network, Fir, Arx, StateSpace)
}
"""By the `kind` that a design file gives."""
