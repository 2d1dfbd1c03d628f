/* Where in each listed file the transfers went, against time and against rank. */
#pragma once

#include "model/tally.h"
#include "report/frame.h"

struct file_maps;
struct file_map;

/* For the rows of `files`, from subjects_of, that are one file each. */
struct file_maps *file_maps_new(const struct frame *frame, const struct table *files);
/* NULL if the file is not listed. */
struct file_map *file_map_of(const struct file_maps *maps, const struct iotrail_name *path);

/* An earlier pass shows each transfer to this, from any thread, so that the axes are known. */
void file_map_stretch(struct file_map *map, const struct iotrail_event *call, size_t lane);

/* Reads the transfers, adds the tables `file_maps` and `file_access`, and frees the maps. */
void file_maps_finish(struct file_maps *maps, struct page *page);
