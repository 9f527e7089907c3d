"""A real serial port, or a pseudo-terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import serial

from bellwork_hdl.errors import InputError, ToolError
from bellwork_hdl.link import BAUD

_WRITE_TIMEOUT = 20.0  # the largest window takes 17 s at 9,600 baud


class SerialPort:
    """`name` is a port's, such as /dev/ttyUSB0 or COM3, with @BAUD after it for another rate."""

    def __init__(self, name: str) -> None:
        self._name, at, baud = name.partition("@")
        if at and not (baud.isdecimal() and int(baud)):
            raise InputError(f"in {name}, the @ must be followed by a baud rate, such as 115200")
        try:
            self._serial = serial.Serial(
                self._name, int(baud or BAUD), write_timeout=_WRITE_TIMEOUT, exclusive=True
            )
        except (OSError, ValueError, OverflowError) as error:
            raise ToolError(
                f"cannot open the device {name} (a device is virtual, model or a serial port): "
                f"{getattr(error, 'strerror', None) or error}"
            ) from None

    def write(self, data: bytes) -> None:
        with self._failing():
            self._serial.write(data)

    def read(self, timeout: float) -> bytes:
        with self._failing():
            if self._serial.timeout != timeout:  # setting it reconfigures the port
                self._serial.timeout = timeout
            first = self._serial.read(1)
            return first + self._serial.read(self._serial.in_waiting)

    def now(self) -> float:
        return time.monotonic()

    def close(self) -> None:
        self._serial.close()

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ToolError(f"lost the board on {self._name}: {error}") from None
