"""Bishop's network with one hidden layer, both of whose layers learn."""

from .backpropagation import backpropagate

__all__ = ["backpropagate"]
