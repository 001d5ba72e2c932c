/* Pooling and its gradient. */
#ifndef REFOPS_POOL_POOL_H
#define REFOPS_POOL_POOL_H

#include "core/window.h"
#include "numeric/maximum.h"
#include "numeric/sum.h"

struct pool {
    /* Those that the direction does not use are absent. Backward, `index` is an input. */
    struct view src, dst, index, dst_grad, src_grad;
    int spatial_rank;
    bool adapts; /* adaptive_pool, whose axes may be uneven */
    refops_axis d, h, w;
    int64_t batch, channels;
    refops_pool_params params; /* defaults and padding resolved */
    struct numerics numerics;
    const struct dtype *stored_type; /* NULL, or what the output's f32 is stored as at last */
};

/* resolve.c. Reads no tensor data. In a convpool, `convolved` stands for the source. */
refops_status pool_resolve(struct pool *pool, const refops_call *call, const struct view *convolved,
                           const struct numerics *numerics, refops_error *error);

/* The most windows that hold one pixel. */
int64_t pool_windows_on_pixel(const struct pool *pool);

/* forward.c: the plain loops, for one window. */
void pool_max_element(const struct pool *pool, struct maximum *maximum, int64_t n, int64_t c,
                      int64_t od, int64_t oh, int64_t ow);
void pool_avg_element(const struct pool *pool, struct sum *sum, int64_t n, int64_t c, int64_t od,
                      int64_t oh, int64_t ow);

/* How many of the window's taps lie in the image, and what its average divides by. */
int64_t pool_pixels(const struct pool *pool, int64_t od, int64_t oh, int64_t ow);
int64_t pool_divisor(const struct pool *pool, int64_t od, int64_t oh, int64_t ow);

/* backward.c: the plain loop, for one pixel's gradient. */
enum fault pool_backward_element(const struct pool *pool, struct sum *sum, int64_t n, int64_t c,
                                 int64_t id, int64_t ih, int64_t iw);

/* The pixels of one window, as rivals for its gradient. */
struct rivals {
    struct maximum maximum;
    int64_t choices; /* pool_count_choices, once pool_must_reach has needed it; 0 until then */
    /* For ties=split. */
    int64_t equals;   /* the pixels that share the gradient */
    bool is_certain;  /* every kernel finds the same ones */
    bool spreads_nan; /* a kernel may give any pixel of the window NaN */
};

/* Whether a gradient must find each window's maximum, having no saved index. */
static inline bool pool_searches(const struct pool *pool)
{
    return pool->params.mode == REFOPS_POOL_MAX && !view_present(&pool->index);
}

/* The loop's step, for the pixel at `position` in a gradient's window; and the same step after the
 * search. */
enum fault pool_add_window(const struct pool *pool, struct sum *sum, struct operand gradient,
                           int64_t position);
void pool_add_rival(const struct pool *pool, struct sum *sum, struct operand gradient,
                    int64_t position, struct rivals *rivals);

/* result.c. `at` is an output element's n, c, d, h, w. */
struct result pool_result(const struct pool *pool, const int64_t *at, struct trace *trace);
enum fault pool_backward_sum(const struct pool *pool, struct sum *sum, const int64_t *at);
struct result pool_backward_finish(const struct pool *pool, const struct sum *sum,
                                   enum fault fault);
struct result pool_backward_result(const struct pool *pool, const int64_t *at, struct trace *trace);

/* The steps of pool_result that convpool shares. None applies the clamp. */
struct result pool_max_finish(const struct pool *pool, const struct maximum *maximum);
struct sum_facts pool_avg_facts(const struct pool *pool, struct sum *sum, const int64_t *at);
struct result pool_avg_finish(const struct pool *pool, const struct sum_facts *facts);

/* index.c. A position counts a window's taps in row-major order, padding included; an index is a
 * position in the encoding that params.index names. `window` is an output's coordinates. */
int64_t pool_window_taps(const struct pool *pool); /* the most of any window */
int64_t pool_taps_of(const struct pool *pool, const int64_t *window);
/* Of a pixel that is in the window. */
int64_t pool_position(const struct pool *pool, const int64_t *window, int64_t id, int64_t ih,
                      int64_t iw);
void pool_start_maximum(const struct pool *pool, struct maximum *maximum, struct trace *trace);
struct maximum pool_find_maximum(const struct pool *pool, const int64_t *window,
                                 struct trace *trace);
struct operand pool_read_tap(const struct pool *pool, const int64_t *window, int64_t position);

/* Only its coordinates, for there may be no src. */
struct operand pool_locate_tap(const struct pool *pool, const int64_t *window, int64_t position);

/* The position that an index names, or -1 if that is no pixel of the window. */
int64_t pool_index_position(const struct pool *pool, const int64_t *window, double index);

/* The reference index, and the least and greatest legal ones. Not all between need be legal. */
struct result pool_index_result(const struct pool *pool, const int64_t *window,
                                struct trace *trace);
bool pool_index_is_legal(const struct pool *pool, const int64_t *window, double index);

/* How many of the window's pixels a correct kernel may name. */
int64_t pool_count_choices(const struct pool *pool, const int64_t *window,
                           const struct maximum *maximum);

/* Whether every correct kernel sends the gradient to `pixel`, which maximum_may_choose allows. */
bool pool_must_reach(const struct pool *pool, const int64_t *window, struct rivals *rivals,
                     struct operand pixel);

struct rivals pool_find_rivals(const struct pool *pool, const int64_t *window);

#endif
