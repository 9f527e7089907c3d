"""Learn curves, surfaces and dynamical systems on an FPGA core."""
