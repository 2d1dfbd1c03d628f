/* Quantities for people, such as `1.5 GiB`, `320 us` or `12,000`. */
#pragma once

#include "base/digits.h"

/* CSV and JSON get plain numbers; text gets readable units. */
enum unit {
    UNIT_TEXT,
    UNIT_NUMBER, /* such as a rank or an offset, shown digit for digit */
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_SECONDS,
    UNIT_BYTES_PER_SECOND,
    UNIT_FRACTION, /* shown as a percentage */
    UNIT_REAL,
    UNIT_BOOL,
};

enum { QUANTITY_ROOM = DIGITS_ROOM + 16 };

/* Returns its end. */
char *write_quantity(char out[QUANTITY_ROOM], enum unit unit, double value);
/* The caller frees it. */
char *quantity_text(enum unit unit, double value);
