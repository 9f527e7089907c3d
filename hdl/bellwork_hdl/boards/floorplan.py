"""Chooses where an ECP5's multipliers go, before nextpnr places the logic around them.

Multipliers lie in a few long rows. nextpnr scatters them along those rows after it has placed the
logic, so one in the error loop can end up 2 ns from its adder, each way.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import splu

from ..fixed import Codes, Reals

Cell = Mapping[str, Any]
"""As in a JSON netlist from Yosys."""

MULTIPLIER = "MULT18X18D"
_LOGIC = {"LUT4", "CCU2C", "PFUMX", "L6MUX21"}
_WIDEST_NET = 48
"""Clocks, resets and constants reach everywhere, and say nothing about what belongs together."""
_URGENCY = {("REG_OUTPUT_CLK", "output"): 30.0, ("REG_INPUTA_CLK", "input"): 5.0}
"""How much more a net counts if it shares a clock with the multiplication, by the side."""
_SWEEPS = 120


def multiplier_sites(cells: Mapping[str, Cell], sites: Sequence[str], seed: int) -> dict[str, str]:
    """A site, named like `X4/Y10/MULT18_0`, for each multiplier."""
    names = [name for name, cell in cells.items() if cell["type"] == MULTIPLIER]
    if not 1 < len(names) <= len(sites):
        return {}
    places = np.array([[int(part[1:]) for part in site.split("/")[:2]] for site in sites])
    attraction = _attraction([*cells.values()])
    chosen = _anneal(attraction, places, np.random.default_rng(seed))
    return {name: sites[site] for name, site in zip(names, chosen, strict=False)}


def _nets(cell: Cell, direction: str) -> set[int]:
    ports = [port for port, flow in cell["port_directions"].items() if flow == direction]
    return {net for port in ports for net in cell["connections"][port] if isinstance(net, int)}


def _cone(start: Iterable[int], onward: Mapping[int, set[int]]) -> set[int]:
    reached, edge = set[int](), set(start)
    while edge:
        reached |= edge
        edge = {net for last in edge for net in onward.get(last, ())} - reached
    return reached


def _stiffness(cells: Sequence[Cell]) -> dict[int, float]:
    """Of each net, as a spring."""
    onward: dict[str, dict[int, set[int]]] = {"input": defaultdict(set), "output": defaultdict(set)}
    for cell in (cell for cell in cells if cell["type"] in _LOGIC):
        inputs, outputs = _nets(cell, "input"), _nets(cell, "output")
        onward["input"] |= dict.fromkeys(outputs, inputs)
        for net in inputs:
            onward["output"][net] |= outputs
    stiffness: dict[int, float] = defaultdict(lambda: 1.0)
    for (register, side), urgency in _URGENCY.items():
        multipliers = (cell for cell in cells if cell["type"] == MULTIPLIER)
        open_sides = [c for c in multipliers if c["parameters"].get(register, "NONE") == "NONE"]
        for net in _cone((net for c in open_sides for net in _nets(c, side)), onward[side]):
            stiffness[net] = max(stiffness[net], urgency)
    return stiffness


def _attraction(cells: Sequence[Cell]) -> Reals:
    """The springs between the multipliers, once all other cells have come to rest between them."""
    pins = [(n, net) for n, c in enumerate(cells) for net in _nets(c, "input") | _nets(c, "output")]
    cell, net = np.array(pins).T
    local = np.bincount(net)[net] <= _WIDEST_NET
    cell, net = cell[local], net[local]
    stiffness, size = _stiffness(cells), len(cells) + net.max() + 1
    values = [stiffness[n] for n in net.tolist()]
    springs = sparse.coo_array((values, (cell, len(cells) + net)), shape=(size, size))
    # The small leak keeps parts that touch no multiplier from making the system singular.
    forces = sparse.csr_array(laplacian((springs + springs.T).tocsr()) + 1e-6 * sparse.eye(size))
    fixed = np.zeros(size, bool)
    fixed[: len(cells)] = [cell["type"] == MULTIPLIER for cell in cells]
    across = forces[~fixed][:, fixed].toarray()
    free = splu(forces[~fixed][:, ~fixed].tocsc(), "MMD_AT_PLUS_A", options={"SymmetricMode": True})
    attraction = across.T @ free.solve(across)
    np.fill_diagonal(attraction, 0)
    return attraction


def _anneal(attraction: Reals, places: Codes, rng: np.random.Generator) -> Codes:
    """Sites that make the sum of attraction times squared distance small. The spare ones follow."""
    count = len(attraction)
    pull = np.pad(attraction, (0, len(places) - count))
    squared = np.abs(places[:, None] - places).sum(axis=2) ** 2.0
    site = np.argsort(squared.sum(axis=1), kind="stable")
    cost = pull @ squared[site]
    everyone, scale = np.arange(len(places)), attraction.sum(axis=1).mean()
    for temperature in scale * np.geomspace(1000, 1, _SWEEPS):
        for i in range(count):
            here = site[i]
            change = cost[i, site] - cost[i, here] + cost[:, here] - cost[everyone, site]
            change += 2 * pull[i] * squared[here, site]
            j = int(np.argmin(change - temperature * rng.gumbel(size=len(places))))
            cost += np.outer(pull[i] - pull[j], squared[site[j]] - squared[here])
            site[[i, j]] = site[[j, i]]
    return site
