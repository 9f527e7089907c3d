"""Simulated tables. Each plant takes a generator, a number of rows, and how far it has drifted."""

import numpy as np
from scipy.signal import lfilter


def curve(rng, rows, drift):
    volts = rng.uniform(0.5 - drift, 3 + drift, rows)
    return {"volts": volts, "flow": 12 + (5 + drift) * np.sin(2 * volts) + noise(rng, rows, 0.05)}


def surface(rng, rows, drift):
    a, b = rng.uniform(-2, 2, rows), rng.uniform(100, 140, rows)
    height = np.tanh(a) * (b - 90) / 50 + drift + noise(rng, rows, 0.01)
    return {"a": a, "b": b, "height": height, "tilt": a * a - b / 40 + noise(rng, rows, 0.01)}


def motor(rng, rows, drift, coulomb=0.0, stiffening=0.0):
    volts = np.repeat(rng.uniform(-6, 6, rows // 8), 8)
    angle, speed, record = 0.05, 0.2, []
    for drive in volts:
        for part in range(20):
            spring = (30 + drift) * angle + stiffening * angle**3
            change = 8 * drive - spring - 4 * speed - coulomb * np.sign(speed)
            if part == 0:
                record.append((angle, speed, speed, change))
            angle, speed = angle + speed / 2000, speed + change / 2000
    columns = np.transpose(record) + noise(rng, (4, rows), 0.002)
    states = dict(zip(("angle", "speed", "d_angle", "d_speed"), columns, strict=True))
    return {"t": np.arange(rows) / 100, "volts": volts} | states


def friction(rng, rows, drift):
    record = motor(rng, rows, drift, coulomb=2, stiffening=10)
    return {name: record[name] for name in ("t", "volts", "angle", "speed")}


def dryer(rng, rows, drift):
    heater = np.repeat(rng.uniform(-1, 1, rows // 2), 2)
    outputs = {
        "temperature": 40 + lfilter([0, 0, 0, 1 + drift, 0.5], [1, -1.2, 0.45], heater),
        "glow": lfilter([0, 1 + drift], [1, -0.6], np.tanh(2 * heater)),
        "draught": lfilter([0.5, 0.3 + drift, -0.2, 0.1], 1, heater),
    }
    noisy = {name: values + noise(rng, rows, 0.01) for name, values in outputs.items()}
    return {"t": np.arange(rows) / 2, "heater": heater} | noisy


def noise(rng, shape, size):
    return rng.normal(0, size, shape)


def write_table(path, columns):
    rows = np.column_stack([*columns.values()])
    np.savetxt(path, rows, "%.5g", ",", header=",".join(columns), comments="")
