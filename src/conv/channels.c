/* How much of the last blocks of a convolution's tensors holds channels. */
#include "conv/conv.h"

#include "core/error.h"
#include "core/integer.h"

#include <inttypes.h>

static refops_status fill_per_group(struct view *filter, char letter, int64_t total, int64_t groups,
                                    const char *key, refops_error *error)
{
    if (total % groups != 0)
        return bad_input(error, "%s: %" PRId64 " is no multiple of %" PRId64 " groups", key, total,
                         groups);
    return view_fill(filter, letter, total / groups, key, error);
}

refops_status conv_fill_blocks(struct view *src, struct view *filter,
                               const refops_conv_params *params, refops_error *error)
{
    /* A `groups` that does not fit the g axis is reported with the other misfits. */
    if (view_groups(filter))
        view_fill(filter, 'g', params->groups, "groups", NULL);
    const int64_t groups = max64(view_groups(filter) ? view_groups(filter) : params->groups, 1);
    const int64_t totals[] = {params->channels, params->out_channels};
    const char *const keys[] = {"channels", "out_channels"};
    const bool i = filter->layout.transposed, o = !i;
    if (view_fill(src, 'c', params->channels, "channels", error) ||
        fill_per_group(filter, 'i', totals[i], groups, keys[i], error))
        return REFOPS_BAD_INPUT;
    return fill_per_group(filter, 'o', totals[o], view_groups(filter) ? groups : 1, keys[o], error);
}
