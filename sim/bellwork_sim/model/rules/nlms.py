"""Normalised LMS with look-ahead."""

from collections import deque

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes, Flags
from bellwork_hdl.formats import EXPONENT_SHIFT, EXPONENTS
from bellwork_hdl.rules.nlms.gain import reciprocals
from bellwork_hdl.rules.plan import Loop

from ..bases.basis import Batch, Features
from ..guards import Screen
from ..integers import History, cut, nearest, saturated


class NlmsModel:
    def __init__(self, design: Design) -> None:
        self._design = design
        self._formats = design.formats
        self._plan = design.schedule.plan
        self._channel = 0
        self.weights = np.zeros((design.outputs, design.bank_count << design.row_width), np.int64)
        self.weight_saturations = 0
        self._forget()

    def _forget(self) -> None:
        self._gains = History(self._plan.max_lag)
        self._skips = np.zeros(self._design.outputs, bool)
        self._errors = np.zeros((self._plan.max_lag, self._design.outputs), np.int64)
        self._pending: deque[tuple[Codes, Codes]] = deque()

    def flush(self) -> None:
        for update in self._pending:
            self._apply(*update)
        self._forget()

    def run(self, batch: Batch, features: Features, screen: Screen) -> tuple[Codes, Flags]:
        formats, lags, count = self._formats, self._plan.max_lag, len(batch.x)
        gain, mantissa, exponent = self._gain(batch, features.energy)
        mask = features.mask
        overlaps = features.overlaps[:, :, None] if mask is None else mask.overlaps
        same_channel = np.arange(1, lags + 1) % self._plan.channels == 0
        couplings = cut(
            (self._gains.lagged(gain) * same_channel)[:, :, None] * overlaps,
            formats.gain.fraction + formats.overlap.fraction,
            formats.coupling.fraction,
        )[:, ::-1]
        *outer, inner = features.factors
        direction = mantissa[:, None] * inner >> formats.feature.fraction
        change_fraction = (
            formats.error.fraction + formats.direction.fraction + exponent * EXPONENT_SHIFT
        )
        places = self._places(count, features.rows)

        errors = np.concatenate([self._errors, np.zeros_like(batch.target)])
        predictions = np.zeros_like(batch.target)
        clipped = np.zeros(count, bool)
        pending_fraction = formats.error.fraction + formats.coupling.fraction
        screening = not screen.is_open(batch)
        for t, learn in enumerate(batch.learn.tolist()):
            stale, clipped[t] = self._predict(places[t], [factor[t] for factor in features.factors])
            owed = cut(couplings[t] * errors[t : t + lags], pending_fraction, formats.sum_fraction)
            owed[-1:] *= ~self._skips
            predictions[t] = nearest(
                stale + owed.sum(axis=0), formats.sum_fraction, formats.error.fraction
            )
            wide = (batch.target[t] - predictions[t]) * (~self._skips & learn)
            nudges: Codes | int = 0
            if learn and screening:
                rough = cut(stale, formats.sum_fraction, formats.error.fraction)
                wild, nudges = screen(batch, batch.target[t] - rough)
                wide, nudges = wide * ~wild, nudges * wild
            errors[t + lags] = shares = saturated(wide, formats.error)
            clipped[t] |= (overflowed := shares != wide).any()
            self._skips = overflowed & (self._plan.loop is Loop.ONE_CLOCK)

            shares = shares + nudges
            for factor in outer:
                shares = nearest(np.outer(shares, factor[t]), formats.feature.fraction, 0)
            change = np.outer(shares, direction[t]).reshape(self._design.outputs, -1)
            if mask is not None:
                change *= mask.banks[t]
            self._pending.append(
                (places[t], nearest(change, change_fraction[t], formats.weight.fraction))
            )
            if len(self._pending) > self._plan.lookahead:
                self._apply(*self._pending.popleft())
        self._errors = errors[count:]

        results = saturated(predictions, formats.error)
        return results, clipped | (results != predictions).any(axis=1)

    def _predict(self, places: Codes, factors: list[Codes]) -> tuple[Codes, bool]:
        formats = self._formats
        taps = self.weights.take(places, axis=1) >> formats.weight.width - formats.tap.width
        product_fraction = formats.tap.fraction + formats.feature.fraction
        clipped = False
        while True:
            factor = factors.pop()
            products = taps.reshape(-1, len(factor)) * factor
            sums = cut(products, product_fraction, formats.sum_fraction).sum(axis=1)
            if not factors:
                return sums, clipped
            partial = cut(sums, formats.sum_fraction, formats.tap.fraction)
            taps = saturated(partial, formats.tap)
            clipped |= bool((taps != partial).any())

    def _places(self, count: int, rows: Codes | None) -> Codes:
        """Where each sample's weights lie among those of an output."""
        design = self._design
        channels = (self._channel + np.arange(count + 1)) % design.channels
        self._channel = int(channels[-1])
        places = (np.arange(design.bank_count) << design.row_width) + channels[:-1, None]
        return places if rows is None else places + (rows << design.channel_width)

    def _apply(self, places: Codes, change: Codes) -> None:
        total = self.weights.take(places, axis=1) + change
        self.weights[:, places] = new = saturated(total, self._formats.weight)
        self.weight_saturations += new.tobytes() != total.tobytes()

    def _gain(self, batch: Batch, energy: Codes | None) -> tuple[Codes, Codes, Codes]:
        """μ in fixed point, and as a mantissa and an exponent."""
        formats = self._formats
        if energy is None:
            reciprocal = formats.reciprocal.encode(1 / formats.energy_range[0])
        else:
            scale = reciprocals(formats)
            energy = np.maximum(energy, 1 << scale.lowest_bit)
            top_bit = np.frexp(energy)[1] - 1
            mantissa = (energy >> top_bit - scale.mantissa_width) - (1 << scale.mantissa_width)
            reciprocal = scale.table[
                (top_bit - scale.lowest_bit << scale.mantissa_width) + mantissa
            ]

        exact = batch.step * batch.learn * reciprocal
        fraction = formats.step.fraction + formats.reciprocal.fraction
        normalised = [
            cut(exact, fraction, formats.gain.fraction + n * EXPONENT_SHIFT)
            for n in range(EXPONENTS)
        ]
        exponent = np.sum([code <= formats.gain.max for code in normalised[1:]], axis=0)
        return normalised[0], np.choose(exponent, normalised), exponent
