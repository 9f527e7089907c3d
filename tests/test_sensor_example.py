import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_shipped_file_is_what_its_script_makes():
    calibration = runpy.run_path(str(EXAMPLES / "make_sensor.py"))["calibration"]
    assert calibration() == (EXAMPLES / "sensor.csv").read_text()
