#include "tracer/layers/netcdf.h"

int64_t netcdf_product(int64_t a, int64_t b)
{
    int64_t product;
    return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? NO_VALUE : product;
}

/* Not kept, because a variable grows with its unlimited dimensions. */
static NEVER_INLINE int64_t elements_of_variable(const struct netcdf_call *nc)
{
    int ids[MAX_LIST];
    if (nc->rank > MAX_LIST || !netcdf_ask_variable(nc, NULL, NULL, NULL, ids))
        return NO_VALUE;
    int64_t elements = 1;
    for (int64_t i = 0; i < nc->rank; i++)
        elements = netcdf_product(elements, netcdf_ask_length(nc, ids[i]));
    return elements;
}

int64_t netcdf_elements(const struct netcdf_call *nc, const int64_t *count)
{
    if (unlikely(nc->rank == NO_VALUE))
        return NO_VALUE;
    if (count == NETCDF_ONE || !nc->rank)
        return 1;
    if (count == NETCDF_WHOLE)
        return elements_of_variable(nc);
    int64_t elements = 1;
    for (int64_t i = 0; i < nc->rank; i++)
        elements = netcdf_product(elements, count[i]);
    return elements;
}

void netcdf_measure(struct netcdf_call *nc, const int64_t *count, int64_t element_size)
{
    netcdf_describe_variable(nc);
    if (unlikely(nc->rank == NO_VALUE))
        return;
    nc->element_size = element_size == OWN_SIZE ? nc->variable->element_size : element_size;
    nc->bytes = netcdf_product(netcdf_elements(nc, count), nc->element_size);
}

void netcdf_measure_values(struct netcdf_call *nc, int64_t count, int type, int64_t element_size)
{
    nc->element_size = element_size == OWN_SIZE ? netcdf_ask_type_size(nc, type) : element_size;
    nc->bytes = netcdf_product(count, nc->element_size);
}

void netcdf_measure_attribute(struct netcdf_call *nc, const char *name, int64_t element_size)
{
    int type;
    int64_t length;
    if (!nc->group || !nc->call->is_recorded || !netcdf_ask_attribute(nc, name, &type, &length))
        return;
    nc->type = type;
    netcdf_measure_values(nc, length, type, element_size);
}

struct argument netcdf_dimensions(const struct netcdf_call *nc, const int *ids, int rank,
                                  int64_t *lengths)
{
    if (!nc->group || !nc->call->is_recorded || rank > MAX_LIST || (rank && !ids))
        return NO_ARGUMENT;
    for (int i = 0; i < rank; i++)
        lengths[i] = netcdf_is_unlimited(nc, ids[i]) ? 0 : netcdf_ask_length(nc, ids[i]);
    return list_argument(lengths, rank);
}

struct argument netcdf_widen(const int *numbers, int64_t count, int64_t *wide)
{
    if (!numbers || count > MAX_LIST)
        return NO_ARGUMENT;
    for (int64_t i = 0; i < count; i++)
        wide[i] = (unsigned)numbers[i];
    return list_argument(wide, count);
}
