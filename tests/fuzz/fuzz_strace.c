/* Imports the input as a log or, if form feeds divide it, as the files of -ff. */
#include "importing.h"

extern const struct importer strace_importer;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *paths[] = {"log.1", "log.2", "log.3", NULL};
    size_t count = 0;
    for (const uint8_t *end = data + size; data && paths[count];) {
        const uint8_t *feed = memchr(data, '\f', (size_t)(end - data));
        write_file(paths[count++], data, (size_t)((feed ? feed : end) - data));
        data = feed ? feed + 1 : NULL;
    }
    paths[count] = NULL;
    if (count)
        import_and_remove(&strace_importer, paths);
    return 0;
}
