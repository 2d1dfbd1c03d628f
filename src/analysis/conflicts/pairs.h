/* Replays the steps, and has the models judge each access against those that it overlaps: for each
 * byte the last write and, if it is a write, each process's last read since. If those are ordered,
 * so are all that came before. */
#pragma once

#include "analysis/conflicts/findings.h"

void pairs_judge(const struct survey *survey, struct step_log *log, bool by_timestamps,
                 struct findings *findings);
