"""Has libhdf5 write sample.h5, the matrix that `./gradlew run` reads: a year of hourly readings from six sensors."""

from pathlib import Path

import h5py
import numpy as np

HOURS = 365 * 24
SENSORS = 6


def main() -> None:
    hour = np.arange(HOURS)[:, None]
    sensor = np.arange(SENSORS)
    seasons = -12 * np.cos(2 * np.pi * hour / HOURS)
    days = -(2 + sensor) * np.cos(2 * np.pi * hour / 24)
    degrees = np.round(2 * (8 + sensor + seasons + days)) / 2
    with h5py.File(Path(__file__).with_name("sample.h5"), "w") as file:
        file.create_dataset("data", data=degrees, dtype="<f4", chunks=(2048, SENSORS), compression="gzip")


if __name__ == "__main__":
    main()
