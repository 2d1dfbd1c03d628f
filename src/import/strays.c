#include "import/strays.h"

enum { SHOWN_BYTES = 100 };

void strays_add(struct strays *strays, const char *path, uint64_t number, struct span line)
{
    struct span shown = span_head(line, SHOWN_BYTES);
    if (!strays->count++)
        strays->first =
            g_strdup_printf("line %" G_GUINT64_FORMAT " of %s: %.*s%s", number, path,
                            (int)span_length(shown), shown.at, shown.end < line.end ? "..." : "");
}

void strays_report(struct strays *strays, struct import *import)
{
    if (strays->count == 1)
        import_note(import, "1 line was not understood, %s", strays->first);
    else if (strays->count)
        import_note(import, "%" G_GUINT64_FORMAT " lines were not understood; the first is %s",
                    strays->count, strays->first);
    g_free(strays->first);
    *strays = (struct strays){0};
}
