#include "model/shelf.h"

#include "reader/spill.h"

#include <errno.h>
#include <unistd.h>

void shelf_put(struct shelf *shelf, struct wire *wire, GArray *places)
{
    struct shelved place = {.length = wire->message->len};
    if (!shelf->error && !shelf->file && !(shelf->file = nameless_file()))
        shelf->error = errno;
    if (!shelf->error && place.length) {
        place.offset = ftello(shelf->file);
        if (fwrite(wire->message->str, place.length, 1, shelf->file) != 1 || fflush(shelf->file))
            shelf->error = errno;
        g_array_append_val(places, place);
    }
    g_string_truncate(wire->message, 0);
}

void shelf_get(struct shelf *shelf, struct shelved place, struct wire *wire)
{
    char *bytes = g_string_set_size(wire->message, place.length)->str;
    if (!shelf->error &&
        pread(fileno(shelf->file), bytes, place.length, place.offset) != (ssize_t)place.length)
        shelf->error = EIO;
    if (shelf->error)
        g_string_truncate(wire->message, 0);
    wire->is_receiving = true;
    wire->received = 0;
}

void shelf_clear(struct shelf *shelf)
{
    g_clear_pointer(&shelf->file, fclose);
}
