/* What a call that succeeded has changed in its process. */
#pragma once

#include "import/strace/arguments.h"

/* Before the call is written, because -y may tell its file's full name. */
void call_open_file(struct call *call);
void call_execute(const struct call *call, int64_t time);
/* All the rest, after it is written. */
void call_follow(struct call *call);
