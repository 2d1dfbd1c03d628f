#include "model/labels.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

static void clear_label(void *label)
{
    g_free(((struct label *)label)->name);
}

GArray *labels_of(const char *type)
{
    const char *at = strchr(type, '{');
    if (!at)
        return NULL;
    GArray *labels = g_array_new(false, false, sizeof(struct label));
    g_array_set_clear_func(labels, clear_label);
    for (const char *equals; (*at == '{' || *at == ';') && (equals = strchr(at, '='));) {
        char *end;
        struct label label = {.name = g_uri_unescape_segment(at + 1, equals, NULL)};
        label.low = g_ascii_strtoll(equals + 1, &end, 10);
        label.high = g_str_has_prefix(end, "..") ? g_ascii_strtoll(end + 2, &end, 10) : label.low;
        if (label.name)
            g_array_append_val(labels, label);
        at = end;
    }
    return labels;
}

const char *label_for(const GArray *labels, int64_t value)
{
    for (guint i = 0; i < labels->len; i++) {
        const struct label *label = &g_array_index(labels, struct label, i);
        if ((uint64_t)value - (uint64_t)label->low <= (uint64_t)label->high - (uint64_t)label->low)
            return label->name;
    }
    return NULL;
}

void add_label(GString *type, const char *name, int64_t low, int64_t high)
{
    if (type->str[type->len - 1] == '}')
        type->str[type->len - 1] = ';';
    else
        g_string_append_c(type, '{');
    g_string_append_uri_escaped(type, name, NULL, false);
    g_string_append_printf(type, "=%" PRId64, low);
    if (high != low)
        g_string_append_printf(type, "..%" PRId64, high);
    g_string_append_c(type, '}');
}
