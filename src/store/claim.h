/* Makes a directory one run's, so that no trace is overwritten or mixed into. */
#pragma once

#include "base/text.h"

/* Creates the directory, or joins the other ranks of `run` in it. Returns 0, -EEXIST if it holds
 * another run, or another negated errno. */
long claim_directory(const char *directory, int64_t run, int rank);

/* Adds a name that no other run picks, and on which the ranks of this one agree. */
void add_fresh_name(struct text *name, const char *program, int64_t run);
