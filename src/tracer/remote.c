#include "tracer/remote.h"

#include "base/text.h"
#include "tracer/environment.h"
#include "tracer/heap.h"
#include "tracer/modules.h"
#include "tracer/settings.h"

#include <string.h>

/* The login shell may be csh, and may have set a preload of its own. */
#define PRELOADING " /bin/sh -c 'LD_PRELOAD=\"$0${LD_PRELOAD:+ $LD_PRELOAD}\" exec \"$@\"'"

bool is_remote_agent(const char *command, size_t length)
{
    static const char open_mpi[] = "mca\0ess\0\"env\"";
    static const char hydra[] = "pmi_proxy\"\0--control-port";
    return memmem(command, length, open_mpi, sizeof open_mpi) ||
           memmem(command, length, hydra, sizeof hydra);
}

/* Where the daemon's name starts, if a shell's command ends with it. */
static const char *daemon_in(const char *command)
{
    const char *word = command + strlen(command);
    while (word > command && word[-1] != ' ' && word[-1] != ';')
        word--;
    return strcmp(basename(word), "orted") == 0 || strcmp(basename(word), "prted") == 0 ? word
                                                                                        : NULL;
}

static void add_quoted(struct text *line, const char *word)
{
    text_add(line, " '");
    for (; *word; word++) {
        if (*word == '\'' || *word == '!')
            text_add_bytes(line, (char[]){'\'', '\\', *word, '\''}, 4);
        else
            text_add_bytes(line, word, 1);
    }
    text_add(line, "'");
}

static char *const *with_tracer(char *const *arguments, size_t count, size_t at)
{
    enum { LINE_BYTES = 64 << 10 };
    char **changed = tracer_allocate((count + 1) * sizeof *changed + LINE_BYTES);
    if (!changed)
        return arguments;
    const char *daemon = daemon_in(arguments[at]);
    struct text line = text_in((char *)(changed + count + 1), LINE_BYTES);
    text_add_bytes(&line, arguments[at], (size_t)(daemon - arguments[at]));
    text_add(&line, "env");
    const char *entry;
    for (size_t i = 0; environment_setting(i, &entry); i++)
        if (entry)
            add_quoted(&line, entry);
    text_add(&line, PRELOADING);
    add_quoted(&line, tracer_path());
    text_add(&line, " ");
    text_add(&line, daemon);
    memcpy(changed, arguments, (count + 1) * sizeof *changed);
    changed[at] = line.data;
    return line.cut ? arguments : changed;
}

char *const *arguments_for_child(char *const *arguments)
{
    /* The agent is given the changed command, and may pass it to another. */
    if (!settings.is_launcher || !is_launcher(settings.program) || !arguments || !*arguments)
        return arguments;
    size_t count = 1;
    size_t daemon = 0;
    /* srun and the like forward the environment, and their daemons are told another `ess`. */
    bool uses_shell = false;
    for (; arguments[count]; count++) {
        if (!daemon && daemon_in(arguments[count]))
            daemon = count;
        uses_shell |=
            strcmp(arguments[count - 1], "ess") == 0 && strcmp(arguments[count], "\"env\"") == 0;
    }
    return daemon && uses_shell ? with_tracer(arguments, count, daemon) : arguments;
}
