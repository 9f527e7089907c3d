"""A dynamic model in input-output form."""

from ...dynamics.input_output import InputOutputModel

KIND = InputOutputModel
