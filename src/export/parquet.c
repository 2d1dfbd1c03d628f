/* Parquet, which DuckDB writes from our Arrow stream. Its library is large and in no distribution,
 * so it is loaded only when it is needed. */
#include "export/exporter.h"

#include <iotrail/arrow.h>

#include <dlfcn.h>
#include <glib.h>

/* Room for a duckdb_result, whose members only DuckDB reads. */
struct result {
    uint64_t opaque[16];
};

/* Of duckdb.h. Those that return an int return 0 for success. */
struct duckdb {
    int (*open)(const char *path, void **database);
    int (*connect)(void *database, void **connection);
    int (*arrow_scan)(void *connection, const char *view, struct ArrowArrayStream *stream);
    int (*query)(void *connection, const char *sql, struct result *result);
    const char *(*result_error)(struct result *result);
    void (*destroy_result)(struct result *result);
    void (*disconnect)(void **connection);
    void (*close)(void **database);
};

#define FIND(name) (duckdb->name = dlsym(library, "duckdb_" #name))

static bool load(struct duckdb *duckdb)
{
    const char *path = g_getenv("IOTRAIL_DUCKDB");
    void *library = dlopen(path && *path ? path : "libduckdb.so", RTLD_NOW);
    return library && FIND(open) && FIND(connect) && FIND(arrow_scan) && FIND(query) &&
           FIND(result_error) && FIND(destroy_result) && FIND(disconnect) && FIND(close);
}

static char *copy_to(const struct duckdb *duckdb, void *connection, const char *directory)
{
    g_autoptr(GString) quoted = g_string_new(directory);
    g_string_replace(quoted, "'", "''", 0);
    /* Keeping the order would hold the whole table in memory; `id` restores it. */
    g_autofree char *sql = g_strdup_printf(
        "SET autoinstall_known_extensions = false; SET preserve_insertion_order = false;"
        "SET enable_progress_bar = false; SET memory_limit = '700MB'; SET threads = %u;"
        "COPY events TO '%s' (FORMAT parquet, COMPRESSION zstd, FILE_SIZE_BYTES '256MB',"
        " FILENAME_PATTERN 'part-{i}', OVERWRITE_OR_IGNORE)",
        MIN(g_get_num_processors(), 4), quoted->str);
    struct result result = {0};
    char *failure = NULL;
    if (duckdb->query(connection, sql, &result) != 0)
        failure = g_strdelimit(g_strconcat("DuckDB says: ", duckdb->result_error(&result), NULL),
                               "\n", ' ');
    duckdb->destroy_result(&result);
    return failure;
}

static char *write_parquet(const struct export_job *job)
{
    struct duckdb duckdb;
    if (!load(&duckdb))
        return g_strdup_printf("Parquet needs DuckDB's library (%s); install libduckdb from "
                               "conda-forge or duckdb.org, and set IOTRAIL_DUCKDB to its path",
                               dlerror());
    struct ArrowArrayStream stream;
    char *failure = iotrail_arrow_stream(job->trace, job->filter, "*", false, &stream);
    if (failure)
        return failure;

    void *database = NULL;
    void *connection = NULL;
    if (duckdb.open(NULL, &database) == 0 && duckdb.connect(database, &connection) == 0 &&
        duckdb.arrow_scan(connection, "events", &stream) == 0)
        failure = copy_to(&duckdb, connection, job->path);
    else
        failure = g_strdup("DuckDB did not start");
    duckdb.disconnect(&connection);
    duckdb.close(&database);
    if (stream.release)
        stream.release(&stream);
    return failure;
}

const struct exporter parquet_exporter = {
    .name = "parquet", .writes_directory = true, .write = write_parquet};
