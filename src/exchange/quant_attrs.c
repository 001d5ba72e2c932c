#include "exchange/quant_attrs.h"

#include "case/words.h"
#include "exchange/post_ops.h"

enum argument { SRC, WEIGHTS, DST };

/* ARG:POLICY[:VALUE][:DT] */
struct attr {
    enum argument argument;
    bool is_common, is_per_channel;
    const char *value, *dtype;
};

static bool read_attr(const struct attr_entry *entry, struct attr *attr)
{
    static const char *const ARGUMENTS[] = {"src", "wei", "dst", "src0", NULL};
    const int argument = word_find(entry->parts[0], ARGUMENTS);
    const bool is_common =
        word_equals(entry->parts[1], "common") || word_equals(entry->parts[1], "host_scalar");
    *attr = (struct attr){.argument = (enum argument)(argument % 3),
                          .is_common = is_common,
                          .is_per_channel = word_equals(entry->parts[1], "per_oc"),
                          .value = is_common ? entry->parts[2] : "",
                          .dtype = entry->parts[is_common ? 3 : 2]};
    return argument >= 0;
}

bool quant_attrs_take_scales(struct quant_attrs *attrs, struct draft *draft, const char *text)
{
    static const char *const KEY_OF[] = {"src_scale", "filter_scale", "dst_scale"};
    for (struct attr_entry entry; *text;) {
        struct attr attr;
        if (!attr_entry_take(&text, &entry) || !read_attr(&entry, &attr) ||
            (*attr.dtype && !word_equals(attr.dtype, "f32")))
            return false;
        double value = 1;
        if (attr.is_per_channel && attr.argument == WEIGHTS)
            draft_set(draft, "per_channel", "1");
        else if (attr.is_common && read_real(attr.value, &value))
            draft_set(draft, KEY_OF[attr.argument], attr.value);
        else
            return false;
        *(attr.argument == DST ? &attrs->scales_dst : &attrs->scales_sum) |=
            attr.is_per_channel || value != 1;
    }
    return true;
}

bool quant_attrs_take_zeros(struct quant_attrs *attrs, struct draft *draft, const char *text)
{
    static const char *const KEY_OF[] = {"src_zero", "filter_zero", "dst_zero"};
    for (struct attr_entry entry; *text;) {
        struct attr attr;
        int64_t value = 0;
        if (!attr_entry_take(&text, &entry) || !read_attr(&entry, &attr) ||
            !read_integer(attr.value, &value))
            return false;
        draft_set(draft, KEY_OF[attr.argument], attr.value);
        attrs->moves_dst |= attr.argument == DST && value != 0;
    }
    return true;
}
