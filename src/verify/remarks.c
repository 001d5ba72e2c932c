#include "verify/remarks.h"

#include <inttypes.h>

static void print_cut(FILE *out, const struct vote_winner *cut)
{
    const bool is_bf16 = cut->bits == FORMAT_BF16.precision;
    fprintf(out,
            "  cause: the operands are %s to %d bits, as in %s: %" PRId64
            " sampled elements have just that error, and %" PRId64
            " do not. If that is meant, say operands=%s\n",
            cut->truncated ? "truncated" : "rounded", cut->bits, is_bf16 ? "bf16" : "TF32 or f16",
            cut->yes, cut->no, is_bf16 ? "bf16" : "tf32");
}

/* Names the factor that a term has in every sum, by logical coordinates. */
static void print_term(FILE *out, const struct conv *conv, int64_t term)
{
    const struct conv_loops loops = conv_loops(conv);
    const int64_t outer = term / loops.inner, inner = term % loops.inner;
    struct shape places = {3, {conv->d.taps, conv->h.taps, conv->w.taps}};
    int64_t at[3];
    switch (conv->direction) {
    case CONV_FORWARD:
        shape_unravel(&places, outer, at);
        fprintf(out, "filter[*,%" PRId64, inner);
        break;
    case CONV_BACKWARD_DATA: /* its loop counts places down */
        shape_unravel(&places, conv->params.flip ? inner : loops.inner - 1 - inner, at);
        fprintf(out, "%sfilter[%" PRId64 ",*", conv->groups > 1 ? "each group's " : "", outer);
        break;
    case CONV_BACKWARD_FILTER:
        places = (struct shape){3, {conv->d.output, conv->h.output, conv->w.output}};
        shape_unravel(&places, inner, at);
        fprintf(out, "dst_grad[%" PRId64 ",*", outer);
        break;
    }
    for (int axis = 3 - conv->spatial_rank; axis < 3; axis++)
        fprintf(out, ",%" PRId64, at[axis]);
    fputc(']', out);
}

static void print_own_data(FILE *out, const struct problem *problem, const struct verdict *verdict)
{
    const struct own_data_verdict *found = &verdict->own_data;
    if (found->cut.yes)
        print_cut(out, &found->cut);
    if (found->dropped.yes) {
        fprintf(out, "  %s: the errors are those of leaving out the products with ",
                verdict->status == REFOPS_OK ? "warning" : "hint");
        print_term(out, &problem->conv, found->dropped.term);
        fprintf(out,
                ": %" PRId64 " sampled elements agree, and %" PRId64
                " do not. data=exact will tell\n",
                found->dropped.yes, found->dropped.no);
    }
    if (verdict_fails_inside(verdict))
        fputs("  bound: the result lies inside the proven interval, and fails the own-data rule. A "
              "right kernel can fail that only if it truncates and also adds the terms of one sign "
              "together; bound=proven turns the rule off\n",
              out);
}

void remarks_print(FILE *out, const struct problem *problem, const struct verdict *verdict)
{
    print_own_data(out, problem, verdict);
    if (verdict->passing_acc)
        fprintf(out,
                "  hint: acc=%s would accept this result. That test is much weaker: use it only "
                "if the kernel does accumulate in %s\n",
                verdict->passing_acc->name, verdict->passing_acc->name);
    if (verdict->passing_acc_bits)
        fprintf(out,
                "  hint: acc_bits=%d would accept this result, as Hopper's fp8 matrix units need. "
                "That test is sharp only on data=exact and data=wide\n",
                verdict->passing_acc_bits);
    if (verdict->weakness != WEAK_NOT)
        fprintf(out,
                "  warning: this pass says little, since most intervals are wide enough to %s; "
                "data=exact and data=wide give narrow ones%s\n",
                verdict->weakness == WEAK_ACCEPTS_ZERO ? "accept 0"
                                                       : "hide a missing term of average size",
                problem->op->convolves && problem->conv.scales_sum
                    ? ", if every scale is a power of two"
                    : "");
    if (verdict->errs_much)
        fprintf(out,
                "  warning: the errors are legal, but in %" PRId64
                " elements far larger than those of f32 sums. "
                "An operand that has lost bits does this, and so does a truncating adder; "
                "data=wide will tell\n",
                verdict->own_data.large);
    if (verdict->leans_to_zero)
        fprintf(out,
                "  warning: the errors are legal, but %" PRId64 " results are nearer to zero than "
                "the reference and only %" PRId64 " further. A truncating store does this; "
                "data=wide will tell\n",
                verdict->own_data.inward, verdict->own_data.outward);
    if (verdict->lacks_precision)
        fputs("  note: these inputs have few bits, as those of data=exact do, so this pass tests "
              "which values are used and not how precisely; data=wide tests that\n",
              out);
}
