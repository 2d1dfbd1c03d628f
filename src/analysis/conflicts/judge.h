/* Finds how much the second actor of each pair knew of the first, and has the models judge it.
 *
 * Most pairs are settled in one run through the order graph: either the first actor's own message,
 * lock or collective reached the second, or it had sent nothing. The rest take another run, which
 * follows only the moments that they ask about, and only until they do. */
#pragma once

#include "analysis/conflicts/findings.h"

/* Frees the log as soon as it can. Its error becomes that of the survey's sorting. */
void judge_steps(const struct survey *survey, struct step_log *log, bool by_timestamps,
                 struct findings *findings);
