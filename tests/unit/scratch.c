#include "scratch.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int scratch_enter(void **state)
{
    *state = g_dir_make_tmp("iotrail-test-XXXXXX", NULL);
    return *state ? chdir(*state) : -1;
}

int scratch_leave(void **state)
{
    remove_tree(*state);
    g_free(*state);
    return chdir("/");
}
