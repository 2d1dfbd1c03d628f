#include "format/unfinished.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define ASIDE "-removed"

static GMutex lock;
static GSList *outputs;

static char *cannot_write(const char *destination, const char *why)
{
    return g_strdup_printf("cannot write %s: %s", destination, why);
}

static char *refusal(const char *destination, int error)
{
    if (error == ENOTEMPTY)
        return g_strdup_printf("%s is not empty; remove it, or name another directory",
                               destination);
    g_autofree char *why = g_strconcat(g_strerror(error), "; name another output", NULL);
    return cannot_write(destination, why);
}

static int why_not_free(const char *path, bool is_directory)
{
    if (!is_directory)
        return g_file_test(path, G_FILE_TEST_IS_DIR) ? EISDIR : 0;
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    if (!directory)
        return errno == ENOENT ? 0 : errno;
    return g_dir_read_name(directory) ? ENOTEMPTY : 0;
}

/* A symbolic link is written through, not replaced. */
static char *final_path(const char *destination)
{
    char *real = realpath(destination, NULL);
    return real ? real : g_canonicalize_filename(destination, NULL);
}

static bool create(char *template, bool is_directory)
{
    g_autofree char *parent = g_path_get_dirname(template);
    if (g_mkdir_with_parents(parent, 0777) != 0)
        return false;
    if (is_directory)
        return g_mkdtemp_full(template, 0777) != NULL;
    int fd = g_mkstemp_full(template, O_WRONLY | O_CLOEXEC, 0666);
    return fd >= 0 && close(fd) == 0;
}

struct unfinished *unfinished_begin(const char *destination, bool is_directory, char **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    (void)locker;
    int why = why_not_free(destination, is_directory);
    bool is_direct = !is_directory && g_file_test(destination, G_FILE_TEST_EXISTS) &&
                     !g_file_test(destination, G_FILE_TEST_IS_REGULAR);
    g_autofree char *final = final_path(destination);
    char *path = is_direct ? g_strdup(destination) : g_strconcat(final, ".unfinished-XXXXXX", NULL);
    if (why || (!is_direct && !create(path, is_directory))) {
        *error = refusal(destination, why ? why : errno);
        g_free(path);
        return NULL;
    }
    struct unfinished *output = g_new(struct unfinished, 1);
    *output = (struct unfinished){path, g_strdup(destination), .is_direct = is_direct};
    outputs = g_slist_prepend(outputs, output);
    return output;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_output(const struct unfinished *output)
{
    enum { TRIES = 10, DESCRIPTORS = 4 };
    if (output->is_direct)
        return;
    /* Other threads and ranks may still be adding files. They cannot under another name. */
    g_autofree char *aside = g_strconcat(output->path, ASIDE, NULL);
    const char *path = rename(output->path, aside) == 0 ? aside : output->path;
    for (int i = 0; i < TRIES; i++)
        if (nftw(path, remove_entry, DESCRIPTORS, FTW_DEPTH | FTW_PHYS) != 0)
            break;
}

static void leave_session(void *unused)
{
    (void)unused;
    setsid();
}

void unfinished_guard(struct unfinished *output)
{
    /* Its input ends when this process does. By then a whole output has another name. */
    static const char script[] =
        "read -r line; [ ! -e \"$0\" ] || mv \"$0\" \"$0" ASIDE "\"; rm -rf \"$0" ASIDE "\"";
    const char *words[] = {"/bin/sh", "-c", script, output->path, NULL};
    if (!output->is_direct)
        g_spawn_async_with_pipes(NULL, (char **)words, NULL,
                                 G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, leave_session,
                                 NULL, &output->guard, &output->to_guard, NULL, NULL, NULL);
}

char *unfinished_end(struct unfinished *output, const char *failure)
{
    g_mutex_lock(&lock);
    g_autofree char *final = final_path(output->destination);
    char *error = failure ? cannot_write(output->destination, failure) : NULL;
    if (!error && !output->is_direct && rename(output->path, final) != 0)
        error = refusal(output->destination, errno);
    if (error)
        remove_output(output);
    outputs = g_slist_remove(outputs, output);
    g_mutex_unlock(&lock);
    if (output->guard) {
        close(output->to_guard);
        waitpid(output->guard, NULL, 0);
    }
    g_free(output->path);
    g_free(output->destination);
    g_free(output);
    return error;
}

void unfinished_discard(struct unfinished *output)
{
    g_free(unfinished_end(output, "discarded"));
}

void unfinished_remove_all(void)
{
    g_mutex_lock(&lock);
    for (const GSList *link = outputs; link; link = link->next)
        remove_output(link->data);
}
