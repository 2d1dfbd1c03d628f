/* Imports the input as what darshan-dxt-parser printed. */
#include "importing.h"

extern const struct importer darshan_importer;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A binary log would only start Darshan's own parser. */
    if (memchr(data, 0, MIN(size, 16)))
        return 0;
    write_file("log", data, size);
    import_and_remove(&darshan_importer, (const char *[]){"log", NULL});
    return 0;
}
