#include "io/npy_batch.h"

#include "io/tensor_file.h"
#include "support/parallel.h"

#include <stdlib.h>

static const double SECONDS_PER_BYTE = 0.4e-9;

struct batch {
    struct npy_order *orders;
    int count;
};

static int larger_first(const void *a, const void *b)
{
    const int64_t a_bytes = view_dense_bytes(((const struct npy_order *)a)->view);
    const int64_t b_bytes = view_dense_bytes(((const struct npy_order *)b)->view);
    return (a_bytes < b_bytes) - (a_bytes > b_bytes);
}

/* Neither a file's writing nor its fingerprint can be shared, so the longest tasks start first. */
static void write_or_hash(void *context, int worker, int64_t task)
{
    (void)worker;
    const struct batch *batch = context;
    struct npy_order *order = &batch->orders[task % batch->count];
    if (task < batch->count)
        order->status = tensor_file_write_npy(order->path, order->view, &order->error);
    else
        order->foreseen = tensor_file_foresee_npy(order->view, order->fingerprint);
}

refops_status npy_write_batch(struct npy_order *orders, int count, int threads, refops_error *error)
{
    qsort(orders, (size_t)count, sizeof *orders, larger_first);
    double bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += (double)view_dense_bytes(orders[i].view);
    parallel_run(&(struct job){2 * (int64_t)count,
                               parallel_workers(threads, bytes * SECONDS_PER_BYTE), write_or_hash,
                               &(struct batch){orders, count}, NULL});
    for (const struct npy_order *order = orders; order < orders + count; order++) {
        if (order->status != REFOPS_OK)
            return error_set(error, order->status, "%s", order->error.message);
        if (!order->foreseen && !file_fingerprint(order->path, order->fingerprint))
            return file_error(order->path, error);
    }
    return REFOPS_OK;
}
