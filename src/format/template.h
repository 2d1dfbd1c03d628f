/* A text as a template and its numbers, so that `part.17` is predicted from `part.16`. */
#pragma once

#include "format/model.h"

/* A one-digit number takes two bytes. */
enum { MAX_TEMPLATE_BYTES = MAX_TEXT + MAX_TEXT_NUMBERS };

/* Returns the template's length, and appends the numbers at `*numbers`. */
size_t template_split(const char *text, size_t length, uint8_t *template, uint64_t **numbers);

/* Takes numbers from `*numbers`, and writes at most MAX_TEXT bytes. False if that cannot be. */
bool template_fill(struct input template, const uint64_t **numbers, const uint64_t *numbers_end,
                   char *text, size_t *length);
