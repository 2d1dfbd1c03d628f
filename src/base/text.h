/* Builds a string in a fixed buffer, where snprintf is not safe: in signal handlers and in the
 * child of vfork. What does not fit is cut, and the string always ends in a NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct text {
    char *data;
    size_t length, capacity;
    bool cut;
};

struct text text_in(char *buffer, size_t capacity);
void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_add_number(struct text *text, int64_t number);
