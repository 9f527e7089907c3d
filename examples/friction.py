"""The friction curve of a positioning stage, from its position and the force that drove it.

python examples/friction.py DATA_EMPS.mat

The file is the EMPS benchmark of Janot, Gautier and Brunot (2019). The model is

    mass * acceleration = force - friction(speed)

first with viscous and Coulomb friction and an offset, and then with a learned curve as well.
"""

import sys

import numpy as np
from scipy.io import loadmat

import bellwork


def main(path: str) -> None:
    file = loadmat(path, squeeze_me=True)
    speed = np.gradient(file["qm"], file["t"])
    record = {
        "states": {"speed": speed},
        "inputs": {"force": file["vir"] * file["gtau"]},
        "time": file["t"],
    }
    plain = bellwork.identify(**record, signs=["speed"], constant=True)
    curved = bellwork.identify(**record, signs=["speed"], arrays=["speed"])

    mass = 1 / plain.model.B[0, 0]
    print(f"mass              {mass:8.2f} kg")
    print(f"viscous friction  {-mass * plain.model.A[0, 0]:8.2f} N s/m")
    print(f"Coulomb friction  {-mass * plain.model.signs['speed'][0]:8.2f} N")
    print(f"offset            {-mass * plain.model.c[0]:8.2f} N")

    print("\nspeed, m/s   friction, N   with a curve")
    speeds = abs(speed).max() * np.array([-0.95, -0.5, -0.2, -0.05, 0.05, 0.2, 0.5, 0.95])
    curves = (-r.model.curve("speed", speeds)[:, 0] / r.model.B[0, 0] for r in (plain, curved))
    for row in zip(speeds, *curves, strict=True):
        print("{:10.3f}{:14.1f}{:15.1f}".format(*row))
    print(f"\nheld-out free run, mm/s: {1e3 * plain.held_out.rmse:.2f}", end=" ")
    print(f"and with a curve {1e3 * curved.held_out.rmse:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
