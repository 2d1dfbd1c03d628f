#include "store/options.h"

#include "base/compiler.h"
#include "base/glob.h"
#include "base/list.h"
#include "calls/layers.h"

#include <stdlib.h>
#include <string.h>

bool parse_layers(const char *list, unsigned *layers)
{
    unsigned chosen = 0;
    const char *name;
    size_t length;
    while (list_next(&list, ',', &name, &length)) {
        unsigned layer = 1U << layer_named(name, length);
        if (glob_matches(name, length, "all"))
            chosen |= ALL_LAYERS;
        else if (glob_matches(name, length, "default"))
            chosen |= DEFAULT_LAYERS;
        else if (layer & ALL_LAYERS)
            chosen |= layer;
        else
            return false;
    }
    if (chosen)
        *layers = chosen;
    return chosen != 0;
}

bool parse_resolution(const char *text, uint64_t *ns)
{
    static const struct {
        char name[4];
        uint64_t ns;
    } units[] = {{"ns", 1}, {"us", 1000}, {"µs", 1000}, {"ms", 1000000}, {"s", 1000000000}};
    size_t digits = strspn(text, "0123456789");
    uint64_t count = digits && digits <= 10 ? strtoull(text, NULL, 10) : 0;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(text + digits, units[i].name) == 0 && count &&
            count <= 1000000000 / units[i].ns) {
            *ns = count * units[i].ns;
            return true;
        }
    }
    return false;
}
