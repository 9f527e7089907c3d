"""Draws the README's picture: python examples/picture.py docs/sensor.png"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import bellwork

table = bellwork.read_table(Path(__file__).with_name("sensor.csv"), ["counts", "celsius"])
counts, celsius = table["counts"], table["celsius"]
fit = bellwork.fit(counts, celsius)
order = np.argsort(counts)
learned = bellwork.predict(fit.model, counts).ravel()

figure = Figure(figsize=(7, 3.6), layout="constrained")
curve, residual = figure.subplots(2, sharex=True, height_ratios=[2.2, 1])
curve.plot(counts, celsius, ".", color="0.6", label="simulated thermistor")
curve.plot(counts[order], learned[order], label="learned by the gateware")
curve.set(ylabel="°C")
curve.legend(frameon=False)
residual.plot(counts, celsius - learned, ".", color="0.4", markersize=3)
residual.set(xlabel="ADC counts", ylabel="residual, °C")
figure.savefig(sys.argv[1], dpi=110)
