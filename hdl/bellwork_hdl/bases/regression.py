"""What the models of a plant share: linear terms, nonlinear terms of them, and conditioning."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate
from math import comb
from operator import mul
from typing import Literal

import numpy as np
from amaranth.hdl import Cat, Const, Mux, Value

from ..errors import require_between
from ..fields import FLAG, Field
from ..fixed import Format, Reals
from ..pipeline import (
    Delay,
    Pipeline,
    Timed,
    each,
    earlier,
    gated,
    interpolate,
    pick,
    total,
)
from ..pipeline.filters import LOW_PASS_SHIFT
from ..registers import Access, Register
from ..tables import Interpolation
from .basis import Context, Features, Sample, UpdateMask
from .conditioning import (
    centred,
    decorrelated,
    gain_format,
    limited,
    scaling_registers,
    with_features,
)
from .dense import MAX_TERMS, Dense
from .filtering import filtered
from .gram import with_inner_products

LEVEL = 0.5
"""The value of the constant term, and the size of a sign term."""

MAX_ARRAYS = 8
MAX_UNITS = 16


class Regression(Dense, frozen=True, kw_only=True):
    """φ = T (terms - offset). The terms are the constant, the linear ones, signs, then arrays.

    constant: whether there is a constant term.
    signs: how many terms are the sign of a linear term, as Coulomb friction is.
    arrays: how many curves are learned together with the linear part.
    array, units: the kind and the number of terms in one such curve. The Bernstein polynomials,
        of degree `units` + 1, leave out the two at the ends: a straight line stands in for them.
        A curve's input is a weighted sum of two linear terms, which gives it their products too.
    filtering: whether one low-pass filter acts on every term and target, to take out the noise
        above the plant's own frequencies.
    conditioning: whether T is diagonal ("scale") or lower triangular ("decorrelate").
    freezing: whether single weights can be held at what was written to them.
    """

    constant: bool = False
    signs: int = 0
    arrays: int = 0
    array: Literal["bernstein", "gaussian"] = "bernstein"
    units: int = 4
    filtering: bool = False
    conditioning: Literal["none", "scale", "decorrelate"] = "none"
    freezing: bool = False

    @property
    def linear_count(self) -> int:
        raise NotImplementedError

    def linear_terms(self, pipe: Pipeline, design: Context, sample: Sample) -> Sample:
        """The sample, with the linear terms as its `x`."""
        raise NotImplementedError

    @property
    def has_state(self) -> bool:
        return self.filtering

    @property
    def has_masks(self) -> bool:
        return self.freezing

    @property
    def term_count(self) -> int:
        return self.constant + self.linear_count + self.signs + self.arrays * self.units

    @property
    def mixing_count(self) -> int:
        """Entries of T below its diagonal."""
        return comb(self.term_count, 2) * (self.conditioning == "decorrelate")

    @property
    def stages(self) -> list[str]:
        optional = {
            "constant": self.constant,
            "sign terms": self.signs,
            f"{self.array.title()} arrays": self.arrays,
            "low-pass filter": self.filtering,
            "offset and scale": self.conditioning != "none",
            "decorrelation": self.conditioning == "decorrelate",
            "frozen weights": self.freezing,
        }
        return list(filter(optional.get, optional))

    def array_terms(self, position: Reals) -> Reals:
        """The units of one array, along a new last axis, at each position in [-1, 1]."""
        x = (position + 1) / 2
        if self.array == "gaussian":
            distances = x[..., None] * self.units - np.arange(self.units) - 0.5
            return LEVEL * np.exp(-(distances**2) / 2)
        rising, falling = (list(accumulate([base] * self.units, mul)) for base in (x, 1 - x))
        products = enumerate(map(mul, rising, falling[::-1], strict=True), start=1)
        return np.stack([comb(self.units + 1, k) * product for k, product in products], axis=-1)

    def array_tables(self, design: Context) -> list[Interpolation]:
        return _tables(self, design.formats.data)

    def check(self, design: Context) -> None:
        require_between("signs", self.signs, 0, MAX_ARRAYS)
        require_between("arrays", self.arrays, 0, MAX_ARRAYS)
        require_between("units", self.units, 1, MAX_UNITS)
        require_between("the number of terms", self.term_count, 1, MAX_TERMS)

    def fields(self, design: Context) -> Sequence[Field]:
        doc = "1 if the sample does not follow on from the last: the filter starts afresh"
        return [Field("restart", FLAG, doc)] * self.filtering

    def registers(self, design: Context) -> Sequence[Register]:
        data, terms, setting = design.formats.data, self.term_count, Access.SETTING
        source = Format(max(1, (self.linear_count - 1).bit_length()), 0, signed=False)
        mask = Format(design.outputs, 0, signed=False)
        mixed, frozen, picks = self.mixing_count, terms * self.freezing, 2 * self.arrays
        shift = LOW_PASS_SHIFT
        registers = [
            Register("sign_source", setting, source, "each sign's linear term", 0, self.signs),
            Register("sign_offset", setting, data, "where each sign changes", 0, self.signs),
            Register("array_source", setting, source, "two linear terms an array", 0, picks),
            *scaling_registers(design, picks, "of those", "array_"),
            Register("filter", setting, shift, "log2 of its time constant", 0, int(self.filtering)),
            *scaling_registers(design, terms * (self.conditioning != "none"), "term"),
            Register("mixing", setting, gain_format(design), "T below its diagonal", 0, mixed),
            Register("frozen", setting, mask, "for each term, a bit an output", 0, frozen),
        ]
        return [register for register in registers if register.count]

    def preprocess(self, pipe: Pipeline, design: Context, sample: Sample) -> Sample:
        sample = self.linear_terms(pipe, design, sample)
        settings, data = sample.settings, design.formats.data
        level = Timed.steady(Const(int(data.encode(LEVEL)), data.shape), data.fraction)
        terms = [
            *[level] * self.constant,
            *sample.x,
            *self._signs(pipe, sample, level),
            *self._arrays(pipe, design, sample),
        ]
        if self.conditioning == "none":
            return self._filtered(pipe, replace(sample, x=terms))

        sample = self._filtered(pipe, replace(sample, x=centred(pipe, terms, settings["offset"])))
        if "mixing" in settings:
            mixed = decorrelated(pipe, sample.x, settings["scale"], settings["mixing"])
            features = limited(pipe, design, lambda x: x, mixed)
        else:
            features = limited(pipe, design, pipe.multiply, sample.x, settings["scale"])
        return with_features(pipe, sample, *features)

    def features(self, pipe: Pipeline, design: Context, sample: Sample, lags: int) -> Features:
        formats = design.formats
        features = pipe.align([pipe.registered(x) for x in sample.x])
        if not design.learns:
            return Features([features], (), (), None)
        if not self.freezing:
            return with_inner_products(pipe, features, lags, formats.overlap)

        # The outputs share the products, and each sums those of its own free weights.
        past = zip(*(earlier(pipe, x, lags) for x in features), strict=True)
        products = [each(pipe, pipe.multiply, row, features) for row in past]

        def update_mask(output: int) -> UpdateMask:
            free = [mask.rewired(~mask.value[output]) for mask in sample.settings["frozen"]]
            sums = [
                total(pipe, [gated(pipe, x.floor(formats.sum_fraction), on) for x, on in pairs])
                for pairs in (zip(row, free, strict=True) for row in products)
            ]
            # An update obeys the setting that its sample met, as the overlaps assume.
            held = [replace(on, life=1) for on in free]
            return UpdateMask(held, [x.narrowed(formats.overlap) for x in sums])

        shared = with_inner_products(pipe, features, 0, formats.overlap)
        return replace(shared, masks=[update_mask(output) for output in range(design.outputs)])

    def _filtered(self, pipe: Pipeline, sample: Sample) -> Sample:
        return filtered(pipe, sample) if self.filtering else sample

    def _signs(self, pipe: Pipeline, sample: Sample, level: Timed) -> list[Timed]:
        def sign(x: Value) -> Value:
            return Mux(x < 0, -level.value, Mux(x.any(), level.value, 0))

        return [
            pipe.logic(sign, x, cost=2 * Delay.LUT, name="sign", shape=level.value.shape())
            for x in _chosen(pipe, sample, "sign")
        ]

    def _arrays(self, pipe: Pipeline, design: Context, sample: Sample) -> list[Timed]:
        def weighted(a: Timed, a_gain: Timed, b: Timed, b_gain: Timed) -> Timed:
            return total(pipe, [pipe.multiply(a, a_gain), pipe.multiply(b, b_gain)])

        # Past the ends of its range an array keeps its last value, which is no fault.
        x, gains = _chosen(pipe, sample, "array"), sample.settings.get("array_scale", ())
        inputs, _ = limited(pipe, design, weighted, x[::2], gains[::2], x[1::2], gains[1::2])
        positions = [x.rewired(Cat(x.value[:-1], ~x.value[-1])) for x in inputs]
        by_unit = [
            each(pipe, partial(interpolate, pipe, table, name="unit"), positions)
            for table in (self.array_tables(design) if positions else ())
        ]
        return [unit for array in zip(*by_unit, strict=True) for unit in array]


def _chosen(pipe: Pipeline, sample: Sample, kind: str) -> list[Timed]:
    """The linear terms that `KIND_source` names, less `KIND_offset`. Past the last come zeros."""

    def choose(*codes: Value) -> Value:
        *terms, index = codes
        return pick(terms + [Const(0)] * ((1 << len(index)) - len(terms)), index)

    cost = Delay.mux(len(sample.x))
    sources = [
        pipe.logic(choose, *sample.x, index, cost=cost, name=f"{kind}_input")
        for index in sample.settings.get(f"{kind}_source", ())
    ]
    return centred(pipe, sources, sample.settings.get(f"{kind}_offset", ()))


@cache
def _tables(basis: Regression, data: Format) -> list[Interpolation]:
    def unit(index: int, codes: Reals) -> Reals:
        return basis.array_terms(data.decode(codes + data.min))[:, index]

    return [Interpolation.of(partial(unit, n), 1 << data.width, data) for n in range(basis.units)]
