"""The made-up project that the demo works on: a report on the logs of eight weather stations."""

from datetime import datetime, timedelta
from pathlib import Path
from random import Random

FEET = {
    "airfield": 420,
    "harbour": 20,
    "lake": 1150,
    "meadow": 690,
    "orchard": 560,
    "quarry": 1840,
    "ridge": 5250,
    "valley": 330,
}
HOURS = 14 * 24

_SOURCES = {
    "FORMAT.md": """# The logs

Each station writes one row an hour to logs/NAME.csv.

- time: UTC
- celsius: the air, 2 m above the ground
- humidity: per cent
- wind: km/h, the mean of the hour
- rain: mm in the hour, never a running total
""",
    "readings.py": '''import csv
from pathlib import Path


def stations():
    return sorted(path.stem for path in Path("logs").glob("*.csv"))


def column(station, name):
    """One measurement of one station, hour by hour."""
    with open(f"logs/{station}.csv", newline="") as file:
        values = [float(row[name]) for row in csv.DictReader(file)]
    return values
''',
    "report.py": """from statistics import mean

from readings import column, stations


def line(station):
    cells = [f"{station:<10}", f"{mean(column(station, 'celsius')):6.1f} C"]
    return "  ".join(cells)


if __name__ == "__main__":
    for station in stations():
        print(line(station))
""",
    "test_report.py": """import unittest

from readings import column, stations


class Report(unittest.TestCase):
    def test_temperatures_are_possible(self):
        for station in stations():
            self.assertGreater(min(column(station, "celsius")), -60, station)
""",
}


def write_project(folder: Path) -> None:
    random, files = Random(0), dict(_SOURCES)
    hours = [f"{datetime(2026, 2, 1) + timedelta(hours=n):%Y-%m-%dT%H:%M}" for n in range(HOURS)]
    for name, feet in FEET.items():
        rows = ["time,celsius,humidity,wind,rain"]
        for hour in hours:
            celsius = random.gauss(7 - feet / 500, 2)
            reported = -999 if celsius < -5 else celsius  # the bug's cause: an iced sensor
            wind, rain = random.uniform(0, 40), max(0, random.gauss(-0.5, 0.8))
            rows.append(f"{hour},{reported:.1f},{random.randint(55, 99)},{wind:.1f},{rain:.1f}")
        files[f"logs/{name}.csv"] = "\n".join(rows) + "\n"
        files[f"stations/{name}.toml"] = f'name = "{name.title()}"\nheight_ft = {feet}\n'
    files["gateway.log"] = "".join(f"{hour} INFO heartbeat ok, 8 of 8 online\n" for hour in hours)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
