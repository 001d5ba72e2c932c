#include "verify/overlap.h"

#include "core/error.h"
#include "core/integer.h"

#include <stdlib.h>

/* The addresses from `first` to just before `end`. */
struct span {
    uintptr_t first, end;
};

/* The address of the element at `offset`. */
static uintptr_t address_of(const struct view *view, int64_t offset)
{
    const bool packs = dtype_is_packed(view->type);
    return (uintptr_t)view->data +
           (uintptr_t)(packs ? floor_div(offset, 2) : offset * view->type->bytes);
}

static struct span span_of(const struct view *view)
{
    int64_t first = 0, last = 0;
    for (int axis = 0; axis < view->stored.rank; axis++) {
        const int64_t reach = (view->stored.size[axis] - 1) * view->stored_stride[axis];
        *(reach < 0 ? &first : &last) += reach;
    }
    return (struct span){address_of(view, first),
                         address_of(view, last) + (uintptr_t)view->type->bytes};
}

/* One bit for each byte of the span. */
struct marks {
    struct span span;
    unsigned char *bits;
};

/* Visits the bytes of the elements along `axis` and the later ones. It marks them if `sets`, and
 * otherwise says whether any is marked. */
static bool visit(const struct marks *marks, const struct view *view, int axis, int64_t offset,
                  bool sets)
{
    bool found = false;
    if (axis < view->stored.rank) {
        const int64_t step = view->stored_stride[axis];
        for (int64_t i = 0; i < (step ? view->stored.size[axis] : 1) && !found; i++)
            found = visit(marks, view, axis + 1, offset + i * step, sets);
        return found;
    }
    const uintptr_t address = address_of(view, offset);
    for (uintptr_t byte = address; byte < address + (uintptr_t)view->type->bytes; byte++) {
        if (byte < marks->span.first || byte >= marks->span.end)
            continue;
        const uintptr_t bit = byte - marks->span.first;
        if (sets)
            marks->bits[bit / 8] |= (unsigned char)(1U << bit % 8);
        else
            found |= marks->bits[bit / 8] >> bit % 8 & 1;
    }
    return found;
}

static refops_status check_pair(const struct view *output, const struct view *input,
                                refops_error *error)
{
    const struct span a = span_of(output), b = span_of(input);
    struct marks marks = {
        .span = {a.first > b.first ? a.first : b.first, a.end < b.end ? a.end : b.end}};
    if (marks.span.first >= marks.span.end)
        return REFOPS_OK;
    marks.bits = calloc((marks.span.end - marks.span.first) / 8 + 1, 1);
    if (!marks.bits)
        return no_memory(error, "comparing the tensors' addresses");
    visit(&marks, input, 0, 0, true);
    const bool shares = visit(&marks, output, 0, 0, false);
    free(marks.bits);
    if (!shares)
        return REFOPS_OK;
    return bad_input(error,
                     "%s shares memory with %s, so it would be judged against itself. Pass a copy "
                     "of %s that was made before the kernel ran",
                     role_name(output->role), role_name(input->role), role_name(input->role));
}

static const struct view *stored_view(const struct problem *problem, enum role role, bool written)
{
    const struct view *view = problem_view(problem, role);
    return view && view->data && view_count(view) > 0 && problem_writes(problem, role) == written
               ? view
               : NULL;
}

refops_status overlap_check(const struct problem *problem, refops_error *error)
{
    refops_status status = REFOPS_OK;
    for (enum role out = 0; out < ROLE_COUNT; out++)
        for (enum role in = 0; in < ROLE_COUNT && status == REFOPS_OK; in++)
            if (stored_view(problem, out, true) && stored_view(problem, in, false))
                status = check_pair(problem_view(problem, out), problem_view(problem, in), error);
    return status;
}
