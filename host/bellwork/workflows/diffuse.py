"""An even grid of Gaussians as a solution of the heat equation (Baldi, 12 and 13)."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from bellwork_hdl.bases.gaussian import Gaussian
from bellwork_hdl.errors import InputError
from bellwork_hdl.fixed import Reals
from bellwork_sim.reference.baldi import grid_values, undiffused

from ..models import Model, StaticMap, load_model


def grid_of(model: Model) -> Gaussian:
    if not isinstance(model.design.basis, Gaussian):
        raise InputError("diffusion needs a map on an even grid of Gaussians")
    return model.design.basis


def weights_behind(
    grid: Gaussian, values: Reals, *, times: Sequence[float] = (), tikhonov: float = 0.0
) -> Reals:
    """The weights, in the design's order, that give `values[output, *centre]`."""
    margin = grid.window // 2 + grid.spare_steps(values.shape[-1])
    weights = [undiffused(v, grid.sigma, margin, times=times, tikhonov=tikhonov) for v in values]
    # The margin before the range is one centre shorter than that after it.
    return np.array(weights)[:, *[slice(1, None)] * grid.inputs]


def diffuse(model: Model | str | Path, widths: ArrayLike) -> StaticMap:
    """The map, smoothed on the host by letting it diffuse.

    widths: the standard deviation √(2t) of the blur in each input's units, or one for them all.

    Straight lines and planes stay as they are, and so do a curve's values at its two ends.
    """
    loaded = load_model(model)
    grid, model = grid_of(loaded), cast(StaticMap, loaded)
    if model.warps:
        raise InputError(f"diffusion needs an even grid, and {min(model.warps)!r} is warped")
    blur = np.ravel(np.asarray(widths, float))
    if len(blur) not in (1, grid.inputs):
        raise InputError(f"give one width, or one for each of the {grid.inputs} inputs")
    if not (np.isfinite(blur) & (blur >= 0)).all():
        raise InputError("a width must be zero or more")
    spans = np.array([column.scale.high - column.scale.low for column in model.inputs])
    steps = np.minimum(blur, 100 * spans) / spans * (model.size - 1)

    first = grid.window // 2 - 1 + grid.spare_steps(model.size)
    in_range = (slice(first, first + model.size),) * grid.inputs
    values = np.array(
        [grid_values(weights, grid.sigma)[in_range] for weights in model.core_weights]
    )
    after = weights_behind(grid, values, times=(steps**2 / 2).tolist())
    if not model.can_represent(after):
        raise InputError("the weights would pass what the design holds; give a larger width")
    return model.solved(after, "forward diffusion")
