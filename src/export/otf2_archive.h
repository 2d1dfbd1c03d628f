/* What the writers of OTF2's events and definitions share. */
#pragma once

#include "model/parts.h"

#include <otf2/otf2.h>

enum { OFFSET_ATTRIBUTE };

/* Rank 0 opens the primary one first, which makes the directories and the anchor file. Any number
 * of others then add a file each; one for many would search a list of them for every new one. */
OTF2_Archive *otf2_open(const char *directory, bool is_primary, size_t definition_chunk);
/* With its writers and their files. */
void otf2_close(OTF2_Archive *archive);

/* The first that this thread met since it last asked: NULL, or a line for g_free. */
char *otf2_take_failure(void);
bool otf2_has_failed(void);

/* A thread's events number what they refer to from 0. Parts send one of these for each, and after
 * it its regions' functions, its files' paths, and its handles, in the order of those numbers. */
struct otf2_location {
    OTF2_LocationRef id;
    size_t process; /* its index */
    int64_t tid;
    uint64_t events;
    size_t region_count, file_count, handle_count;
};

struct otf2_handle {
    uint32_t file;
    enum iotrail_layer layer;
    bool was_inherited;
};

/* otf2_events.c */
char *otf2_write_events(struct part *part);

/* otf2_definitions.c. They have the primary archive. */
struct otf2_definitions *otf2_definitions_new(const char *directory,
                                              const struct iotrail_overview *overview);
part_taker otf2_define_locations;
/* Returns whether there was a location. */
bool otf2_definitions_free(struct otf2_definitions *definitions);
