#include "fast/slabs.h"

#include "core/integer.h"
#include "fast/sink.h"
#include "fast/tiling.h"
#include "support/memory.h"

#include <stdlib.h>

/* A slab is larger only if one plane is. */
static const int64_t SLAB_BYTES = (int64_t)16 << 20;

/* It holds several images only within this. Memory that is used again takes no page faults. */
static const int64_t BATCH_BYTES = (int64_t)3 << 20;

/* Coordinates wrap round on an axis that the slab holds only `size` of. */
static void set_axis(struct view *view, int axis, int64_t size, int64_t stride)
{
    if (size == view->dims.size[axis])
        view->stride[axis] = stride;
    else
        view->parts[view->part_count++] = (struct view_part){axis, 1, size, stride, 0};
}

static struct view slab_view(const struct shape *dims, const struct dtype *type, struct slab most,
                             void *data)
{
    struct view view = {.type = type, .data = data, .dims = *dims};
    int64_t stride = 1;
    for (int axis = AXIS_W; axis >= AXIS_N; axis--) {
        const int64_t size = axis == AXIS_N   ? most.images
                             : axis == AXIS_C ? most.channels
                                              : view.dims.size[axis];
        set_axis(&view, axis, size, stride);
        stride *= size;
    }
    return view;
}

bool slab_image_make(struct slab_image *image, const struct shape *dims, const struct dtype *type,
                     bool intervals, struct slab most)
{
    const int count = intervals ? TARGET_COUNT : 1;
    const int64_t plane = dims->size[AXIS_D] * dims->size[AXIS_H] * dims->size[AXIS_W];
    const size_t bytes = (size_t)(most.images * most.channels * plane * type->bytes);
    struct view *views = image->views;
    image->memory = tensor_memory((size_t)count * bytes);
    for (int i = 0; i < count && image->memory; i++)
        views[i] = slab_view(dims, type, most, (char *)image->memory + (size_t)i * bytes);
    image->targets = (struct targets){ROLE_DST, &views[0], intervals ? &views[1] : NULL,
                                      intervals ? &views[2] : NULL};
    return image->memory != NULL;
}

struct result slab_read(const struct targets *image, bool carried, const int64_t *at)
{
    struct result result = result_single(view_get(image->value, at));
    if (image->lo)
        result.carried = range_decode(view_get(image->lo, at), view_get(image->hi, at));
    if (!carried)
        result.stored = result.carried;
    return result;
}

static struct slab largest_slab(const struct slab_passes *passes, int64_t planes)
{
    const int64_t images = passes->dims->size[AXIS_N], channels = passes->dims->size[AXIS_C];
    const int64_t group = passes->group_size;
    if (planes >= channels)
        return (struct slab){.images = even_piece(images, planes / channels), .channels = channels};
    return (struct slab){.images = 1,
                         .channels = planes >= group
                                         ? even_piece(channels / group, planes / group) * group
                                         : even_piece(group, planes)};
}

static enum fast_status run_slab(const struct work *work, const struct slab_passes *passes,
                                 struct slab slab, const struct targets *intermediate)
{
    const double channels = (double)passes->dims->size[AXIS_C];
    const double planes = (double)passes->dims->size[AXIS_N] * channels;
    struct work second = *work;
    second.slab = slab;
    second.progress_share = (double)slab.images * (double)slab.channels / planes / 2;
    second.progress_from =
        ((double)slab.first_image * channels + (double)slab.first_channel) / planes;
    struct work first = second;
    first.targets = *intermediate;
    first.stores = false;
    second.progress_from += second.progress_share;
    const enum fast_status status = passes->produce(&first);
    return status == FAST_DONE ? passes->consume(&second, intermediate) : status;
}

enum fast_status slabs_run(const struct work *work, const struct slab_passes *passes)
{
    const int64_t *size = passes->dims->size;
    const int count = passes->intervals ? TARGET_COUNT : 1;
    const int64_t plane_bytes = size[AXIS_D] * size[AXIS_H] * size[AXIS_W] * passes->type->bytes;
    /* A test's shrunken budget must be small beside its tiny tensors, so it is shrunk thrice. */
    const int64_t budget = work_budget(work, work_budget(work, work_budget(work, SLAB_BYTES)));
    const int64_t usual =
        min64(budget / count / plane_bytes, max64(BATCH_BYTES / count / plane_bytes, size[AXIS_C]));
    const int64_t planes = max64(max64(usual, passes->least_planes), 1);
    const struct slab most = largest_slab(passes, planes);
    struct slab_image intermediate;
    if (!slab_image_make(&intermediate, passes->dims, passes->type, passes->intervals, most))
        return FAST_NO_MEMORY;

    enum fast_status status = FAST_DONE;
    const int64_t unit = most.channels < passes->group_size ? passes->group_size : size[AXIS_C];
    for (int64_t n = 0; n < size[AXIS_N] && status == FAST_DONE; n += most.images) {
        struct slab slab = {n, min64(most.images, size[AXIS_N] - n), 0, 0};
        while ((slab.first_channel += slab.channels) < size[AXIS_C] && status == FAST_DONE) {
            slab.channels = min64(most.channels, unit - slab.first_channel % unit);
            status = run_slab(work, passes, slab, &intermediate.targets);
        }
    }
    free(intermediate.memory);
    return status;
}
