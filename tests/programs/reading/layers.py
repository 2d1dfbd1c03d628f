"""Writes one dataset of 80,000 bytes."""

import h5py
import numpy

with h5py.File("grid.h5", "w") as file:
    file.create_dataset("grid", (10000,), "f8")[:] = numpy.ones(10000)
