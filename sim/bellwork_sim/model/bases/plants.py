"""The terms of dynamical systems: delay lines, nonlinear terms and conditioning."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bellwork_hdl.bases.arx import Arx
from bellwork_hdl.bases.conditioning import GAIN_FRACTION
from bellwork_hdl.bases.fir import Fir
from bellwork_hdl.bases.regression import LEVEL, Regression
from bellwork_hdl.bases.state_space import StateSpace
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes, Flags, Format
from bellwork_hdl.pipeline.filters import LOW_PASS_GUARD_BITS

from ..integers import History, cut, interpolated, nearest, saturated
from .basis import BasisModel, Batch, Features, Gram, UpdateMask


def amplified(products: Codes, data: Format) -> tuple[Codes, Flags]:
    """Products with gains as data, and for each row whether any was clipped."""
    wide = nearest(products, GAIN_FRACTION, 0)
    codes = saturated(wide, data)
    return codes, np.any(codes != wide, axis=1)


def with_features(batch: Batch, x: Codes, clipped: Flags) -> Batch:
    outside = batch.out_of_range | clipped
    return replace(batch, x=x, learn=batch.learn & ~outside, out_of_range=outside)


class DelayLines:
    def __init__(self, signals: int, length: int, longest_dead_time: int) -> None:
        self._waiting = np.zeros((longest_dead_time, signals), np.int64)
        self._taps = History(length - 1, signals)

    def taps(self, x: Codes, settings: Mapping[str, Codes]) -> Codes:
        """`result[t, signal, k]` is the signal k samples before its dead time."""
        longest, signals = self._waiting.shape
        joined = np.concatenate([self._waiting, x])
        self._waiting = joined[len(x) :]
        rows = np.arange(len(x))[:, None] + longest - settings.get("dead_time", 0)
        x = joined[rows, np.arange(signals)]
        return np.concatenate([x[:, None], self._taps.lagged(x)], axis=1).swapaxes(1, 2)


class FirModel(BasisModel[Fir], of=Fir):
    def __init__(self, design: Design[Fir], lags: int) -> None:
        super().__init__(design, lags)
        basis = design.basis
        self._lines = DelayLines(basis.inputs, max(basis.taps, lags + 1), basis.dead_time)
        self._products = History(basis.taps - 1, lags + 1)

    def preprocess(self, batch: Batch) -> Batch:
        if not self.basis.scaling:
            return batch
        products = (batch.x - batch.settings["offset"]) * batch.settings["scale"]
        return with_features(batch, *amplified(products, self.design.formats.data))

    def features(self, batch: Batch) -> Features:
        formats, taps, order = self.design.formats, self.basis.taps, batch.settings["order"][0]
        lines = self._lines.taps(batch.x, batch.settings)
        features = (lines[:, :, :taps] * (np.arange(taps) <= order)).reshape(len(lines), -1)

        by_lag = lines[:, :, :1] * lines[:, :, : self.lags + 1]
        products = cut(by_lag, 2 * formats.data.fraction, formats.sum_fraction).sum(axis=1)
        sums = products + self._products.lagged(products)[:, :order].sum(axis=1)
        dots = cut(sums, formats.sum_fraction, formats.overlap.fraction)
        return Features([features], None, dots[:, 1:], dots[:, 0])


class RegressionModel[B: Regression](BasisModel[B]):
    def __init__(self, design: Design[B], lags: int) -> None:
        super().__init__(design, lags)
        self._gram = Gram(design, lags, design.bank_count, design.formats.overlap)
        self._smooth = np.zeros(design.basis.term_count + design.outputs, np.int64)
        self._left = 0

    def linear_terms(self, batch: Batch) -> Batch:
        raise NotImplementedError

    def preprocess(self, batch: Batch) -> Batch:
        basis, data, settings = self.basis, self.design.formats.data, batch.settings
        batch = self.linear_terms(batch)
        level = int(data.encode(LEVEL))
        terms = [np.full((len(batch.x), int(basis.constant)), level), batch.x]
        if basis.signs:
            terms.append(level * np.sign(_chosen(batch, "sign")))
        if basis.arrays:
            weighted = _chosen(batch, "array") * settings["array_scale"]
            inputs, _ = amplified(weighted[:, ::2] + weighted[:, 1::2], data)
            tables = basis.array_tables(self.design)
            terms += [interpolated(t, x - data.min)[:, None] for x in inputs.T for t in tables]
        batch = self._filtered(replace(batch, x=np.hstack(terms) - settings.get("offset", 0)))
        if basis.conditioning == "none":
            return batch

        matrix = np.diag(settings["scale"])
        matrix[np.tril_indices(len(matrix), -1)] = settings.get("mixing", 0)
        return with_features(batch, *amplified(batch.x @ matrix.T, data))

    def _filtered(self, batch: Batch) -> Batch:
        if not self.basis.filtering:
            return batch
        rows = 2 * np.hstack([batch.x, batch.target]) + 1 << LOW_PASS_GUARD_BITS - 1
        [noise_filter], bypass = batch.settings.get("noise_filter", [0]), _bypasses(batch)
        smooth, shift = self._smooth, int(noise_filter or batch.settings["filter"][0])
        given = rows[bypass]
        for row, restart in zip(rows, (batch.fields["restart"] | bypass).tolist(), strict=True):
            row[:] = smooth = 0 * smooth if restart else smooth + (row - smooth >> shift)
        self._smooth, rows[bypass] = smooth, given
        x, target = np.hsplit(rows >> LOW_PASS_GUARD_BITS, [batch.x.shape[1]])
        learn = batch.learn & ~self._settling(bypass, batch.settings.get("settling", [0])[0])
        return replace(batch, x=x, target=target, learn=learn)

    def _settling(self, bypass: Flags, length: int) -> Flags:
        t = np.arange(len(bypass))
        cleared = np.maximum.accumulate(np.where(bypass, t, -1))
        ends = np.where(cleared < 0, self._left, cleared + 1 + length)
        self._left = max(int(ends[-1]) - len(t), 0)
        return t < ends

    def features(self, batch: Batch) -> Features:
        formats, result = self.design.formats, self._gram.with_inner_products(batch.x)
        if not self.basis.freezing:
            return result
        free = 1 - (batch.settings["frozen"] >> np.arange(self.design.outputs)[:, None] & 1)
        products = batch.x[:, None] * self._gram.past
        sums = cut(products, 2 * formats.data.fraction, formats.sum_fraction) @ free.T
        banks = np.broadcast_to(free == 1, (len(batch.x), *free.shape))
        overlaps = cut(sums, formats.sum_fraction, formats.overlap.fraction)
        return replace(result, mask=UpdateMask(banks, overlaps))


def _bypasses(batch: Batch) -> Flags:
    """Whether each sample goes round the noise filter."""
    learned = batch.learn & (batch.step > 0) & (batch.fields["restart"] == 0)
    return ~learned & bool(np.any(batch.settings.get("noise_filter", 0)))


def _chosen(batch: Batch, kind: str) -> Codes:
    sources = np.minimum(batch.settings[f"{kind}_source"], batch.x.shape[1])
    return np.pad(batch.x, ((0, 0), (0, 1)))[:, sources] - batch.settings[f"{kind}_offset"]


class ArxModel(RegressionModel[Arx], of=Arx):
    def __init__(self, design: Design[Arx], lags: int) -> None:
        super().__init__(design, lags)
        basis = design.basis
        self._lines = [DelayLines(basis.signals, basis.taps, basis.dead_time) for _ in range(2)]

    def linear_terms(self, batch: Batch) -> Batch:
        basis, count = self.basis, len(batch.x)
        late = batch.fields["late"] if basis.late_targets else np.zeros(count)
        terms = np.zeros((count, basis.signals, basis.taps), np.int64)
        for flag, lines in enumerate(self._lines):
            terms[late == flag] = lines.taps(batch.x[late == flag], batch.settings)
        return replace(batch, x=terms.reshape(count, -1))

    def postprocess(self, given: Batch, batch: Batch, predictions: Codes) -> Codes:
        if "noise_filter" not in given.settings:
            return predictions
        shifts = given.settings["noise_filter"] * ~_bypasses(given)[:, None]
        return np.where(shifts, given.target - (batch.target - predictions << shifts), predictions)


class StateSpaceBasisModel(RegressionModel[StateSpace], of=StateSpace):
    def __init__(self, design: Design[StateSpace], lags: int) -> None:
        super().__init__(design, lags)
        self._before = History(1, self.basis.input_count)
        self._started = False

    def linear_terms(self, batch: Batch) -> Batch:
        if not self.basis.differencing:
            return batch
        before = self._before.lagged(batch.x)[:, 0]
        fields = batch.fields.copy()
        fields["restart"][0] |= not self._started
        self._started = True
        batch = replace(batch, fields=fields)
        if not (states := min(batch.settings["differenced"][0], self.basis.states)):
            return batch

        is_state = np.arange(self.basis.input_count) < states
        changes = (batch.x - before)[:, : self.basis.states]
        rates, clipped = amplified(changes * batch.settings["rate_scale"], self.design.formats.data)
        return replace(
            batch,
            x=np.where(is_state, batch.x + before >> 1, before),
            target=rates,
            out_of_range=batch.out_of_range | clipped & (fields["restart"] == 0),
        )
