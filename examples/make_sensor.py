"""Writes sensor.csv: the simulated calibration of a thermistor that a 12-bit ADC reads.

A 10 kΩ NTC thermistor is the upper leg of a divider. Nothing here was measured.
"""

from pathlib import Path

import numpy as np

KELVIN = 273.15
BETA, OHMS_AT_25, FIXED_OHMS = 3950.0, 10e3, 10e3
FULL_SCALE = 4095
ADC_NOISE_COUNTS, THERMOMETER_NOISE_CELSIUS = 0.7, 0.05


def calibration(rows: int = 600) -> str:
    random = np.random.default_rng(0)
    celsius = np.linspace(-20, 100, rows)
    ohms = OHMS_AT_25 * np.exp(BETA * (1 / (celsius + KELVIN) - 1 / (25 + KELVIN)))
    counts = random.normal(FULL_SCALE * FIXED_OHMS / (FIXED_OHMS + ohms), ADC_NOISE_COUNTS)
    readings = random.normal(celsius, THERMOMETER_NOISE_CELSIUS)
    lines = [f"{count:.0f},{reading:.3f}" for count, reading in zip(counts, readings, strict=True)]
    return "\n".join(["counts,celsius", *lines, ""])


if __name__ == "__main__":
    Path(__file__).with_name("sensor.csv").write_text(calibration())
