"""A dynamic model in state-space form."""

from ...dynamics.state_space import StateSpaceModel

KIND = StateSpaceModel
