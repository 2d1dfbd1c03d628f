/* HDF5 that is linked into the executable, where no wrapper can stand in front of it. */
#pragma once

#include "tracer/call.h"

/* For the calls by which HDF5 opens a file. The first that comes from the executable itself has it
 * searched, so most processes never pay for that. */
void look_for_static_hdf5(const struct call *call);
