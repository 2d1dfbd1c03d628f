#include "tracer/layers/pnetcdf.h"

#include "generated/pnetcdf.h"
#include "tracer/heap.h"
#include "tracer/layers/mpi_requests.h"

enum { NO_REQUEST = -1, ALL_READS = -2, ALL_WRITES = -3 };

/* Its file keeps them in the order of their submission. */
struct pnetcdf_request {
    struct pnetcdf_request *earlier, *later;
    uint64_t key;
    int64_t number;
    bool writes;
    struct name *variable;
    struct ticket ticket;
};

int64_t pnetcdf_submitted(struct netcdf_call *nc, const int *id, bool writes)
{
    struct call *call = nc->call;
    if (call->failed || !call->is_recorded || !nc->group || (id && *id == NO_REQUEST))
        return NO_VALUE;
    struct pnetcdf_request *request = tracer_allocate(sizeof *request);
    if (!request)
        return NO_VALUE;
    struct netcdf_file *file = nc->group->file;
    *request = (struct pnetcdf_request){
        .earlier = file->last_request,
        .key = netcdf_key(nc->ncid, id ? *id : NO_REQUEST),
        .number = next_request_number(),
        .writes = writes,
        .variable = name_share(call->object),
        .ticket = call_ticket(call),
    };
    *(file->last_request ? &file->last_request->later : &file->first_request) = request;
    file->last_request = request;
    if (id)
        handles_put(&netcdf_catalog(nc)->requests, request->key, &request);
    return request->number;
}

static void end_request(struct netcdf_call *nc, struct netcdf_file *file,
                        struct pnetcdf_request *request, int status, bool is_cancelled)
{
    struct call outcome = *nc->call;
    outcome.failed = is_cancelled || netcdf_failed(status);
    outcome.error = is_cancelled ? ECANCELED : netcdf_errno(status);
    record_ncmpi_request(&outcome, request->variable, request->number, status);
    if (outcome.failed)
        ticket_amend(request->ticket, 0, true, outcome.error);

    *(request->earlier ? &request->earlier->later : &file->first_request) = request->later;
    *(request->later ? &request->later->earlier : &file->last_request) = request->earlier;
    handles_take(&netcdf_catalog(nc)->requests, request->key, NULL);
    name_release(request->variable);
    tracer_free(request);
}

struct pnetcdf_wait pnetcdf_await(const struct netcdf_call *nc, int count, const int *ids)
{
    struct pnetcdf_wait wait = {count, NULL};
    size_t size = (size_t)count * sizeof *ids;
    if (count > 0 && ids && nc->group && nc->group->file->first_request &&
        (wait.ids = tracer_allocate(size)))
        memcpy(wait.ids, ids, size);
    return wait;
}

void pnetcdf_complete(struct netcdf_call *nc, struct pnetcdf_wait *wait, const int *ids,
                      const int *statuses, bool cancels)
{
    if (!nc->group)
        return;
    struct netcdf_file *file = nc->group->file;
    for (int i = 0; wait->ids && i < wait->count; i++) {
        struct pnetcdf_request *request;
        if (ids[i] == NO_REQUEST && handles_get(&netcdf_catalog(nc)->requests,
                                                netcdf_key(nc->ncid, wait->ids[i]), &request))
            end_request(nc, file, request, statuses ? statuses[i] : 0, cancels);
    }
    tracer_free(wait->ids);

    if (wait->count >= 0 || nc->call->failed)
        return;
    for (struct pnetcdf_request *request = file->first_request, *later; request; request = later) {
        later = request->later;
        if (wait->count != (request->writes ? ALL_READS : ALL_WRITES))
            end_request(nc, file, request, 0, cancels);
    }
}

void pnetcdf_drop_requests(struct netcdf_call *nc, struct netcdf_file *file)
{
    while (file->first_request)
        end_request(nc, file, file->first_request, 0, true);
}
