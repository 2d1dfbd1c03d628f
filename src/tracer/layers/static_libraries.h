/* Libraries that are linked into the executable, where no wrapper can stand in front of them. */
#pragma once

#include "tracer/call.h"

/* For the calls by which they open a file. The first that comes from the executable itself has it
 * searched, so most processes never pay for that. */
void look_for_static_libraries(const struct call *call);
