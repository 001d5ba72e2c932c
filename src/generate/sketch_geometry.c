#include "generate/sketch.h"

#include "core/integer.h"

#include <string.h>

bool sketch_convolves(const struct sketch *sketch)
{
    return OPS[sketch->op].convolves;
}

bool sketch_pools(const struct sketch *sketch)
{
    return OPS[sketch->op].pools;
}

bool sketch_is_integer(const struct sketch *sketch)
{
    return dtype_of((refops_dtype)sketch->dtype)->is_integer;
}

bool sketch_is_quantised(const struct sketch *sketch)
{
    return sketch_is_integer(sketch) &&
           (sketch->op == REFOPS_CONV || sketch->op == REFOPS_CONVPOOL);
}

bool sketch_is_scaled(const struct sketch *sketch)
{
    return sketch->dst_scale != 0;
}

bool sketch_picks_maxima(const struct sketch *sketch)
{
    return (sketch->op == REFOPS_POOL || sketch->op == REFOPS_POOL_BACKWARD) &&
           sketch->mode == REFOPS_POOL_MAX;
}

refops_dtype sketch_filter_dtype(const struct sketch *sketch)
{
    return (refops_dtype)(sketch->filter_dtype ? sketch->filter_dtype : sketch->dtype);
}

refops_dtype sketch_bias_dtype(const struct sketch *sketch)
{
    if (sketch->bias_dtype)
        return (refops_dtype)sketch->bias_dtype;
    return sketch_is_integer(sketch) ? REFOPS_I32 : sketch_dst_dtype(sketch);
}

refops_dtype sketch_dst_dtype(const struct sketch *sketch)
{
    if (sketch->dst_dtype)
        return (refops_dtype)sketch->dst_dtype;
    const bool is_raw_sum = sketch_is_quantised(sketch) && !sketch_is_scaled(sketch);
    return is_raw_sum ? REFOPS_I32 : (refops_dtype)sketch->dtype;
}

static struct layout layout_or(const char *name, enum layout_kind kind, struct layout otherwise)
{
    struct layout layout;
    return *name && layout_parse(name, kind, "", &layout, NULL) == REFOPS_OK ? layout : otherwise;
}

struct layout sketch_layout(const struct sketch *sketch)
{
    return layout_or(sketch->layout, LAYOUT_IMAGE, layout_default_image((int)sketch->rank));
}

struct layout sketch_dst_layout(const struct sketch *sketch)
{
    return layout_or(sketch->dst_layout, LAYOUT_IMAGE, sketch_layout(sketch));
}

struct layout sketch_filter_layout(const struct sketch *sketch)
{
    const struct layout image = sketch_layout(sketch);
    return layout_or(sketch->filter_layout, LAYOUT_FILTER, layout_default_filter(&image));
}

int64_t stage_extent(const struct stage *stage, int slot)
{
    return (stage->taps[slot] - 1) * stage->dilation[slot] + 1;
}

void stage_same_padding(const struct stage *stage, int slot, int64_t input, refops_padding padding,
                        int64_t *begin, int64_t *end)
{
    const int64_t stride = stage->stride[slot];
    const int64_t reach = (ceil_div(input, stride) - 1) * stride + stage_extent(stage, slot);
    const int64_t total = max64(reach - input, 0);
    *begin = padding == REFOPS_PAD_SAME ? total / 2 : total - total / 2;
    *end = total - *begin;
}

static int64_t stage_output(const struct stage *stage, int slot, int64_t input, bool ceil)
{
    const int64_t stride = stage->stride[slot];
    if (input < 1 || stage->padding != REFOPS_PAD_EXPLICIT)
        return ceil_div(input, stride);
    const int64_t room =
        stage->pad[slot] + input + stage->pad_end[slot] - stage_extent(stage, slot);
    if (!ceil)
        return floor_div(room, stride) + 1;
    const int64_t last = ceil_div(room, stride);
    return last * stride - stage->pad[slot] >= input ? last : last + 1;
}

int64_t sketch_conv_output(const struct sketch *sketch, int slot)
{
    return stage_output(&sketch->conv, slot, sketch->size[slot], false);
}

int64_t sketch_output(const struct sketch *sketch, int slot)
{
    return stage_output(&sketch->pool, slot, sketch_conv_output(sketch, slot), sketch->ceil);
}

static int64_t stage_input(const struct stage *stage, int slot, int64_t output, int64_t spare)
{
    const int64_t last_start = (output - 1) * stage->stride[slot] + spare % stage->stride[slot];
    if (stage->padding != REFOPS_PAD_EXPLICIT)
        return last_start + 1;
    return max64(last_start + stage_extent(stage, slot) - stage->pad[slot] - stage->pad_end[slot],
                 1);
}

void sketch_set_output(struct sketch *sketch, int slot, int64_t output, int64_t spare)
{
    const int64_t pooled = stage_input(&sketch->pool, slot, output, sketch->ceil ? 0 : spare);
    sketch->size[slot] = stage_input(&sketch->conv, slot, pooled, spare);
}

static int64_t volume(const int64_t *size)
{
    return saturating_mul(saturating_mul(size[0], size[1]), size[2]);
}

/* The elements of the src, filter and dst of one case, and the convolution's output. */
struct counts {
    int64_t src, filter, convolved, dst;
};

static struct counts count_elements(const struct sketch *sketch)
{
    int64_t convolved[SLOT_COUNT], output[SLOT_COUNT];
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        convolved[slot] = max64(sketch_conv_output(sketch, slot), 1);
        output[slot] = max64(sketch_output(sketch, slot), 1);
    }
    const int64_t images = saturating_mul(sketch->batch, sketch->groups);
    const int64_t out_planes = saturating_mul(images, sketch->group_out_channels);
    const int64_t channel_pairs[] = {sketch->groups, sketch->group_channels,
                                     sketch->group_out_channels};
    return (struct counts){
        .src = saturating_mul(saturating_mul(images, sketch->group_channels), volume(sketch->size)),
        .filter = saturating_mul(volume(channel_pairs), volume(sketch->conv.taps)),
        .convolved = saturating_mul(out_planes, volume(convolved)),
        .dst = saturating_mul(out_planes, volume(output))};
}

static int64_t broadcast_count(const struct shape *a, const struct shape *b)
{
    int64_t count = 1;
    for (int back = 1; back <= REFOPS_MAX_RANK; back++)
        count = saturating_mul(count, max64(back <= a->rank ? a->size[a->rank - back] : 1,
                                            back <= b->rank ? b->size[b->rank - back] : 1));
    return count;
}

int64_t sketch_cost(const struct sketch *sketch)
{
    /* An element is made, rounded, stored and judged, which takes as long as several terms. */
    enum { TERMS_PER_ELEMENT = 4 };
    if (sketch->op == REFOPS_ELEMWISE)
        return saturating_mul(broadcast_count(&sketch->a, &sketch->b), TERMS_PER_ELEMENT);
    const struct counts counts = count_elements(sketch);
    const int64_t window = volume(sketch->pool.taps);
    int64_t terms = 0;
    if (sketch_convolves(sketch))
        terms = saturating_mul(sketch->op == REFOPS_CONV_BACKWARD_DATA
                                   ? saturating_mul(counts.src, sketch->group_out_channels)
                                   : saturating_mul(counts.convolved, sketch->group_channels),
                               volume(sketch->conv.taps));
    if (sketch_pools(sketch))
        terms = saturating_add(terms, saturating_mul(counts.dst, window));
    if (sketch->op == REFOPS_POOL_BACKWARD) /* each tap looks for its window's maximum */
        terms = max64(saturating_mul(counts.src, window),
                      sketch->mode == REFOPS_POOL_MAX ? saturating_mul(terms, window) : 0);
    return max64(terms, saturating_mul(max64(counts.src, counts.convolved), TERMS_PER_ELEMENT));
}

int64_t sketch_input_elements(const struct sketch *sketch)
{
    const struct counts counts = count_elements(sketch);
    const int64_t channels = sketch->op == REFOPS_CONV_BACKWARD_DATA ? sketch->group_channels
                                                                     : sketch->group_out_channels;
    const int64_t addends =
        sketch->bias * sketch->groups * channels + sketch->residual * counts.dst;
    switch (sketch->op) {
    case REFOPS_CONV:
    case REFOPS_CONVPOOL: return counts.src + counts.filter + addends;
    case REFOPS_CONV_BACKWARD_DATA: return counts.dst + counts.filter + addends;
    case REFOPS_POOL: return counts.src;
    case REFOPS_ELEMWISE:
        return shape_count(&sketch->a) +
               (fn_is_binary((refops_fn)sketch->fn) ? shape_count(&sketch->b) : 0);
    default: return counts.src + counts.dst;
    }
}

/* Respells a layout for another rank: new axes go before the outermost spatial one. */
static void set_layout_rank(char *name, int old_rank, int rank)
{
    char respelt[LAYOUT_NAME_SIZE + SLOT_COUNT];
    size_t length = 0;
    bool added = false;
    for (const char *c = name; *c; c++) {
        const int least_rank = *c == 'd' ? 3 : *c == 'h' ? 2 : *c == 'w' ? 1 : 0;
        if (least_rank == old_rank && !added) {
            for (int new_rank = rank; new_rank > old_rank; new_rank--)
                respelt[length++] = "whd"[new_rank - 1];
            added = true;
        }
        if (least_rank <= rank)
            respelt[length++] = *c;
        else /* and its block size, if it has one */
            while (length > 0 && respelt[length - 1] >= '0' && respelt[length - 1] <= '9')
                length--;
    }
    length = length < LAYOUT_NAME_SIZE ? length : 0;
    memcpy(name, respelt, length);
    name[length] = '\0';
}

static void clear_slot(struct stage *stage, int slot)
{
    stage->taps[slot] = stage->stride[slot] = stage->dilation[slot] = 1;
    stage->pad[slot] = stage->pad_end[slot] = 0;
}

void sketch_set_rank(struct sketch *sketch, int rank)
{
    set_layout_rank(sketch->layout, (int)sketch->rank, rank);
    set_layout_rank(sketch->dst_layout, (int)sketch->rank, rank);
    set_layout_rank(sketch->filter_layout, (int)sketch->rank, rank);
    sketch->rank = rank;
    for (int slot = 0; slot < first_slot(sketch); slot++) {
        sketch->size[slot] = 1;
        clear_slot(&sketch->conv, slot);
        clear_slot(&sketch->pool, slot);
    }
}

static void drop_default_layout(char *name, struct layout preset)
{
    if (strcmp(name, preset.name) == 0)
        name[0] = '\0';
}

static void drop_default_dtype(struct sketch *sketch, int64_t *dtype,
                               refops_dtype (*effective)(const struct sketch *))
{
    const int64_t given = *dtype;
    *dtype = 0;
    if (given != effective(sketch))
        *dtype = given;
}

static void tidy_quantisation(struct sketch *sketch)
{
    if (!sketch_is_quantised(sketch) && !(sketch_is_integer(sketch) && sketch->op == REFOPS_POOL))
        sketch->src_zero = 0;
    if (!sketch_is_quantised(sketch)) {
        sketch->filter_zero = sketch->filter_bits = 0;
        sketch->dst_scale = 0;
    }
    if (!sketch_is_scaled(sketch)) {
        sketch->src_scale = sketch->filter_scale = 0;
        sketch->dst_zero = sketch->requant = sketch->per_channel = 0;
    }
    if (sketch->src_scale == 1)
        sketch->src_scale = 0;
    if (sketch->filter_scale == 1)
        sketch->filter_scale = 0;
}

static void resolve_same(struct stage *stage, int slot, int64_t input)
{
    if (stage->padding != REFOPS_PAD_EXPLICIT)
        stage_same_padding(stage, slot, input, stage->padding, &stage->pad[slot],
                           &stage->pad_end[slot]);
}

void sketch_tidy(struct sketch *sketch)
{
    if (!sketch_convolves(sketch)) {
        sketch->group_out_channels = sketch->group_channels;
        sketch->filter_layout[0] = '\0';
        sketch->filter_dtype = sketch->transform = 0;
    }
    if (!sketch_picks_maxima(sketch))
        sketch->index = sketch->ties = 0;
    if (!sketch->index || sketch->index_dtype == REFOPS_I64)
        sketch->index_dtype = 0;
    if (!sketch->bias)
        sketch->bias_dtype = 0;
    tidy_quantisation(sketch);
    drop_default_dtype(sketch, &sketch->filter_dtype, sketch_filter_dtype);
    drop_default_dtype(sketch, &sketch->bias_dtype, sketch_bias_dtype);
    drop_default_dtype(sketch, &sketch->dst_dtype, sketch_dst_dtype);

    const struct layout layout = sketch_layout(sketch);
    drop_default_layout(sketch->layout, layout_default_image((int)sketch->rank));
    drop_default_layout(sketch->dst_layout, layout);
    drop_default_layout(sketch->filter_layout, layout_default_filter(&layout));
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++) {
        resolve_same(&sketch->conv, slot, sketch->size[slot]);
        resolve_same(&sketch->pool, slot, max64(sketch_conv_output(sketch, slot), 1));
    }
}

static void round_up(int64_t *size, int64_t multiple)
{
    *size = ceil_div(*size, multiple) * multiple;
}

/* Makes groups * per_group a multiple of the block. A depthwise convolution stays one. */
static void round_channels(struct sketch *sketch, int64_t *per_group, int64_t block)
{
    if (sketch->groups * *per_group % block != 0)
        round_up(sketch->groups > 1 && sketch->group_channels == 1 ? &sketch->groups : per_group,
                 block);
}

static void repair_blocks(struct sketch *sketch)
{
    const struct layout src = sketch_layout(sketch), dst = sketch_dst_layout(sketch);
    round_up(&sketch->batch, layout_block_size(&src, 'n'));
    round_up(&sketch->batch, layout_block_size(&dst, 'n'));
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++)
        round_up(&sketch->size[slot], layout_block_size(&src, "dhw"[slot]));
    int64_t *out_channels = &sketch->group_channels;
    if (sketch_convolves(sketch)) {
        const struct layout filter = sketch_filter_layout(sketch);
        out_channels = &sketch->group_out_channels;
        round_up(&sketch->groups, layout_block_size(&filter, 'g'));
        round_up(&sketch->group_channels, layout_block_size(&filter, 'i'));
        if (layout_has_groups(&filter))
            round_up(out_channels, layout_block_size(&filter, 'o'));
        else
            round_channels(sketch, out_channels, layout_block_size(&filter, 'o'));
    }
    round_channels(sketch, &sketch->group_channels, layout_block_size(&src, 'c'));
    round_channels(sketch, out_channels, layout_block_size(&dst, 'c'));
}

static void repair_axis(struct sketch *sketch, int slot)
{
    struct stage *pool = &sketch->pool;
    const bool needs_pixels = sketch_pools(sketch) && sketch->mode != REFOPS_POOL_AVG;
    if (needs_pixels) {
        pool->pad[slot] = min64(pool->pad[slot], stage_extent(pool, slot) - 1);
        pool->pad_end[slot] = min64(pool->pad_end[slot], stage_extent(pool, slot) - 1);
    }
    if (sketch_output(sketch, slot) < 1)
        sketch_set_output(sketch, slot, 1, 0);
    /* Dilated taps can straddle an image that is narrower than their spacing. */
    if (needs_pixels && pool->taps[slot] > 1 &&
        sketch_conv_output(sketch, slot) < pool->dilation[slot])
        sketch->size[slot] = stage_input(&sketch->conv, slot, pool->dilation[slot], 0);
}

void sketch_repair(struct sketch *sketch)
{
    sketch_tidy(sketch);
    if (sketch->op == REFOPS_ELEMWISE)
        return;
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++)
        repair_axis(sketch, slot);
    repair_blocks(sketch);
    sketch_tidy(sketch);
}
