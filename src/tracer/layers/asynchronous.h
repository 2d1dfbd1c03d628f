/* POSIX asynchronous I/O. A transfer is recorded, with the bytes asked for, by the call that
 * submits it, and is amended if it turns out short or failed. */
#pragma once

#include "tracer/layers/paths.h"

#include <aio.h>

struct request {
    int fd;
    int64_t offset, bytes;
};

struct request use_request(struct call *call, const struct aiocb *block, bool writes);
void submitting(const struct call *call, const struct aiocb *block, struct request request);
void forget_request(const struct aiocb *block);

/* Amends the submitting call, if the transfer has completed. */
void settle_request(const struct aiocb *block);

void submitting_list(const struct call *call, struct aiocb *const *list, int count);
void settle_list(int mode, struct aiocb *const *list, int count);
