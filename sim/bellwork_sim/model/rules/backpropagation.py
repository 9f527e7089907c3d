"""Backpropagation through Bishop's network."""

from typing import NamedTuple

import numpy as np

from bellwork_hdl.bases.hidden_layer import HIDDEN_SHIFT, hidden_formats
from bellwork_hdl.bases.network import Network
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes, Flags
from bellwork_hdl.rules.backpropagation.rate import ENERGY, MANTISSA, RATE, unit_gradient_format
from bellwork_hdl.rules.backpropagation.rule import delta_format

from ..bases.basis import Batch, Features
from ..bases.layers import Logistic, Slopes, derivative
from ..guards import Screen
from ..integers import cut, nearest, saturated


class Pass(NamedTuple):
    """The way forward, for samples of one order and axis. Each array has a row for each."""

    outputs: Codes
    features: Codes
    levels: Codes
    rises: Codes
    slopes: Slopes | None


class BackpropagationModel:
    """`weights` is the matrix of `Network`, as on the bus. No update is ever pending."""

    def __init__(self, design: Design[Network]) -> None:
        self.weights = np.zeros(design.weight_addresses.shape, np.int64)
        self.weight_saturations = 0
        self._outputs, self._units = design.outputs, design.basis.units
        formats, core = hidden_formats(design.formats), design.formats
        self._unit = Logistic(formats, core.tap.fraction)
        # Formats are derived on each use, which is too slow for the loop over samples.
        self._data, self._error, self._weight = core.data, core.error, core.weight
        self._tap, self._sum_fraction = core.tap, core.sum_fraction
        self._step_fraction = core.step.fraction
        self._stored_fraction = formats.activation.fraction + HIDDEN_SHIFT
        self._gradient, self._delta = formats.gradient, delta_format(formats)
        self._unit_gradient = unit_gradient_format(formats)

    def flush(self) -> None:
        """There is nothing to push out."""

    def run(self, batch: Batch, features: Features, screen: Screen) -> tuple[Codes, Flags]:
        [direct] = features.factors
        orders, axes = derivative(batch)
        in_use = np.arange(self._units) < batch.settings["units"]
        outputs = np.zeros_like(batch.target)
        if not batch.learn.any():
            for order, axis in np.unique([orders, axes], axis=1).T.tolist():
                at = (orders == order) & (axes == axis)
                outputs[at] = self._forward(batch.x[at], direct[at], order, axis, in_use).outputs
        else:
            step, shift = batch.settings["step"], batch.settings["step_shift"]
            rates = step << RATE.fraction - self._step_fraction >> shift
            rates = np.where(orders, batch.settings.get("smoothing_step", 0), rates) * batch.learn
            for t, (order, axis, rate) in enumerate(np.transpose([orders, axes, rates]).tolist()):
                x = batch.x[t : t + 1]
                forward = self._forward(x, direct[t : t + 1], order, axis, in_use)
                outputs[t] = forward.outputs
                error = batch.target[t] - outputs[t]
                if batch.learn[t] and not screen.is_open(batch):
                    error = np.where(*screen(batch, error), error)
                if rate:
                    gradient = self._hidden_gradient(forward, x, order, axis)
                    self._descend(forward.features[0], gradient, error, rate)

        errors, results = batch.target - outputs, saturated(outputs, self._error)
        clipped = batch.learn & (saturated(errors, self._error) != errors).any(axis=1)
        return results, clipped | (results != outputs).any(axis=1)

    def _taps(self) -> Codes:
        return self.weights >> self._weight.width - self._tap.width

    def _forward(self, x: Codes, direct: Codes, order: int, axis: int, in_use: Flags) -> Pass:
        unit, taps, tap = self._unit, self._taps(), self._tap.fraction
        hidden = taps[self._outputs :, : self._units]
        terms = cut(x[:, :, None] * hidden[:-1], tap + self._data.fraction, self._stored_fraction)
        activations = terms.sum(axis=1) + cut(hidden[-1], tap, self._stored_fraction)
        levels = unit.levels(activations) * in_use
        rises = unit.rises(levels) * in_use
        slopes, responses = None, cut(levels, unit.level, unit.response)
        if order:
            slopes = unit.slopes(levels, rises, hidden[axis])
            responses = (
                cut(slopes.first, unit.slope, unit.response) if order == 1 else slopes.second
            )

        features = np.concatenate([responses, direct], axis=1)
        products = features[:, None] * taps[: self._outputs]
        sums = cut(products, tap + unit.response, self._sum_fraction).sum(axis=2)
        outputs = nearest(sums, self._sum_fraction, self._error.fraction)
        return Pass(outputs, features, levels, rises, slopes)

    def _hidden_gradient(self, forward: Pass, x: Codes, order: int, axis: int) -> Codes:
        """Of each unit's feature: a row for each input's weights, and one for the thresholds."""
        unit, to, z = self._unit, self._gradient.fraction, forward.slopes
        by_threshold = cut(forward.rises, unit.rise, to)
        as_factor = 0 * by_threshold
        if z is not None:
            bend = cut(forward.rises * z.skew, unit.rise + unit.skew, to)
            as_factor, by_threshold = by_threshold, bend
            if order == 2:
                as_factor = 2 * bend
                by_threshold = cut(~forward.levels * z.second, unit.level - 1 + unit.response, to)
                by_threshold -= cut(z.first * z.first, 2 * unit.slope - 1, to)
        by_input = x.T * by_threshold >> self._data.fraction
        by_input[axis] += as_factor[0] >> HIDDEN_SHIFT
        return np.concatenate([by_input, by_threshold])

    def _descend(self, features: Codes, gradient: Codes, errors: Codes, rate: int) -> None:
        outputs, units, error = self._outputs, self._units, self._error.fraction
        to_outputs = self._taps()[:outputs, :units]
        mantissa = (rate << MANTISSA.width) >> rate.bit_length()
        exponent = min(
            rate.bit_length() - RATE.fraction,
            ENERGY.fraction - self._energy_of(features, gradient, to_outputs).bit_length(),
        )
        errors = nearest(saturated(errors, self._error) * mantissa, MANTISSA.fraction, 0)[:, None]
        fraction = self._weight.fraction + 1
        shares = cut(to_outputs * errors, self._tap.fraction + error, fraction).sum(axis=0)
        delta = saturated(nearest(shares, fraction, self._delta.fraction), self._delta)

        total = self.weights.copy()
        total[:outputs] += nearest(
            errors * features, error + self._unit.response - exponent, self._weight.fraction
        )
        total[outputs:, :units] += nearest(
            delta * gradient,
            self._delta.fraction + self._gradient.fraction - HIDDEN_SHIFT - exponent,
            self._weight.fraction,
        )
        self.weights[:] = saturated(total, self._weight)
        self.weight_saturations += self.weights.tobytes() != total.tobytes()

    def _energy_of(self, features: Codes, gradient: Codes, to_outputs: Codes) -> int:
        def total_size(codes: Codes) -> Codes:
            return np.maximum(codes, ~codes).sum(axis=0)

        fan_out = np.minimum(total_size(to_outputs), self._tap.max)
        fan_in = np.minimum(total_size(gradient), self._gradient.max)
        fraction = self._tap.fraction + self._gradient.fraction - HIDDEN_SHIFT
        unit_gradient = saturated(
            cut(fan_out * fan_in, fraction, self._unit_gradient.fraction), self._unit_gradient
        )
        return int(
            cut(features**2, 2 * self._unit.response, ENERGY.fraction).sum()
            + cut(unit_gradient**2, 2 * self._unit_gradient.fraction, ENERGY.fraction).sum()
        )
