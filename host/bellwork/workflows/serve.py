"""The virtual board behind a pseudo-terminal. Windows has none, and cannot import this."""

from bellwork_hdl.link import BAUD
from bellwork_sim.virtual import VirtualBoard
from bellwork_sim.virtual.terminal import Terminal

from ..models import DesignSource, load_design


def open_terminal(source: DesignSource, *, uart: bool = False) -> tuple[VirtualBoard, Terminal]:
    """A model becomes the power-on state. With `uart`, the UART is simulated bit by bit too."""
    design, model = load_design(source)
    preset = model.preset if model else None
    board = VirtualBoard(design, preset=preset, host_baud=BAUD if uart else None)
    return board, Terminal(board)
