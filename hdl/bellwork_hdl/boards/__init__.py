"""From a core to a bitstream: the boards, their clocks, and the open toolchain."""
