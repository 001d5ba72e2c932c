/* Forward convolution, three ways.
 *
 * The two fast ones see a group's convolution as a matrix product,
 *     dst[position, oc] = sum over terms k of patch[position, k] * weight[k, oc],
 * where a position is (n, od, oh, ow) and a term is (kd, kh, kw, ic). A first launch writes the
 * weights of all groups to the workspace as one f32 matrix, and with them each term's place. */
#include "conv.cuh"

namespace
{

/* A cell of src, or a step from one to another. The offset wraps round, since that of a cell in
 * the padding need not fit; the sum for a cell in the image comes out right. */
struct alignas(16) place {
    uint32_t offset;
    int d, h, w;
};

/* Puts a place outside every image, whatever is added to it. */
constexpr int NOWHERE = -(1 << 30);

struct matrices {
    numbering positions;
    int terms;
    int columns_per_group; /* oc_per_group, padded with zero weights to whole tiles */
    int columns;
    place *steps;   /* [terms] */
    float *weights; /* [terms][columns] */
};

size_t workspace_bytes(const refops_call *call, int tile_columns)
{
    const conv_problem conv = conv_problem_of(call);
    const size_t terms = (size_t)conv.d.taps * conv.h.taps * conv.w.taps * conv.ic_per_group;
    const size_t tiles = (size_t)conv.groups * ceil_div(conv.oc_per_group, tile_columns);
    return terms * (sizeof(place) + tiles * tile_columns * sizeof(float));
}

DEVICE place place_of(const image &src, int n, int c, int d, int h, int w)
{
    const auto times = [](int index, int stride) { return (uint32_t)index * (uint32_t)stride; };
    return {times(n, src.n) + times(c, src.c) + times(d, src.d) + times(h, src.h) + times(w, src.w),
            d, h, w};
}

/* Where term 0 of a position reads. */
DEVICE place patch_origin(const conv_problem &conv, const matrices &product, int group,
                          int position)
{
    if (position >= product.positions.count)
        return {0, NOWHERE, 0, 0};
    const point at = point_numbered(product.positions, position);
    return place_of(conv.src, at.n, group * conv.ic_per_group, input_of(conv.d, at.d, 0),
                    input_of(conv.h, at.h, 0), input_of(conv.w, at.w, 0));
}

DEVICE bool lands_in_image(const conv_problem &conv, const place &origin, const place &step)
{
    return in_image(conv.d, origin.d + step.d) && in_image(conv.h, origin.h + step.h) &&
           in_image(conv.w, origin.w + step.w);
}

/* Stores the sums of one position for COUNT neighbouring channels of a group. */
template <class T, int COUNT>
DEVICE void store_sums(const conv_problem &conv, const matrices &product, int group, int position,
                       int first_oc, const float (&sums)[COUNT])
{
    if (position >= product.positions.count)
        return;
    point at = point_numbered(product.positions, position);
    UNROLL
    for (int j = 0; j < COUNT; j++) {
        at.c = group * conv.oc_per_group + first_oc + j;
        if (first_oc + j < conv.oc_per_group)
            conv_store<T>(conv, at, sums[j]);
    }
}

/* Registers cannot be indexed, so a loop over rows uses row 0 and then moves the others up.
 * Unrolled, it would hold a copy of the epilogue for each sum. */
template <int ROWS, int COUNT> DEVICE void drop_first_row(float (&sums)[ROWS][COUNT])
{
    UNROLL
    for (int i = 1; i < ROWS; i++) {
        UNROLL
        for (int j = 0; j < COUNT; j++)
            sums[i - 1][j] = sums[i][j];
    }
}

template <class T> KERNEL simple_kernel(conv_problem conv, numbering outputs)
{
    if (thread_in_grid() >= outputs.count)
        return;
    const point at = point_numbered(outputs, thread_in_grid());
    conv_store<T>(conv, at, conv_sum<T>(conv, at));
}

template <class T> KERNEL packing_kernel(conv_problem conv, matrices product)
{
    const int term = thread_in_grid() / product.columns;
    const int column = thread_in_grid() % product.columns;
    if (term >= product.terms)
        return;
    const int ic = term % conv.ic_per_group, tap = term / conv.ic_per_group;
    const int kw = tap % conv.w.taps, kh = tap / conv.w.taps % conv.h.taps;
    const int kd = tap / conv.w.taps / conv.h.taps;
    const int group = column / product.columns_per_group, oc = column % product.columns_per_group;

    const filter &f = conv.filter;
    product.weights[thread_in_grid()] =
        oc < conv.oc_per_group
            ? load<T>(f.data, group * f.g + oc * f.o + ic * f.i + kd * f.d + kh * f.h + kw * f.w)
            : 0.0f;
    if (column == 0)
        product.steps[term] = place_of(conv.src, 0, ic, kd * conv.d.dilation.value,
                                       kh * conv.h.dilation.value, kw * conv.w.dilation.value);
}

template <class T>
int pack_weights(const refops_call *call, const conv_problem &conv, int tile_columns,
                 matrices &product, refops_error *error)
{
    product.positions =
        numbering_of(conv.batch, 1, conv.d.output, conv.h.output, conv.w.output, false);
    product.terms = conv.d.taps * conv.h.taps * conv.w.taps * conv.ic_per_group;
    product.columns_per_group = ceil_div(conv.oc_per_group, tile_columns) * tile_columns;
    product.columns = conv.groups * product.columns_per_group;
    product.steps = static_cast<place *>(call->workspace);
    product.weights = reinterpret_cast<float *>(product.steps + product.terms);
    return launch(packing_kernel<T>, ceil_div(product.terms * product.columns, THREADS), THREADS, 0,
                  error, conv, product);
}

/* Tiled: a block computes TILE_ROWS positions by COLUMNS channels, taking TILE_TERMS terms at a
 * time through shared memory. A thread keeps 8 positions by 4 channels in registers. */

constexpr int TILE_ROWS = 128, TILE_TERMS = 16;
constexpr int THREAD_ROWS = 8, THREAD_COLUMNS = 4;
constexpr int ROW_THREADS = TILE_ROWS / THREAD_ROWS;

int tiled_columns(const refops_call *call)
{
    const int64_t oc_per_group = call->geometry->dst_channels / call->geometry->groups;
    return oc_per_group <= 16 ? 16 : oc_per_group <= 32 ? 32 : 64;
}

template <int COLUMNS> struct tile {
    static constexpr int threads = ROW_THREADS * COLUMNS / THREAD_COLUMNS;
    place origins[TILE_ROWS];
    float patches[TILE_TERMS][TILE_ROWS + 4]; /* padded to spread a column over the banks */
    float weights[TILE_TERMS][COLUMNS];
};

/* A thread's rows are two runs of 4, half a tile apart, so that a warp's reads are contiguous. */
DEVICE int tile_row(int row_thread, int i)
{
    return i / 4 * (TILE_ROWS / 2) + row_thread * 4 + i % 4;
}

template <class T, int COLUMNS>
DEVICE void fill_tile(const conv_problem &conv, const matrices &product, bool channels_last,
                      int first_term, int terms, int first_column, tile<COLUMNS> &shared)
{
    constexpr int threads = tile<COLUMNS>::threads;
    UNROLL
    for (int round = 0; round < TILE_TERMS * TILE_ROWS / threads; round++) {
        const unsigned cell = (unsigned)(round * threads + thread_in_block());
        const int k = (int)(channels_last ? cell % TILE_TERMS : cell / TILE_ROWS);
        const int row = (int)(channels_last ? cell / TILE_TERMS : cell % TILE_ROWS);
        if (k < terms) {
            const place origin = shared.origins[row], step = product.steps[first_term + k];
            shared.patches[k][row] =
                lands_in_image(conv, origin, step)
                    ? load<T>(conv.src.data, (int)(origin.offset + step.offset))
                    : 0.0f;
        }
    }
    /* There is one thread for every four weights. */
    const int k = thread_in_block() / (COLUMNS / 4), column = thread_in_block() % (COLUMNS / 4) * 4;
    if (k < terms)
        pack_at<float, 4>(shared.weights[k], column) = pack_at<float, 4>(
            product.weights, (first_term + k) * product.columns + first_column + column);
}

template <int COLUMNS>
DEVICE void add_term(const tile<COLUMNS> &shared, int k, int row_thread, int column,
                     float (&sums)[THREAD_ROWS][THREAD_COLUMNS])
{
    const pack<float, 4> weights = pack_at<float, 4>(shared.weights[k], column);
    UNROLL
    for (int run = 0; run < THREAD_ROWS; run += 4) {
        const pack<float, 4> pixels =
            pack_at<float, 4>(shared.patches[k], tile_row(row_thread, run));
        UNROLL
        for (int i = 0; i < 4; i++) {
            UNROLL
            for (int j = 0; j < THREAD_COLUMNS; j++) {
                sums[run + i][j] += pixels.lane[i] * weights.lane[j];
            }
        }
    }
}

template <class T, int COLUMNS>
BLOCK_KERNEL tiled_kernel(conv_problem conv, matrices product, bool channels_last)
{
    static_assert(tile<COLUMNS>::threads * 4 == TILE_TERMS * COLUMNS, "see fill_tile");
    tile<COLUMNS> &shared = *shared_memory<tile<COLUMNS>>();
    const int column_tiles = product.columns / COLUMNS;
    const int first_column = block_in_grid() % column_tiles * COLUMNS;
    const int first_position = block_in_grid() / column_tiles * TILE_ROWS;
    const int group = first_column / product.columns_per_group;
    const int row_thread = thread_in_block() % ROW_THREADS;
    const int column = thread_in_block() / ROW_THREADS * THREAD_COLUMNS;
    const int first_oc = first_column - group * product.columns_per_group + column;
    const bool has_outputs = first_oc < conv.oc_per_group &&
                             first_position + tile_row(row_thread, 0) < product.positions.count;

    for (int row = thread_in_block(); row < TILE_ROWS; row += tile<COLUMNS>::threads)
        shared.origins[row] = patch_origin(conv, product, group, first_position + row);

    float sums[THREAD_ROWS][THREAD_COLUMNS] = {};
    for (int first_term = 0; first_term < product.terms; first_term += TILE_TERMS) {
        const int terms = least(TILE_TERMS, product.terms - first_term);
        BARRIER(); /* the origins are written, and the previous terms used up */
        fill_tile<T>(conv, product, channels_last, first_term, terms, first_column, shared);
        BARRIER();
        if (has_outputs && terms == TILE_TERMS) {
            UNROLL
            for (int k = 0; k < TILE_TERMS; k++)
                add_term(shared, k, row_thread, column, sums);
        } else if (has_outputs) {
            for (int k = 0; k < terms; k++)
                add_term(shared, k, row_thread, column, sums);
        }
    }
    NO_UNROLL
    for (int i = 0; i < THREAD_ROWS; i++) {
        store_sums<T>(conv, product, group, first_position + tile_row(row_thread, i), first_oc,
                      sums[0]);
        drop_first_row(sums);
    }
}

template <class T, int COLUMNS> int launch_tiled(const refops_call *call, refops_error *error)
{
    const conv_problem conv = conv_problem_of(call);
    matrices product = {};
    if (const int status = pack_weights<T>(call, conv, COLUMNS, product, error))
        return status;
    const int blocks = ceil_div(product.positions.count, TILE_ROWS) * (product.columns / COLUMNS);
    return launch(tiled_kernel<T, COLUMNS>, blocks, tile<COLUMNS>::threads, sizeof(tile<COLUMNS>),
                  error, conv, product, image_is_channels_last(&conv.src));
}

/* Direct, for narrow groups, where a pixel meets too few channels to be worth sharing: a thread
 * computes DIRECT_ROWS positions by COLUMNS channels straight from the cache. */

constexpr int DIRECT_ROWS = 4;

int direct_columns(const refops_call *call)
{
    const int64_t oc_per_group = call->geometry->dst_channels / call->geometry->groups;
    return oc_per_group == 1 ? 1 : oc_per_group <= 4 ? 4 : 8;
}

/* A thread's point has its run of columns in c, and its first position in w. The others follow at
 * steps of work.w, which keeps neighbouring threads on neighbouring pixels. */
template <class T, int COLUMNS>
KERNEL direct_kernel(conv_problem conv, matrices product, numbering work)
{
    if (thread_in_grid() >= work.count)
        return;
    const point mine = point_numbered(work, thread_in_grid());
    const int column = mine.c * COLUMNS, group = column / product.columns_per_group;
    place origins[DIRECT_ROWS];
    UNROLL
    for (int i = 0; i < DIRECT_ROWS; i++) {
        origins[i] = patch_origin(conv, product, group, mine.w + i * work.w.value);
    }

    float sums[DIRECT_ROWS][COLUMNS] = {};
    for (int first_term = 0; first_term < product.terms; first_term += conv.ic_per_group) {
        const place step = product.steps[first_term];
        bool inside[DIRECT_ROWS];
        UNROLL
        for (int i = 0; i < DIRECT_ROWS; i++) {
            inside[i] = lands_in_image(conv, origins[i], step);
        }
        for (int ic = 0; ic < conv.ic_per_group; ic++) {
            const pack<float, COLUMNS> weights = pack_at<float, COLUMNS>(
                product.weights, (first_term + ic) * product.columns + column);
            const uint32_t reach = step.offset + (uint32_t)(ic * conv.src.c);
            UNROLL
            for (int i = 0; i < DIRECT_ROWS; i++) {
                const float pixel =
                    inside[i] ? load<T>(conv.src.data, (int)(origins[i].offset + reach)) : 0.0f;
                UNROLL
                for (int j = 0; j < COLUMNS; j++)
                    sums[i][j] += pixel * weights.lane[j];
            }
        }
    }
    NO_UNROLL
    for (int i = 0; i < DIRECT_ROWS; i++) {
        store_sums<T>(conv, product, group, mine.w + i * work.w.value,
                      column - group * product.columns_per_group, sums[0]);
        drop_first_row(sums);
    }
}

template <class T, int COLUMNS> int launch_direct(const refops_call *call, refops_error *error)
{
    const conv_problem conv = conv_problem_of(call);
    matrices product = {};
    if (const int status = pack_weights<T>(call, conv, COLUMNS, product, error))
        return status;
    const numbering work = numbering_of(1, product.columns / COLUMNS, 1, 1,
                                        ceil_div(product.positions.count, DIRECT_ROWS),
                                        image_is_channels_last(&conv.src));
    return launch(direct_kernel<T, COLUMNS>, ceil_div(work.count, THREADS), THREADS, 0, error, conv,
                  product, work);
}

} // namespace

int conv_simple_launch(void *, const refops_call *call, refops_error *error)
{
    const conv_problem conv = conv_problem_of(call);
    const numbering outputs =
        numbering_of(conv.batch, conv.groups * conv.oc_per_group, conv.d.output, conv.h.output,
                     conv.w.output, image_is_channels_last(&conv.dst));
    return with_element_type(conv.dtype, [&](auto tag) {
        return launch(simple_kernel<typename decltype(tag)::type>, ceil_div(outputs.count, THREADS),
                      THREADS, 0, error, conv, outputs);
    });
}

size_t conv_tiled_workspace(void *, const refops_call *call)
{
    return workspace_bytes(call, tiled_columns(call));
}

int conv_tiled_launch(void *, const refops_call *call, refops_error *error)
{
    return with_element_type(call->src->dtype, [&](auto tag) {
        using T = typename decltype(tag)::type;
        switch (tiled_columns(call)) {
        case 16: return launch_tiled<T, 16>(call, error);
        case 32: return launch_tiled<T, 32>(call, error);
        default: return launch_tiled<T, 64>(call, error);
        }
    });
}

size_t conv_direct_workspace(void *, const refops_call *call)
{
    return workspace_bytes(call, direct_columns(call));
}

int conv_direct_launch(void *, const refops_call *call, refops_error *error)
{
    return with_element_type(call->src->dtype, [&](auto tag) {
        using T = typename decltype(tag)::type;
        switch (direct_columns(call)) {
        case 1: return launch_direct<T, 1>(call, error);
        case 4: return launch_direct<T, 4>(call, error);
        default: return launch_direct<T, 8>(call, error);
        }
    });
}
