"""Maps on Gaussians that lie densest where the data do: Baldi's density μ (10)."""

import numpy as np

from bellwork_hdl.bases.fixed_units import steepness_format
from bellwork_hdl.bases.spread import scattered, spacing
from bellwork_hdl.bases.uneven import Uneven
from bellwork_hdl.design import Design
from bellwork_hdl.fixed import Codes, Reals
from bellwork_hdl.registers import Preset

from ..fixed_units import FixedUnitsMap, loaded

_EVEN_SHARE = 0.25
"""Of the density. It keeps gaps in the data covered, and bounds how far the widths differ."""

_MOST_ROWS = 4096


class UnevenMap(FixedUnitsMap):
    name = "uneven"
    block = Uneven

    def placed(self, design: Design, size: int, preset: Preset, codes: Codes) -> Preset:
        if size < 4:
            return preset
        x = design.formats.data.decode(codes)
        x = np.random.default_rng(0).permutation(x)[:_MOST_ROWS]
        centres, widths = along_a_line(x[:, 0], size) if x.shape[1] == 1 else in_clusters(x, size)
        widths = np.maximum(
            widths, 1 / steepness_format(design).decode(steepness_format(design).max)
        )
        return loaded(design, preset, centres.T, 1 / widths, widths.min())


def along_a_line(x: Reals, count: int) -> tuple[Reals, Reals]:
    """Centres at equal steps of the smoothed distribution of `x`, and one past each end."""
    from scipy.ndimage import gaussian_filter1d

    grid = np.linspace(-1, 1, 64 * count + 1)
    density = gaussian_filter1d(np.histogram(x, grid)[0] / len(x), 32)
    density = (1 - _EVEN_SHARE) * density + _EVEN_SHARE / len(density)
    distribution = np.append(0, np.cumsum(density))
    inner = np.interp(np.linspace(0, distribution[-1], count - 2), distribution, grid)
    # Gaussians sum to something smooth only if their spacing changes gradually.
    gaps = np.exp(gaussian_filter1d(np.log(np.diff(inner)), 1))
    inner = np.append(0, np.cumsum(gaps)) * 2 / gaps.sum() - 1
    centres = np.pad(inner, 1, mode="reflect", reflect_type="odd").clip(-1.99, 1.99)
    return centres[:, None], np.gradient(centres)


def in_clusters(x: Reals, count: int) -> tuple[Reals, Reals]:
    """Centres by Lloyd's iteration from an even start, each as wide as its neighbours are far."""
    from scipy.spatial import KDTree

    inputs = x.shape[1]
    even = scattered(16 * count, inputs)
    points = np.concatenate([x, even])
    masses = np.repeat([(1 - _EVEN_SHARE) / len(x), _EVEN_SHARE / len(even)], [len(x), len(even)])
    centres = scattered(count, inputs)
    for _ in range(30):
        members = (KDTree(centres).query(points)[1] == np.arange(count)[:, None]) * masses
        pull = 1e-3 * masses.min()  # A centre that no point is nearest to stays where it is.
        centres = (members @ points + pull * centres) / (members.sum(axis=1, keepdims=True) + pull)
    # Clusters end short of the edges, where the map needs centres too.
    centres *= 1 + spacing(count, inputs) / 2
    distances, _ = KDTree(centres).query(centres, range(2, min(2 * inputs, count - 1) + 2))
    return centres, distances.mean(axis=1)


BASIS = UnevenMap()
