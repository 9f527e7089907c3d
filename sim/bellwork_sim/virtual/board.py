"""A compiled board with the interface of a serial port, in simulated time."""

import ctypes
import weakref
from ctypes import c_char_p, c_int, c_size_t, c_void_p

import numpy as np

from bellwork_hdl.design import Design
from bellwork_hdl.link import LinkOptions
from bellwork_hdl.link.protocol import DELIMITER
from bellwork_hdl.registers import Preset

from .compiler import compiled
from .gateware import Top

CLOCK_HZ = 12_000_000
"""It only scales simulated time: four clocks a bit at the usual baud rate."""

OPTIONS = LinkOptions(record_depth=1 << 20)


class _Transfer(ctypes.Structure):
    _fields_ = (
        ("input", c_char_p),
        ("input_length", c_size_t),
        ("taken", c_size_t),
        ("output", c_void_p),
        ("output_capacity", c_size_t),
        ("given", c_size_t),
    )


class VirtualBoard:
    """A cycle-accurate simulation of a board that holds `design`. It runs only within `read`.

    Bytes go straight to and from the link, one a clock. With `host_baud` they pass through the
    board's own UART instead, from a second UART that runs at that rate.
    """

    def __init__(
        self,
        design: Design,
        options: LinkOptions = OPTIONS,
        preset: Preset | None = None,
        *,
        host_baud: float | None = None,
    ) -> None:
        # The `repr` of a long array leaves out its middle.
        state = preset and (dict(preset.settings), np.asarray(preset.weights).tolist())
        description = design.to_dict(), options, state, CLOCK_HZ, host_baud
        path = compiled(description, lambda: Top(design, options, preset, CLOCK_HZ, host_baud))

        self._library = library = ctypes.CDLL(str(path))
        library.board_create.restype = c_void_p
        library.board_destroy.argtypes = (c_void_p,)
        library.board_run.argtypes = (c_void_p, ctypes.POINTER(_Transfer), c_size_t, c_int)
        library.board_run.restype = c_size_t

        self.clocks = 0
        self._input = b""
        self._output = ctypes.create_string_buffer(1 << 16)
        self._power_on()

    def _power_on(self) -> None:
        self._model = self._library.board_create()
        if not self._model:
            raise MemoryError
        self._power_off = weakref.finalize(self, self._library.board_destroy, self._model)

    def power_cycle(self) -> None:
        self._power_off()
        self._power_on()

    def close(self) -> None:
        self._power_off()

    def now(self) -> float:
        """Simulated seconds."""
        return self.clocks / CLOCK_HZ

    def write(self, data: bytes) -> None:
        self._input += data

    def read(self, timeout: float) -> bytes:
        """Runs until the input is used up and a frame has ended, or for `timeout` at most."""
        if not self._power_off.alive:
            raise ValueError("the virtual board is closed")
        output = ctypes.addressof(self._output)
        transfer = _Transfer(self._input, len(self._input), 0, output, len(self._output), 0)
        limit = max(1, round(timeout * CLOCK_HZ))
        self.clocks += self._library.board_run(self._model, transfer, limit, DELIMITER)
        self._input = self._input[transfer.taken :]
        return ctypes.string_at(output, transfer.given)
