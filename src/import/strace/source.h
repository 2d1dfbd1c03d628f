/* One file of a log, read line by line. */
#pragma once

#include "import/strace/threads.h"
#include "import/strays.h"

#define DAY_NS INT64_C(86400000000000)

/* What a file's first lines show of the options that strace was given. */
struct flavour {
    uint64_t calls; /* whole ones */
    bool has_pids;  /* on every line, as -f with -o writes them */
    enum clock_kind clock;
    bool is_relative, has_durations;
    int decimals, duration_decimals;
    int64_t first_time;
};

struct flavour flavour_of(struct span text);

struct source {
    char *path;
    GBytes *content;
    struct flavour flavour;
    int pid; /* of the lines that have none; 0 if it is not known */

    struct span text; /* what follows the line in hand */
    uint64_t number;
    struct span whole;
    struct line line;
    int64_t time; /* of the line in hand, on the log's clock */

    uint64_t turn;
    int64_t day;   /* what to add to a time of day */
    bool is_mixed; /* with the program's output: this was standard error */
    bool is_timed, in_summary;
    bool is_broken; /* off, inside a call of this thread: */
    int broken_tid;
};

/* Takes the next line in hand. False at the end. */
bool source_advance(struct source *source);
void source_apply(struct source *source, struct log *log, struct strays *strays);
/* Whether its line makes sense only after a thread that shares its descriptors has gone further. */
bool source_is_early(const struct source *source, const struct log *log);

/* The pid of the first process, where the lines do not begin with it, or 0. */
int first_pid_in(struct span text);
/* The directory that it began in, for g_free, or NULL. */
char *first_directory_in(struct span text);
