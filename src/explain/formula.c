#include "explain/parts.h"

#include "numeric/function.h"

#include <inttypes.h>

/* The axes d, h and w of a convolution or a pooling. The case has those from `first` on. */
struct sliding {
    const refops_axis *axes[3];
    int first;
    bool flip;
};

static const char LETTERS[] = "dhw";

static struct sliding conv_sliding(const struct conv *conv)
{
    return (struct sliding){
        {&conv->d, &conv->h, &conv->w}, 3 - conv->spatial_rank, conv->params.flip};
}

static struct sliding pool_sliding(const struct pool *pool)
{
    return (struct sliding){{&pool->d, &pool->h, &pool->w}, 3 - pool->spatial_rank, false};
}

/* "ih,iw" */
static struct text indices(const struct sliding *sliding, char kind)
{
    struct text text = {""};
    for (int i = sliding->first; i < 3; i++)
        text_add(&text, "%s%c%c", i > sliding->first ? "," : "", kind, LETTERS[i]);
    return text;
}

static struct text run_text(int64_t first, int64_t count)
{
    if (count == 1)
        return text_of("%" PRId64, first);
    return text_of("%" PRId64 "..%" PRId64, first, first + count - 1);
}

/* "kh = 0..2, kw = 0..2", or for kind 'o' the same of the outputs. */
static struct text runs(const struct sliding *sliding, char kind)
{
    struct text text = {""};
    for (int i = sliding->first; i < 3; i++) {
        const refops_axis *axis = sliding->axes[i];
        text_add(&text, "%s%c%c = %s", i > sliding->first ? ", " : "", kind, LETTERS[i],
                 run_text(0, kind == 'o' ? axis->output : axis->taps).text);
    }
    return text;
}

/* input = output * stride - pad + tap * dilation on each axis. `kinds` are the letters of the
 * input, the output and the tap; the one that is `known` has its value in `at`. */
static void tell_axes(struct writer *writer, const struct sliding *sliding, const char *kinds,
                      char known, const int64_t *at)
{
    for (int i = sliding->first; i < 3; i++) {
        const refops_axis *axis = sliding->axes[i];
        struct text name[3], value[3];
        for (int part = 0; part < 3; part++) {
            name[part] = value[part] = text_of("%c%c", kinds[part], LETTERS[i]);
            if (kinds[part] == known)
                value[part] = text_of("%" PRId64, at[AXIS_D + i]);
        }
        if (sliding->flip) {
            name[2] = text_of("(taps - 1 - %s)", name[2].text);
            value[2] = text_of("(%" PRId64 " - %s)", axis->taps - 1, value[2].text);
        }
        write_line(writer,
                   "%s = %s * stride - pad + %s * dilation = %s * %" PRId64 " - %" PRId64
                   " + %s * %" PRId64 "%s%s",
                   name[0].text, name[1].text, name[2].text, value[1].text, axis->stride,
                   axis->pad_begin, value[2].text, axis->dilation, kinds[0] == known ? " = " : "",
                   kinds[0] == known ? value[0].text : "");
    }
}

static struct text output_name(const struct story *story)
{
    const struct view *output = problem_output(story->problem);
    return element_name(role_name(output->role), output, story->at);
}

static void tell_group(struct writer *writer, const struct conv *conv, int64_t group)
{
    const struct text channels[] = {run_text(group * conv->ic_per_group, conv->ic_per_group),
                                    run_text(group * conv->oc_per_group, conv->oc_per_group)};
    if (conv->groups > 1)
        write_line(writer,
                   "This is in group %" PRId64 ", which connects c = %s of src to c = %s of dst.",
                   group, channels[conv->transposed].text, channels[!conv->transposed].text);
}

static void tell_pad_mode(struct writer *writer, const struct conv *conv)
{
    static const char *const RULES[] = {
        [REFOPS_PAD_REFLECT] = "mirrors the image: cell -1 is pixel 1",
        [REFOPS_PAD_REPLICATE] = "repeats the nearest pixel: cell -1 is pixel 0",
        [REFOPS_PAD_CIRCULAR] = "goes round the image: cell -1 is the last pixel"};
    if (conv->params.pad_mode != REFOPS_PAD_ZEROS)
        write_line(writer, "The padding %s.%s", RULES[conv->params.pad_mode],
                   conv->direction == CONV_BACKWARD_DATA
                       ? " A pixel also gets the same sum of each cell that repeats it."
                       : "");
}

/* "name = act(sum, plus bias, plus residual)" */
static void tell_finished_sum(const struct story *story, const char *name, struct text sum)
{
    const struct conv *conv = &story->problem->conv;
    /* An integer addend is scaled with the products. */
    const char *scaled = conv->scales_sum ? "m * " : "";
    sum = text_of("%s%s", scaled, sum.text);
    if (view_present(&conv->bias))
        text_add(&sum, ", plus %sbias[%" PRId64 "]", conv->bias.type->is_integer ? scaled : "",
                 story->at[AXIS_C]);
    if (view_present(&conv->residual))
        text_add(&sum, ", plus %s%s", conv->residual.type->is_integer ? scaled : "",
                 element_name("residual", &conv->residual, story->at).text);
    if (conv->params.act != REFOPS_IDENTITY)
        sum = text_of("%s(%s)", FUNCTIONS[conv->params.act].name, sum.text);
    write_line(story->writer, "%s = %s", name, sum.text);
}

static void tell_zero_points(struct writer *writer, const struct conv *conv, int64_t oc)
{
    const int32_t filter_zero = view_zero(&conv->filter, oc);
    if (conv->src.zero || filter_zero)
        write_line(writer,
                   "A value is what is stored less its zero point: src_zero = %" PRId32
                   ", filter_zero = %" PRId32 ".",
                   conv->src.zero, filter_zero);
}

/* The sum of a forward convolution called `name`, whose outputs have the index letter `kinds[1]`.
 */
static void tell_forward_sum(const struct story *story, const char *name, const char *kinds)
{
    const struct conv *conv = &story->problem->conv;
    const struct sliding sliding = conv_sliding(conv);
    const int64_t oc = story->at[AXIS_C], group = oc / conv->oc_per_group;
    const struct text channel =
        group ? text_of("%" PRId64 "+ic", group * conv->ic_per_group) : text_of("ic");

    const struct text sum =
        text_of("sum of src[%" PRId64 ",%s,%s] * filter[%" PRId64 ",ic,%s]", story->at[AXIS_N],
                channel.text, indices(&sliding, 'i').text, oc, indices(&sliding, 'k').text);
    tell_finished_sum(story, name, sum);
    write_line(story->writer, "over %s, ic = %s, where", runs(&sliding, 'k').text,
               run_text(0, conv->ic_per_group).text);
    tell_axes(story->writer, &sliding, kinds, 'o', story->at);
    tell_group(story->writer, conv, group);
    tell_zero_points(story->writer, conv, oc);
}

static void tell_transposed(const struct story *story)
{
    const struct conv *conv = &story->problem->conv;
    const struct sliding sliding = conv_sliding(conv);
    const int64_t oc = story->at[AXIS_C], group = oc / conv->ic_per_group;
    tell_finished_sum(story, output_name(story).text,
                      text_of("sum of src[%" PRId64 ",ic,%s] * filter[ic,%" PRId64 ",%s]",
                              story->at[AXIS_N], indices(&sliding, 'i').text,
                              oc % conv->ic_per_group, indices(&sliding, 'k').text));
    write_line(story->writer, "over ic = %s, %s, and the pixel, if there is one, for which",
               run_text(group * conv->oc_per_group, conv->oc_per_group).text,
               runs(&sliding, 'k').text);
    tell_axes(story->writer, &sliding, "oik", 'o', story->at);
    tell_group(story->writer, conv, group);
    tell_zero_points(story->writer, conv, oc);
}

static void tell_backward_data(const struct story *story)
{
    const struct conv *conv = &story->problem->conv;
    const struct sliding sliding = conv_sliding(conv);
    const int64_t c = story->at[AXIS_C], group = c / conv->ic_per_group;
    write_line(story->writer,
               "%s = sum of dst_grad[%" PRId64 ",oc,%s] * filter[oc,%" PRId64 ",%s]%s",
               output_name(story).text, story->at[AXIS_N], indices(&sliding, 'o').text,
               c % conv->ic_per_group, indices(&sliding, 'k').text,
               view_present(&conv->bias) ? text_of(", plus bias[%" PRId64 "]", c).text : "");
    write_line(story->writer, "over oc = %s, %s, and the output, if there is one, for which",
               run_text(group * conv->oc_per_group, conv->oc_per_group).text,
               runs(&sliding, 'k').text);
    tell_axes(story->writer, &sliding, "iok", 'i', story->at);
    tell_group(story->writer, conv, group);
}

static void tell_backward_filter(const struct story *story)
{
    const struct conv *conv = &story->problem->conv;
    const struct sliding sliding = conv_sliding(conv);
    const int64_t oc = story->at[AXIS_O], group = oc / conv->oc_per_group;
    write_line(story->writer, "%s = sum of src[n,%" PRId64 ",%s] * dst_grad[n,%" PRId64 ",%s]",
               output_name(story).text, group * conv->ic_per_group + story->at[AXIS_I],
               indices(&sliding, 'i').text, oc, indices(&sliding, 'o').text);
    write_line(story->writer, "over n = %s, %s, where", run_text(0, conv->batch).text,
               runs(&sliding, 'o').text);
    tell_axes(story->writer, &sliding, "iok", 'k', story->at);
    tell_group(story->writer, conv, group);
}

/* "src[0,1,ih,iw]": the element's own image and channel. */
static struct text in_channel(const struct story *story, const char *name, char kind)
{
    const struct sliding sliding = pool_sliding(&story->problem->pool);
    return text_of("%s[%" PRId64 ",%" PRId64 ",%s]", name, story->at[AXIS_N], story->at[AXIS_C],
                   indices(&sliding, kind).text);
}

/* On each axis, the run of `kind` that the coordinate in `at` meets, by the adaptive rule. */
static void tell_adaptive_axes(const struct story *story, char kind)
{
    const struct sliding sliding = pool_sliding(&story->problem->pool);
    write_line(story->writer, "over");
    for (int i = sliding.first; i < 3; i++) {
        const refops_axis *axis = sliding.axes[i];
        const refops_axis seen = kind == 'i' ? *axis : axis_adaptive(axis->output, axis->input);
        const int64_t at = story->at[AXIS_D + i];
        write_line(story->writer,
                   "%c%c = floor(%" PRId64 " * %" PRId64 " / %" PRId64 ") .. ceil(%" PRId64
                   " * %" PRId64 " / %" PRId64 ") - 1 = %s",
                   kind, LETTERS[i], at, seen.input, seen.output, at + 1, seen.input, seen.output,
                   run_text(axis_input(&seen, at, 0), axis_window(&seen, at).taps).text);
    }
}

static void tell_pool(const struct story *story, const char *source, const char *kinds)
{
    const struct pool *pool = &story->problem->pool;
    const struct sliding sliding = pool_sliding(pool);
    write_line(story->writer, "%s = %s of %s", output_name(story).text,
               pool->params.mode == REFOPS_POOL_MAX ? "maximum" : "average",
               in_channel(story, source, kinds[0]).text);
    if (pool->adapts) {
        tell_adaptive_axes(story, 'i');
        return;
    }
    write_line(story->writer, "over %s, where", runs(&sliding, kinds[2]).text);
    tell_axes(story->writer, &sliding, kinds, 'o', story->at);
}

static void tell_pool_backward(const struct story *story)
{
    const struct pool *pool = &story->problem->pool;
    const struct sliding sliding = pool_sliding(pool);
    write_line(story->writer, "%s = sum of %s%s", output_name(story).text,
               in_channel(story, "dst_grad", 'o').text,
               pool->params.mode == REFOPS_POOL_MAX ? ", if this pixel is that window's maximum"
                                                    : " / that window's divisor");
    if (pool->adapts) {
        tell_adaptive_axes(story, 'o');
        return;
    }
    write_line(story->writer, "over %s, and the output, if there is one, for which",
               runs(&sliding, 'k').text);
    tell_axes(story->writer, &sliding, "iok", 'i', story->at);
}

static void tell_reduce(const struct story *story)
{
    const struct elemwise *reduce = &story->problem->elemwise;
    const struct shape window = reduce_window(reduce);
    struct text runs = {""};
    for (int axis = 0; axis < window.rank; axis++)
        text_add(&runs, "%s%s", axis ? "," : "", run_text(story->at[axis], window.size[axis]).text);
    write_line(story->writer, "%s = %s of a[%s]", output_name(story).text,
               reduction_name((int)reduce->params.reduction), runs.text);
}

static void tell_elemwise(const struct story *story)
{
    const refops_fn fn = story->problem->elemwise.params.fn;
    if (elemwise_is_quantised(&story->problem->elemwise))
        write_line(story->writer, "%s = round(%s(a_scale * (a - a_zero)%s) / dst_scale) + dst_zero",
                   output_name(story).text, FUNCTIONS[fn].name,
                   fn_is_binary(fn) ? ", b_scale * (b - b_zero)" : "");
    else
        write_line(story->writer, "%s = %s(%s)", output_name(story).text, FUNCTIONS[fn].name,
                   fn_is_binary(fn) ? "a, b" : "a");
    if (fn_is_binary(fn))
        write_line(story->writer, "An axis that a or b lacks, or has once, is repeated.");
}

bool tell_formula(const struct story *story)
{
    write_heading(story->writer, "Formula");
    switch (story->problem->op->id) {
    case REFOPS_CONV: tell_forward_sum(story, output_name(story).text, "iok"); break;
    case REFOPS_CONV_TRANSPOSE: tell_transposed(story); break;
    case REFOPS_CONV_BACKWARD_DATA: tell_backward_data(story); break;
    case REFOPS_CONV_BACKWARD_FILTER: tell_backward_filter(story); break;
    case REFOPS_ADAPTIVE_POOL:
    case REFOPS_POOL: tell_pool(story, "src", "iok"); break;
    case REFOPS_ADAPTIVE_POOL_BACKWARD:
    case REFOPS_POOL_BACKWARD: tell_pool_backward(story); break;
    case REFOPS_CONVPOOL:
        tell_pool(story, CONVOLVED_NAME, "cop");
        tell_forward_sum(story, in_channel(story, CONVOLVED_NAME, 'c').text, "ick");
        break;
    case REFOPS_REDUCE: tell_reduce(story); break;
    case REFOPS_ELEMWISE: tell_elemwise(story); break;
    default:
        write_line(story->writer, "%s is an element of %s: %s.", output_name(story).text,
                   story->problem->op->name, story->problem->op->summary);
        return false;
    }
    tell_pad_mode(story->writer, &story->problem->conv);
    return true;
}
