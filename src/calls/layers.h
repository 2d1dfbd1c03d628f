/* Layers and ops, found by their names. */
#pragma once

#include <iotrail/layers.h>

#include <stddef.h>

/* IOTRAIL_LAYER_OTHER and IOTRAIL_OP_OTHER for names that are not known. */
enum iotrail_layer layer_named(const char *name, size_t length);
enum iotrail_op op_named(const char *name);
