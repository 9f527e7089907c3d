"""The twin of the warp."""

from collections.abc import Mapping

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.fields import Records
from bellwork_hdl.fixed import Codes
from bellwork_hdl.warp import (
    gain_format,
    mantissa_logarithm,
    mantissa_width,
    octaves_format,
    signed_octaves,
)

from .integers import cut, interpolated, saturated, wrapped


def positions(design: Design, samples: Records, settings: Mapping[str, Codes]) -> Codes:
    """[sample, input]."""
    formats, x = design.formats, samples["x"].astype(np.int64)
    if design.warp_width is None:
        return x
    d, gain = x - settings["warp_origin"], settings["warp_gain"]
    distance, width = abs(d) + settings["warp_knee"], mantissa_width(formats)
    octave = np.frexp(distance >> 1)[1].astype(np.int64)
    mantissa = (distance << width >> octave) % (1 << width)
    fraction = octaves_format(formats).fraction
    logarithm = (octave << fraction) + interpolated(mantissa_logarithm(formats), mantissa)
    octaves = wrapped(logarithm - settings["warp_floor"], signed_octaves(formats))
    offset = cut(octaves * gain, fraction + gain_format(formats).fraction, formats.data.fraction)
    warped = settings["warp_centre"] + np.where(d < 0, -offset, offset)
    on_grid = samples["on_grid"][:, None] if "on_grid" in design.sample.layout.members else 0
    return saturated(np.where(on_grid | (gain == 0), x, warped), formats.data)
