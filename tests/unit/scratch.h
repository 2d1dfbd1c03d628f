/* A cmocka fixture: the test runs in an empty directory, which is removed afterwards. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

int scratch_enter(void **state);
int scratch_leave(void **state);
void remove_tree(const char *path);

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)
