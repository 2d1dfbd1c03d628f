#pragma once

#include "analysis/table.h"
#include "export/format.h"
#include "export/output.h"

/* Aligned columns, CSV with a header, or a JSON array of objects; each ends its last line. */
void put_table(struct output *output, enum format format, const struct table *table);

void put_cell(struct output *output, enum format format, enum unit unit, const struct cell *cell);
