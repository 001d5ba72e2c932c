#include "explain/terms.h"

#include <inttypes.h>

static bool sums_integers(const struct problem *problem)
{
    return problem_first_output(problem)->type->is_integer ||
           (problem->op->convolves && !problem->op->pools && conv_sums_integers(&problem->conv));
}

static bool has_zero_point(const struct view *view)
{
    return view && (view->zero || view->zeros);
}

static struct text convolution_head(const struct conv *conv)
{
    struct text head = {"#"};
    for (int which = 0; which < 2; which++) {
        const struct view *view = conv_factor(conv, which);
        const char *noun = view->role == ROLE_SRC ? "pixel" : "gradient";
        text_add(&head, "\t%s\toffset%s\tvalue", view->role == ROLE_FILTER ? "weight" : noun,
                 has_zero_point(view) ? "\tstored" : "");
    }
    text_add(&head, "\tproduct");
    return head;
}

static struct text pooling_head(const struct problem *problem)
{
    if (problem->op->id == REFOPS_CONVPOOL)
        return text_of("#\tpixel\tvalue\ta kernel may have");
    if (problem->op->output == ROLE_DST)
        return text_of("#\t%s\toffset\tvalue", problem->op->reduces ? "element" : "pixel");
    return text_of("#\tgradient\toffset\tvalue\t%s\tterm",
                   problem->pool.params.mode == REFOPS_POOL_MAX ? "its window's maximum"
                                                                : "divisor");
}

static bool finds_maximum(const struct term_table *table)
{
    const struct problem *problem = table->story->problem;
    if (problem->op->reduces)
        return !reduction_adds(problem->elemwise.params.reduction);
    return !table->is_convolution && problem->op->output == ROLE_DST &&
           problem->pool.params.mode == REFOPS_POOL_MAX;
}

void terms_begin(struct term_table *table)
{
    const struct problem *problem = table->story->problem;
    struct text head =
        table->is_convolution ? convolution_head(&problem->conv) : pooling_head(problem);
    if (finds_maximum(table))
        text_add(&head, "\t%s so far", extreme_noun(problem));
    else if (sums_integers(problem))
        text_add(&head, "\texact sum");
    else
        text_add(&head, "\t%s sum\texact sum", problem->numerics.acc->name);
    table->told = 0;
    write_table_head(table->story->writer, head.text);
}

/* Where ceil=1 lets a pooling window overhang. */
static bool is_past_padding(const struct problem *problem, const struct operand *x)
{
    const struct pool *pool = &problem->pool;
    return (!x->view || x->view == &pool->src) &&
           (x->at[AXIS_D] >= pool->d.input + pool->d.pad_end ||
            x->at[AXIS_H] >= pool->h.input + pool->h.pad_end ||
            x->at[AXIS_W] >= pool->w.input + pool->w.pad_end);
}

/* Name, offset and value. `stored` adds the value before the zero point is taken off. */
static void add_operand(struct text *row, const struct problem *problem, const struct operand *x,
                        bool stored)
{
    const struct dtype *type = operand_view(problem, x)->type;
    const bool is_missing = x->padding && x->view &&
                            (x->view->role == ROLE_DST_GRAD ||
                             (x->view == &problem->conv.src && problem->conv.transposed));
    const char *missing = problem->conv.transposed ? "no pixel" : "no output";
    text_add(row, "\t%s", is_missing ? missing : operand_name(problem, x).text);
    if (x->view)
        text_add(row, "\t%s", x->padding ? "-" : text_of("%" PRId64, x->offset).text);
    if (stored)
        text_add(row, "\t%s",
                 x->padding ? "-"
                            : typed_text(type, view_get(operand_view(problem, x), x->at)).text);
    if (x->padding)
        text_add(row, "\t%s", is_missing ? "-" : is_past_padding(problem, x) ? "past" : "pad");
    else
        text_add(row, "\t%s", typed_text(type, x->value).text);
}

static struct text product_text(const struct operand *x, const struct operand *w)
{
    if (x->padding || w->padding)
        return text_of("-");
    if (x->view->type->is_integer) /* a double would round the product of two large i32 */
        return text_of("%.0Lf", (long double)x->value * w->value + 0);
    return double_text(x->value * w->value);
}

static void add_product(struct text *row, const struct problem *problem, const struct event *event)
{
    const struct conv *conv = &problem->conv;
    add_operand(row, problem, &event->x, has_zero_point(conv_factor(conv, 0)));
    if (event->kind == EVENT_PRODUCT) {
        add_operand(row, problem, &event->w, has_zero_point(conv_factor(conv, 1)));
        text_add(row, "\t%s", product_text(&event->x, &event->w).text);
    } else { /* a bias or a residual */
        text_add(row, "\t\t\t%s\t%s", has_zero_point(conv_factor(conv, 1)) ? "\t" : "",
                 typed_text(event->x.view->type, event->x.value).text);
    }
}

/* The pixel that the forward pass chose in the window of a gradient. */
static struct text winner_text(const struct problem *problem, const int64_t *window)
{
    const struct pool *pool = &problem->pool;
    const int64_t position = view_present(&pool->index)
                                 ? pool_index_position(pool, window, view_get(&pool->index, window))
                                 : pool_find_maximum(pool, window, NULL).position;
    if (position < 0)
        return text_of("no pixel");
    const struct operand pixel = pool_locate_tap(pool, window, position);
    return element_name("src", &pool->src_grad, pixel.at);
}

static void add_gradient(struct text *row, const struct problem *problem, const struct event *event)
{
    const struct operand *x = &event->x;
    add_operand(row, problem, x, false);
    if (event->kind == EVENT_QUOTIENT) {
        const bool is_share = problem->pool.params.mode == REFOPS_POOL_MAX;
        text_add(row, "\t%s%" PRId64 "\t%s", is_share ? "this is 1 of " : "", event->divisor,
                 double_text(x->value / (double)event->divisor).text);
        return;
    }
    const bool is_added = event->kind == EVENT_TERM || event->taken;
    text_add(row, "\t%s\t%s", winner_text(problem, x->at).text,
             is_added ? typed_text(x->view->type, x->value).text : "-");
}

static void add_pixel(struct text *row, const struct term_table *table, const struct event *event)
{
    const struct problem *problem = table->story->problem;
    const bool is_fused = problem->op->id == REFOPS_CONVPOOL;
    if (event->kind == EVENT_PRODUCT) { /* padding in an integer average */
        text_add(row, "\t%.0f pads at %.0f%s\t%.0f%s", event->x.value, event->w.value,
                 is_fused ? "" : "\t-", event->x.value * event->w.value, is_fused ? "\t" : "");
        return;
    }
    add_operand(row, problem, &event->x, false);
    if (is_fused)
        text_add(row, "\t%s",
                 event->x.padding ? ""
                                  : range_text(problem->conv.dst.type, table->last_stage).text);
}

/* What a kernel has that adds in this order, rounding each step to `acc`. */
static double running_sum(const struct sum *sum, const struct sum_facts *facts)
{
    const double biased = narrow_to_acc(sum->numerics, facts->running + facts->bias);
    return narrow_to_acc(sum->numerics, biased + facts->residual);
}

static void add_sums(struct text *row, const struct problem *problem, const struct sum *sum)
{
    const struct sum_facts facts = sum_facts(sum);
    if (!sums_integers(problem))
        text_add(row, "\t%s", typed_text(dtype_of(REFOPS_F32), running_sum(sum, &facts)).text);
    text_add(row, "\t%s", double_text(sum_total(&facts)).text);
}

void terms_add(struct term_table *table, const struct event *event)
{
    const struct problem *problem = table->story->problem;
    const int64_t number = table->told++;
    if (event->kind == EVENT_CANDIDATE && event->taken)
        table->winner = event->x;
    if (slice_slot(table->rows, number) < 0)
        return;
    if (number > 0 && slice_slot(table->rows, number - 1) < 0)
        write_row(table->story->writer,
                  text_of("...\t%" PRId64 " more", table->rows.end - table->rows.most).text);

    struct text row = text_of("%" PRId64, number + 1);
    if (table->is_convolution)
        add_product(&row, problem, event);
    else if (op_is_pool_gradient(problem->op))
        add_gradient(&row, problem, event);
    else
        add_pixel(&row, table, event);

    if (problem->conv.scales_sum && (event->kind == EVENT_BIAS || event->kind == EVENT_RESIDUAL))
        text_add(&row, "%s\t-", sums_integers(problem) ? "" : "\t-"); /* the scales come between */
    else if (event->kind != EVENT_CANDIDATE)
        add_sums(&row, problem, event->sum);
    else if (event->taken)
        text_add(&row, "\t%s",
                 typed_text(operand_view(problem, &event->x)->type, event->x.value).text);
    if (event->kind == EVENT_OPTIONAL)
        text_add(&row, "\ta tie: kernels may differ");
    write_row(table->story->writer, row.text);
}

void tell_arguments(const struct story *story, const struct event *event)
{
    const struct operand *arguments[] = {&event->x, &event->w};
    write_table_head(story->writer, "#\targument\toffset\tvalue");
    for (int i = 0; i < 2 && arguments[i]->view; i++) {
        const struct view *view = arguments[i]->view;
        const int64_t *lined_up =
            story->at + problem_output(story->problem)->dims.rank - view->dims.rank;
        int64_t at[REFOPS_MAX_RANK] = {0};
        for (int axis = 0; axis < view->dims.rank; axis++)
            at[axis] = view->dims.size[axis] > 1 ? lined_up[axis] : 0;
        write_row(story->writer,
                  text_of("%d\t%s\t%" PRId64 "\t%s", i + 1,
                          element_name(role_name(view->role), view, at).text, arguments[i]->offset,
                          typed_text(view->type, arguments[i]->value).text)
                      .text);
    }
}
