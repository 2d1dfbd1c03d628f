#include "reader/filter.h"

#include "base/glob.h"
#include "base/list.h"

#include <string.h>

bool filter_selects_process(const struct iotrail_filter *filter,
                            const struct iotrail_process *process)
{
    return !filter->ranks || ranks_include(filter->ranks, process->rank);
}

static bool any_matches(const char *patterns, const char *text)
{
    if (!patterns)
        return true;
    const char *pattern;
    size_t length;
    while (list_next(&patterns, ',', &pattern, &length))
        if (glob_matches(pattern, length, text))
            return true;
    return false;
}

bool filter_selects_function(const struct iotrail_filter *filter,
                             const struct iotrail_function *function)
{
    return any_matches(filter->layers, function->layer_name) &&
           any_matches(filter->ops, function->op_name) &&
           any_matches(filter->functions, function->name);
}

bool filter_selects_path(const struct iotrail_filter *filter, const char *path)
{
    for (const char *const *pattern = filter->paths; *pattern; pattern++)
        if (glob_selects_path(*pattern, strlen(*pattern), path))
            return true;
    return false;
}
