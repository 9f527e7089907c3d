"""Files from instruments and public benchmarks load as they are."""

import numpy as np
import pytest

from bellwork.tables import read_table


@pytest.mark.parametrize(
    ("file", "columns", "rows"),
    [
        ("curves/nist/Eckerle4.dat", "x y", 35),
        ("curves/nist/ENSO.dat", "@2 @1", 168),
        ("curves/mcycle.csv", "times accel", 133),
        ("curves/volcano.csv", "V1 V61", 87),
        ("curves/baldor_400rpm_map.npz", "i_s_dq.real psi_s_dq.imag", 21 * 27),
        ("systems/cascaded_tanks/dataBenchmark.csv", "uEst yVal", 1024),
        ("systems/daisy/dryer.dat", "@1 @2", 1000),
        ("systems/emps/DATA_EMPS.mat", "t vir qm", 24841),
        ("systems/emps/DATA_EMPS_PULSES.mat", "t vir qm", 24841),
        ("systems/pendulum/SinglePendulumDataForParameterEstimation.mat", "Y_id.1.2", 9167),
        ("systems/tclab/tclab_1s.txt", "time @4", 599),
        ("exports/rigol_DS1054Z.csv", "X CH1 CH4", 1200),
        ("exports/tektronix_TBS1022.CSV", "@4 @5", 2500),
        ("exports/keysight_scope_0.csv", "x-axis 1 2", 2000),
        ("exports/labview_short.lvm", "excitation response", 10),
        ("exports/matlab_v5_ball_and_hoop.mat", "time u y", 8150),
        ("exports/matlab_v73_ball_and_beam.mat", "X.Data Y.Data.3", 56748),
        ("exports/speech_0_jackson_0.wav", "time ch1", 5148),
    ],
)
def test_every_row_is_found(data_dir, file, columns, rows):
    assert len(read_table(data_dir / file, columns.split())) == rows


@pytest.mark.parametrize("columns", [("y", "x"), ("@1", "@2")])
def test_nist_values(data_dir, columns):
    path = data_dir / "curves/nist/Hahn1.dat"
    values = read_table(path, columns).matrix(columns)
    np.testing.assert_array_equal(values, np.loadtxt(path, skiprows=60))


def test_two_formats_of_one_record_agree(data_dir):
    text, matlab = (
        read_table(data_dir / f"systems/silverbox/SNLS80mV.{kind}", ["V1", "V2"])
        for kind in ("csv", "mat")
    )
    np.testing.assert_allclose(text.matrix(["V1", "V2"]), matlab.matrix(["V1", "V2"]), rtol=1e-4)
