import h5py
import numpy

with h5py.File("matrix.h5", "w") as file:
    file["matrix"] = numpy.ones((5, 3))
    file["matrix"].attrs["unit"] = "metres"
