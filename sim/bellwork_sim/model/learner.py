"""The look-ahead learner."""

from collections import deque

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes
from bellwork_hdl.formats import GEAR_SHIFT, GEARS
from bellwork_hdl.learner.gain import reciprocals

from .bases.basis import Batch, Features, Flags
from .integers import History, cut, nearest, saturated


class LearnerModel:
    """`weights[output]` is laid out as on the bus. The last `lags` updates are missing from it."""

    def __init__(self, design: Design, lags: int) -> None:
        self._design = design
        self._formats = design.formats
        self._lags = lags
        self.weights = np.zeros((design.outputs, design.bank_count << design.row_width), np.int64)
        self.weight_saturations = 0
        self._forget()

    def _forget(self) -> None:
        self._gains = History(self._lags)
        self._errors = np.zeros((self._lags, self._design.outputs), np.int64)
        self._pending: deque[tuple[Codes, Codes] | None] = deque([None] * self._lags)

    def flush(self) -> None:
        for update in self._pending:
            self._apply(update)
        self._forget()

    def run(self, batch: Batch, features: Features) -> tuple[Codes, Flags]:
        """The predictions, and for each sample whether anything on the way to them was clipped."""
        formats, lags, count = self._formats, self._lags, len(batch.x)
        gain, mantissa, gear = self._gain(batch, features.energy)
        predict = np.ones(count, bool) if batch.predict is None else batch.predict
        freedom = features.freedom
        overlaps = features.overlaps[:, :, None] if freedom is None else freedom.overlaps
        couplings = cut(
            (self._gains.lagged(gain) * predict[:, None])[:, :, None] * overlaps,
            formats.gain.fraction + formats.overlap.fraction,
            formats.coupling.fraction,
        )[:, ::-1]
        direction = mantissa[:, None]
        for factor in features.factors:
            outer = direction[:, :, None] * factor[:, None]
            direction = outer.reshape(count, -1) >> formats.feature.fraction
        direction = direction[:, None] if freedom is None else direction[:, None] * freedom.banks
        change_fraction = formats.error.fraction + formats.direction.fraction + gear * GEAR_SHIFT
        places = np.arange(self._design.bank_count) << self._design.row_width
        places = places + (np.zeros((count, 1), int) if features.rows is None else features.rows)

        errors = np.concatenate([self._errors, np.zeros_like(batch.target)])
        predictions = np.zeros_like(batch.target)
        clipped = np.zeros(count, bool)
        pending_fraction = formats.error.fraction + formats.coupling.fraction
        for t, (learn, fraction) in enumerate(
            zip(batch.learn.tolist(), change_fraction.tolist(), strict=True)
        ):
            stale, clipped[t] = self._predict(places[t], [factor[t] for factor in features.factors])
            owed = cut(couplings[t] * errors[t : t + lags], pending_fraction, formats.sum_fraction)
            predictions[t] = y = nearest(
                stale * predict[t] + owed.sum(axis=0), formats.sum_fraction, formats.error.fraction
            )
            errors[t + lags] = error = saturated(batch.target[t] - y, formats.error)
            update = None
            if learn:
                update = (
                    places[t],
                    nearest(error[:, None] * direction[t], fraction, formats.weight.fraction),
                )
            self._pending.append(update)
            self._apply(self._pending.popleft())
        self._errors = errors[count:]

        clipped |= batch.learn & (errors[lags:] != batch.target - predictions).any(axis=1)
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

    def _apply(self, update: tuple[Codes, Codes] | None) -> None:
        if update is not None:
            places, change = update
            total = self.weights.take(places, axis=1) + change
            self.weights[:, places] = new = saturated(total, self._formats.weight)
            self.weight_saturations += new.tobytes() != total.tobytes()

    def _gain(self, batch: Batch, energy: Codes | None) -> tuple[Codes, Codes, Codes]:
        """μ in fixed point, and as a mantissa and a gear."""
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
        in_gear = [
            cut(exact, fraction, formats.gain.fraction + n * GEAR_SHIFT) for n in range(GEARS)
        ]
        gear = np.sum([code <= formats.gain.max for code in in_gear[1:]], axis=0)
        return in_gear[0], np.choose(gear, in_gear), gear
