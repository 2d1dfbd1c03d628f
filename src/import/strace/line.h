/* The syntax of one line of an strace log. Nothing here has state. */
#pragma once

#include "format/record.h"
#include "import/span.h"

enum { MAX_ARGUMENTS = 8 };

enum line_kind {
    LINE_STRAY,
    LINE_REMARK, /* strace's own, and of no use: a signal, a stack frame, a dump of data */
    LINE_CALL,
    LINE_RESUMED,
    LINE_EXITED,
    LINE_KILLED,
    LINE_SUPERSEDED, /* another thread's exec takes over this one's pid */
    LINE_SUMMARY,    /* the table of -C begins */
};

enum clock_kind { CLOCK_NONE, CLOCK_OF_DAY, CLOCK_SECONDS };

struct line {
    enum line_kind kind;
    int pid;           /* 0 if it has none */
    bool is_bracketed; /* the pid, as on standard error */
    enum clock_kind clock;
    int decimals;
    int64_t time;
    int code;         /* the exit status, the signal or the other thread */
    struct span name; /* of the call */
    struct span rest; /* its arguments and its result, as far as they are on this line */
};

struct result {
    enum call_state state; /* open for `= ?` */
    bool is_interrupted;   /* by a signal, which may yet kill the process */
    bool may_be_cut;       /* nothing follows its digits */
    int error;
    int64_t value, duration; /* or NO_VALUE */
    int decimals;            /* of the duration */
    struct span annotation;
};

void parse_line(struct span text, struct line *line);

/* Each takes the end off a line's `rest`, and leaves the arguments. */
bool take_result(struct span *rest, struct result *result);
bool take_unfinished(struct span *rest);

/* Those that are missing are empty. Returns false if a string or a bracket is left open. */
bool split_arguments(struct span text, struct span arguments[MAX_ARGUMENTS]);

/* Takes what -y puts after a descriptor, and returns it without its brackets. */
struct span take_annotation(struct span *text);

/* The result is cut at MAX_TEXT. */
void unescape(struct span text, char out[MAX_TEXT + 1]);
/* False if it is no string, or one that strace cut short. */
bool take_string(struct span *text, char out[MAX_TEXT + 1]);

/* What follows `key`, such as "st_size=", in a structure; empty if it has none. */
struct span member(struct span structure, const char *key);
/* 0 for a name that is not known. */
int signal_named(struct span name);

/* NO_VALUE if it does not begin with a number, or with one in square brackets. */
static inline int64_t number_in(struct span text)
{
    int64_t number;
    take(&text, "[");
    return take_number(&text, &number) ? number : NO_VALUE;
}
