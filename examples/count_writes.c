/* cc count_writes.c $(pkg-config --cflags --libs iotrail) */
#include <iotrail/reader.h>

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    char *error = NULL;
    struct iotrail_trace *trace = iotrail_open(argc > 1 ? argv[1] : "trace", &error);
    if (!trace) {
        fprintf(stderr, "%s\n", error);
        free(error);
        return 1;
    }

    struct iotrail_filter filter = {.layers = "posix", .ops = "write"};
    struct iotrail_cursor *cursor = iotrail_read(trace, &filter);
    long long bytes = 0;
    for (const struct iotrail_event *event; (event = iotrail_next(cursor));)
        if (event->bytes != IOTRAIL_NONE)
            bytes += event->bytes;
    iotrail_cursor_close(cursor);
    printf("%lld bytes were written\n", bytes);

    for (size_t i = 0; iotrail_problem(trace, i); i++)
        fprintf(stderr, "%s\n", iotrail_problem(trace, i));
    iotrail_close(trace);
    return 0;
}
