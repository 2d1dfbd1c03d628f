#include "analysis/doctor/usage.h"

#include "model/file_pattern.h"

#include <string.h>

const struct measure *measure_of(const struct file_group *group, enum measured what)
{
    static const struct measure nothing;
    return group->measures[what] ? group->measures[what] : &nothing;
}

/* The least, so that the order of merging does not show. */
static void keep_example(char **example, const char *other)
{
    if (other && (!*example || strverscmp(other, *example) < 0)) {
        g_free(*example);
        *example = g_strdup(other);
    }
}

void file_group_merge(struct file_group *into, const struct file_group *from)
{
    for (int i = 0; i < MEASURED_COUNT; i++) {
        if (!from->measures[i])
            continue;
        if (!into->measures[i])
            into->measures[i] = g_new0(struct measure, 1);
        measure_merge(into->measures[i], from->measures[i]);
    }
    if (from->label)
        file_label_add(&into->label, from->label);
    keep_example(&into->example, from->example);
    into->class = from->class;
    into->file_system = MAX(into->file_system, from->file_system);
    into->block_size = MAX(into->block_size, from->block_size);
    into->fallback_causes |= from->fallback_causes;
    into->sets_buffer |= from->sets_buffer;
    into->uses += from->uses;
    into->rereads_by_one += from->rereads_by_one;
}

void file_group_clear(void *group)
{
    struct file_group *files = group;
    for (int i = 0; i < MEASURED_COUNT; i++)
        measure_free(files->measures[i]);
    g_free(files->label);
    g_free(files->example);
    *files = (struct file_group){0};
}

void file_summary_merge(struct file_summary *into, const struct file_summary *from)
{
    /* Processes may have filed it differently; see MAX_PATTERNS. */
    into->group = MAX(into->group, from->group);
    into->processes += from->processes;
    into->emptyings += from->emptyings;
    into->removals += from->removals;
    for (enum direction way = READING; way <= WRITING; way++) {
        struct coverage *covered = &into->coverage[way];
        const struct coverage *more = &from->coverage[way];
        if (!more->bytes)
            continue;
        covered->low = covered->bytes ? MIN(covered->low, more->low) : more->low;
        covered->high = MAX(covered->high, more->high);
        covered->bytes += more->bytes;
    }
}

uint64_t file_excess(const struct file_summary *file, enum direction direction)
{
    const struct coverage *covered = &file->coverage[direction];
    double lives = MAX(file->emptyings, 1.0) + file->removals;
    double needed = (double)(covered->high - covered->low) * lives;
    /* What was written anew may be read anew. */
    if (direction == READING)
        needed = MAX(needed, (double)file->coverage[WRITING].bytes);
    return (double)covered->bytes > needed ? covered->bytes - (uint64_t)needed : 0;
}

void usage_init(struct usage *usage)
{
    *usage = (struct usage){
        .groups.value_size = sizeof(struct file_group),
        .files.value_size = sizeof(struct file_summary),
        .missing.value_size = sizeof(struct missing_names),
    };
}

void usage_merge(struct usage *into, struct usage *from)
{
    for (size_t i = 0; i < from->groups.count; i++) {
        const struct tally_bucket *entry = &from->groups.entries[i];
        file_group_merge(tally_at(&into->groups, entry->key), entry->value);
        file_group_clear(entry->value);
    }
    for (size_t i = 0; i < from->files.count; i++) {
        const struct tally_bucket *entry = &from->files.entries[i];
        file_summary_merge(tally_at(&into->files, entry->key), entry->value);
    }
    for (size_t i = 0; i < from->missing.count; i++) {
        const struct missing_names *more = from->missing.entries[i].value;
        struct missing_names *names = tally_at(&into->missing, from->missing.entries[i].key);
        names->calls += more->calls;
        names->vary |= more->vary || (names->example && strcmp(names->example, more->example) != 0);
        keep_example(&names->example, more->example);
    }
    file_group_merge(&into->own_files, &from->own_files);
    file_group_merge(&into->lookups, &from->lookups);
    usage_clear(from);
}

static void count_file(struct file_group *group, const struct file_summary *file)
{
    group->files++;
    group->shared_files += file->processes > 1;
    for (enum direction way = READING; way <= WRITING; way++)
        group->excess[way] += file_excess(file, way);
}

void usage_finish(struct usage *usage)
{
    for (size_t i = 0; i < usage->files.count; i++) {
        const struct file_summary *file = usage->files.entries[i].value;
        struct file_group *group = tally_find(&usage->groups, file->group);
        count_file(group, file);
        if (group->class == FILE_DATA)
            count_file(&usage->own_files, file);
    }
}

static void missing_names_clear(void *names)
{
    g_free(((struct missing_names *)names)->example);
}

void usage_clear(struct usage *usage)
{
    tally_clear(&usage->groups, file_group_clear);
    tally_clear(&usage->files, NULL);
    tally_clear(&usage->missing, missing_names_clear);
    file_group_clear(&usage->own_files);
    file_group_clear(&usage->lookups);
}
