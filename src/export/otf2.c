/* OTF2: a location for each thread, a region for each function, and I/O records inside them. A
 * handle stands for one process's use of one file in one layer. */
#include "export/exporter.h"

#include <glib.h>

#ifdef HAVE_OTF2

#include "model/slices.h"
#include "model/tally.h"

#include <fcntl.h>
#include <otf2/otf2.h>

enum { OFFSET_ATTRIBUTE, ROOT_NODE = 0 };

/* What begin_call leaves in a slice. */
enum { OWN_REGION, OWN_HANDLE, OWN_BYTES, OWN_ID };

struct region {
    const struct iotrail_function *function;
    OTF2_RegionRef number;
    int request, open_flags; /* parameters */
    OTF2_IoOperationFlag flags;
};

struct file {
    char *path;
    OTF2_IoFileRef number;
};

struct handle {
    const struct file *file;
    enum iotrail_layer layer;
    OTF2_IoHandleRef number;
    unsigned opens;
    bool was_inherited;
};

struct location {
    const struct iotrail_process *process;
    int tid;
    uint64_t events;
};

struct otf2 {
    OTF2_Archive *archive;
    OTF2_EvtWriter *events;
    OTF2_GlobalDefWriter *definitions;
    OTF2_AttributeList *attributes;
    OTF2_StringRef string_count;
    struct tally regions, files, handles;
    GArray *locations;
    char *failure;
};

static OTF2_ErrorCode keep_failure(void *context, const char *file, uint64_t line,
                                   const char *function, OTF2_ErrorCode code, const char *format,
                                   va_list arguments)
{
    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    struct otf2 *otf2 = context;
    if (!otf2->failure && code > OTF2_SUCCESS)
        otf2->failure = g_strdup(OTF2_Error_GetDescription(code));
    return code;
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_final)
{
    (void)context, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

/* Events */

static void end_location(struct otf2 *otf2)
{
    if (!otf2->events)
        return;
    guint last = otf2->locations->len - 1;
    OTF2_EvtWriter_GetNumberOfEvents(otf2->events,
                                     &g_array_index(otf2->locations, struct location, last).events);
    OTF2_Archive_CloseEvtWriter(otf2->archive, g_steal_pointer(&otf2->events));
    /* Readers expect a file of local definitions, even an empty one. */
    OTF2_Archive_CloseDefWriter(otf2->archive, OTF2_Archive_GetDefWriter(otf2->archive, last));
}

static void begin_location(void *context, const struct iotrail_event *event)
{
    struct otf2 *otf2 = context;
    end_location(otf2);
    otf2->events = OTF2_Archive_GetEvtWriter(otf2->archive, otf2->locations->len);
    struct location location = {event->process, event->tid, 0};
    g_array_append_val(otf2->locations, location);
}

static const struct region *region_of(struct otf2 *otf2, const struct iotrail_function *function)
{
    struct region *region = tally_at(&otf2->regions, function->index);
    if (!region->function)
        *region = (struct region){
            .function = function,
            .number = (OTF2_RegionRef)otf2->regions.count - 1,
            .request = iotrail_function_role(function, "request"),
            .open_flags = iotrail_function_role(function, "open_flags"),
            .flags =
                iotrail_function_is(function, "collective") ? OTF2_IO_OPERATION_FLAG_COLLECTIVE : 0,
        };
    return region;
}

static const struct file *file_of(struct otf2 *otf2, const struct iotrail_name *path)
{
    struct file *file = tally_at(&otf2->files, path->hash);
    if (!file->path)
        *file = (struct file){g_strdup(path->text), (OTF2_IoFileRef)otf2->files.count - 1};
    return file;
}

static struct handle *handle_of(struct otf2 *otf2, const struct iotrail_event *event)
{
    enum iotrail_layer layer = event->function->layer;
    struct handle *handle = tally_at(
        &otf2->handles, key_with(key_with(event->path->hash, event->process->index), layer));
    if (!handle->file) {
        bool was_inherited = event->function->op != IOTRAIL_OP_OPEN;
        *handle = (struct handle){file_of(otf2, event->path), layer,
                                  (OTF2_IoHandleRef)otf2->handles.count - 1, was_inherited,
                                  was_inherited};
    }
    return handle;
}

static void create_handle(struct otf2 *otf2, OTF2_TimeStamp time, struct handle *handle,
                          int64_t flags)
{
    static const OTF2_IoAccessMode modes[] = {
        OTF2_IO_ACCESS_MODE_READ_ONLY, OTF2_IO_ACCESS_MODE_WRITE_ONLY,
        OTF2_IO_ACCESS_MODE_READ_WRITE, OTF2_IO_ACCESS_MODE_READ_WRITE};
    if (flags == IOTRAIL_NONE)
        flags = O_RDWR;
    if (handle->opens++ == 0)
        OTF2_EvtWriter_IoCreateHandle(otf2->events, NULL, time, handle->number,
                                      modes[flags & O_ACCMODE],
                                      (flags & O_CREAT ? OTF2_IO_CREATION_FLAG_CREATE : 0) |
                                          (flags & O_TRUNC ? OTF2_IO_CREATION_FLAG_TRUNCATE : 0),
                                      flags & O_APPEND ? OTF2_IO_STATUS_FLAG_APPEND : 0);
}

/* A duplicate may outlive the descriptor that was opened, so a handle is created again if need be.
 */
static OTF2_IoHandleRef open_handle(struct otf2 *otf2, const struct iotrail_event *event,
                                    OTF2_TimeStamp time)
{
    struct handle *handle = handle_of(otf2, event);
    if (!handle->opens)
        create_handle(otf2, time, handle, IOTRAIL_NONE);
    return handle->number;
}

static void begin_operation(struct otf2 *otf2, const struct iotrail_event *event,
                            struct slice *slice, OTF2_IoOperationMode mode)
{
    const struct region *region = region_of(otf2, event->function);
    OTF2_TimeStamp time = (OTF2_TimeStamp)slice->begin_ns;
    OTF2_IoHandleRef handle = open_handle(otf2, event, time);
    int64_t bytes = MAX(event->bytes, 0);
    int64_t request = iotrail_event_value(event, region->request).number;
    if (event->offset != IOTRAIL_NONE)
        OTF2_AttributeList_AddUint64(otf2->attributes, OFFSET_ATTRIBUTE, (uint64_t)event->offset);
    OTF2_EvtWriter_IoOperationBegin(otf2->events, otf2->attributes, time, handle, mode,
                                    region->flags, (uint64_t)MAX(request, bytes), event->id);
    slice->own[OWN_HANDLE] = handle;
    slice->own[OWN_BYTES] = bytes;
    slice->own[OWN_ID] = (int64_t)event->id;
}

static void record_change(struct otf2 *otf2, const struct iotrail_event *event, OTF2_TimeStamp time)
{
    enum iotrail_op op = event->function->op;
    if (op == IOTRAIL_OP_OPEN) {
        int flags = region_of(otf2, event->function)->open_flags;
        create_handle(otf2, time, handle_of(otf2, event), iotrail_event_value(event, flags).number);
    } else if (op == IOTRAIL_OP_CLOSE) {
        struct handle *handle = handle_of(otf2, event);
        if (handle->opens && --handle->opens == 0)
            OTF2_EvtWriter_IoDestroyHandle(otf2->events, NULL, time, handle->number);
    } else if (op == IOTRAIL_OP_SEEK && event->offset != IOTRAIL_NONE) {
        OTF2_EvtWriter_IoSeek(otf2->events, NULL, time, open_handle(otf2, event, time),
                              event->offset, OTF2_IO_SEEK_FROM_START, (uint64_t)event->offset);
    } else if (op == IOTRAIL_OP_UNLINK) {
        OTF2_EvtWriter_IoDeleteFile(otf2->events, NULL, time,
                                    (OTF2_IoParadigmRef)event->function->layer,
                                    file_of(otf2, event->path)->number);
    }
}

static bool begin_call(void *context, const struct iotrail_event *event, struct slice *slice)
{
    struct otf2 *otf2 = context;
    OTF2_TimeStamp time = (OTF2_TimeStamp)slice->begin_ns;
    slice->own[OWN_REGION] = region_of(otf2, event->function)->number;
    slice->own[OWN_ID] = 0;
    OTF2_EvtWriter_Enter(otf2->events, NULL, time, (OTF2_RegionRef)slice->own[OWN_REGION]);

    enum iotrail_op op = event->path ? event->function->op : IOTRAIL_OP_OTHER;
    if (op == IOTRAIL_OP_READ)
        begin_operation(otf2, event, slice, OTF2_IO_OPERATION_MODE_READ);
    else if (op == IOTRAIL_OP_WRITE)
        begin_operation(otf2, event, slice, OTF2_IO_OPERATION_MODE_WRITE);
    else if (op == IOTRAIL_OP_SYNC)
        begin_operation(otf2, event, slice, OTF2_IO_OPERATION_MODE_FLUSH);
    else if (event->path && event->outcome == IOTRAIL_RETURNED)
        record_change(otf2, event, time);
    return !otf2->failure;
}

/* Every region must be left, so one that never was lasts as long as its process. */
static void end_call(void *context, const struct slice *slice)
{
    struct otf2 *otf2 = context;
    OTF2_TimeStamp time = (OTF2_TimeStamp)slice->end_ns;
    if (slice->own[OWN_ID] && slice->has_ended)
        OTF2_EvtWriter_IoOperationComplete(
            otf2->events, NULL, time, (OTF2_IoHandleRef)slice->own[OWN_HANDLE],
            (uint64_t)slice->own[OWN_BYTES], (uint64_t)slice->own[OWN_ID]);
    OTF2_EvtWriter_Leave(otf2->events, NULL, time, (OTF2_RegionRef)slice->own[OWN_REGION]);
}

/* Definitions */

static OTF2_StringRef define_string(struct otf2 *otf2, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    OTF2_GlobalDefWriter_WriteString(otf2->definitions, otf2->string_count, valid);
    return otf2->string_count++;
}

static void define_node(struct otf2 *otf2, size_t number, const char *name, const char *kind)
{
    OTF2_StringRef name_string = define_string(otf2, name);
    OTF2_GlobalDefWriter_WriteSystemTreeNode(
        otf2->definitions, (OTF2_SystemTreeNodeRef)number, name_string, define_string(otf2, kind),
        number == ROOT_NODE ? OTF2_UNDEFINED_SYSTEM_TREE_NODE : ROOT_NODE);
}

/* A process's locations follow one another. */
static void define_locations(struct otf2 *otf2)
{
    struct tally hosts = {.value_size = sizeof(OTF2_SystemTreeNodeRef)};
    const struct iotrail_process *process = NULL;
    OTF2_LocationGroupRef groups = 0;
    define_node(otf2, ROOT_NODE, "job", "machine");
    for (guint i = 0; i < otf2->locations->len; i++) {
        const struct location *location = &g_array_index(otf2->locations, struct location, i);
        if (!process || location->process != process) {
            process = location->process;
            OTF2_SystemTreeNodeRef *node = tally_at(&hosts, process->host_index);
            if (!*node)
                define_node(otf2, *node = (OTF2_SystemTreeNodeRef)hosts.count, process->host,
                            "node");
            g_autofree char *name = process->rank < 0
                                        ? g_strdup_printf("Process %d", process->pid)
                                        : g_strdup_printf("MPI Rank %d", process->rank);
            OTF2_GlobalDefWriter_WriteLocationGroup(
                otf2->definitions, groups++, define_string(otf2, name),
                OTF2_LOCATION_GROUP_TYPE_PROCESS, *node, OTF2_UNDEFINED_LOCATION_GROUP);
        }
        g_autofree char *name = g_strdup_printf("Thread %d", location->tid);
        OTF2_GlobalDefWriter_WriteLocation(otf2->definitions, i, define_string(otf2, name),
                                           OTF2_LOCATION_TYPE_CPU_THREAD, location->events,
                                           groups - 1);
    }
    tally_clear(&hosts, NULL);
}

static void define_region(struct otf2 *otf2, const struct region *region)
{
    const struct iotrail_function *function = region->function;
    bool is_mpi = function->layer == IOTRAIL_LAYER_MPI || function->layer == IOTRAIL_LAYER_MPIIO;
    OTF2_RegionRole role = function->op < IOTRAIL_OP_FORK ? OTF2_REGION_ROLE_FILE_IO_METADATA
                                                          : OTF2_REGION_ROLE_FUNCTION;
    if (function->op == IOTRAIL_OP_READ || function->op == IOTRAIL_OP_WRITE)
        role = OTF2_REGION_ROLE_FILE_IO;
    OTF2_StringRef name = define_string(otf2, function->name);
    OTF2_StringRef layer = define_string(otf2, function->layer_name);
    OTF2_GlobalDefWriter_WriteRegion(otf2->definitions, region->number, name, name, layer, role,
                                     is_mpi ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_NONE,
                                     OTF2_REGION_FLAG_NONE, layer, 0, 0);
}

static void define_files(struct otf2 *otf2)
{
    /* OTF2's names, where it has one. */
    static const char *const paradigms[IOTRAIL_LAYER_COUNT] = {
        [IOTRAIL_LAYER_POSIX] = "POSIX",   [IOTRAIL_LAYER_STDIO] = "ISOC",
        [IOTRAIL_LAYER_MPIIO] = "MPI-IO",  [IOTRAIL_LAYER_HDF5] = "HDF5",
        [IOTRAIL_LAYER_NETCDF] = "netCDF", [IOTRAIL_LAYER_PNETCDF] = "PnetCDF"};
    for (enum iotrail_layer layer = 0; layer < IOTRAIL_LAYER_COUNT; layer++) {
        OTF2_StringRef name =
            define_string(otf2, paradigms[layer] ? paradigms[layer] : iotrail_layer_name(layer));
        bool is_parallel = layer == IOTRAIL_LAYER_MPIIO || layer == IOTRAIL_LAYER_PNETCDF;
        OTF2_GlobalDefWriter_WriteIoParadigm(
            otf2->definitions, (OTF2_IoParadigmRef)layer, name, name,
            is_parallel ? OTF2_IO_PARADIGM_CLASS_PARALLEL : OTF2_IO_PARADIGM_CLASS_SERIAL,
            layer == IOTRAIL_LAYER_POSIX ? OTF2_IO_PARADIGM_FLAG_OS : 0, 0, NULL, NULL, NULL);
    }
    OTF2_StringRef first_path = otf2->string_count;
    for (size_t i = 0; i < otf2->files.count; i++) {
        const struct file *file = otf2->files.entries[i].value;
        OTF2_GlobalDefWriter_WriteIoRegularFile(otf2->definitions, file->number,
                                                define_string(otf2, file->path), ROOT_NODE);
    }
    for (size_t i = 0; i < otf2->handles.count; i++) {
        const struct handle *handle = otf2->handles.entries[i].value;
        OTF2_GlobalDefWriter_WriteIoHandle(
            otf2->definitions, handle->number, first_path + handle->file->number,
            handle->file->number, (OTF2_IoParadigmRef)handle->layer,
            handle->was_inherited ? OTF2_IO_HANDLE_FLAG_PRE_CREATED : 0, OTF2_UNDEFINED_COMM,
            OTF2_UNDEFINED_IO_HANDLE);
        if (handle->was_inherited)
            OTF2_GlobalDefWriter_WriteIoPreCreatedHandleState(otf2->definitions, handle->number,
                                                              OTF2_IO_ACCESS_MODE_READ_WRITE, 0);
    }
}

static void define_all(struct otf2 *otf2, const struct iotrail_overview *overview)
{
    otf2->definitions = OTF2_Archive_GetGlobalDefWriter(otf2->archive);
    OTF2_GlobalDefWriter_WriteClockProperties(otf2->definitions, 1000000000, 0,
                                              (uint64_t)overview->duration_ns + 1,
                                              (uint64_t)overview->start_unix_ns);
    OTF2_StringRef offset = define_string(otf2, "Offset");
    OTF2_GlobalDefWriter_WriteAttribute(otf2->definitions, OFFSET_ATTRIBUTE, offset, offset,
                                        OTF2_TYPE_UINT64);
    define_locations(otf2);
    for (size_t i = 0; i < otf2->regions.count; i++)
        define_region(otf2, otf2->regions.entries[i].value);
    define_files(otf2);
}

static void clear_file(void *file)
{
    g_free(((struct file *)file)->path);
}

static char *write_otf2(const struct export_job *job)
{
    static const struct slice_visitor visitor = {begin_location, begin_call, end_call};
    static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
    struct otf2 otf2 = {
        .attributes = OTF2_AttributeList_New(),
        .regions = {.value_size = sizeof(struct region)},
        .files = {.value_size = sizeof(struct file)},
        .handles = {.value_size = sizeof(struct handle)},
        .locations = g_array_new(false, false, sizeof(struct location)),
    };
    OTF2_Error_RegisterCallback(keep_failure, &otf2);
    otf2.archive =
        OTF2_Archive_Open(job->path, "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(otf2.archive, &flushing, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(otf2.archive);
    OTF2_Archive_SetCreator(otf2.archive, "iotrail " IOTRAIL_VERSION);
    OTF2_Archive_OpenEvtFiles(otf2.archive);
    OTF2_Archive_OpenDefFiles(otf2.archive);
    if (!otf2.failure)
        visit_slices(job->trace, job->filter, &visitor, &otf2);
    end_location(&otf2);
    if (!otf2.failure && !otf2.locations->len)
        otf2.failure = g_strdup("OTF2 needs at least one call, and there are none to export");
    OTF2_Archive_CloseEvtFiles(otf2.archive);
    OTF2_Archive_CloseDefFiles(otf2.archive);
    if (!otf2.failure)
        define_all(&otf2, iotrail_overview(job->trace));
    OTF2_Archive_Close(otf2.archive);

    OTF2_Error_RegisterCallback(NULL, NULL);
    OTF2_AttributeList_Delete(otf2.attributes);
    tally_clear(&otf2.regions, NULL);
    tally_clear(&otf2.files, clear_file);
    tally_clear(&otf2.handles, NULL);
    g_array_unref(otf2.locations);
    return otf2.failure;
}

#else

static char *write_otf2(const struct export_job *job)
{
    (void)job;
    return g_strdup("this iotrail was built without OTF2; install libopen-trace-format2-dev, and "
                    "build it again");
}

#endif

const struct exporter otf2_exporter = {
    .name = "otf2", .writes_directory = true, .write = write_otf2};
