#include "exchange/members.h"

#include <stdio.h>
#include <string.h>

static bool is_listed(const struct members *members, const struct member *member)
{
    for (const struct member *other = members->all; other < members->all + members->count; other++)
        if (strcmp(other->part, member->part) == 0 && strcmp(other->name, member->name) == 0)
            return true;
    return false;
}

static void add(struct members *members, struct member member, const char *name)
{
    snprintf(member.name, sizeof member.name, "%s", name);
    bool is_set = false;
    for (int i = 0; i < member.count; i++)
        is_set |= member.values[i] != 0;
    if (is_set && !is_listed(members, &member))
        members->all[members->count++] = member;
}

static void add_integer(struct members *members, const char *part, const char *name, int64_t value)
{
    add(members, (struct member){part, .count = 1, .values = {value}}, name);
}

static void add_real(struct members *members, const char *part, const char *name, refops_dtype type,
                     double value)
{
    struct member member = {part, .count = 1, .real_type = type, .real = value};
    const float narrow = (float)value;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    member.values[0] = bits;
    if (type == REFOPS_F64)
        memcpy(member.values, &value, sizeof value);
    add(members, member, name);
}

static void add_field(struct members *members, const refops_call *stage, enum key key,
                      const struct key_field *field)
{
    const struct {
        const char *name;
        const void *address;
    } parts[] = {[PART_CONV] = {"conv", stage->conv},
                 [PART_POOL] = {"pool", stage->pool},
                 [PART_ELEMWISE] = {"elemwise", stage->elemwise},
                 [PART_QUANT] = {"quant", stage->quant},
                 [PART_OPTIONS] = {"options", stage->options}};
    if (!parts[field->part].address)
        return;
    const void *at = (const char *)parts[field->part].address + field->offset;
    struct member member = {parts[field->part].name, .count = KEYS[key].kind == VALUE_AXES ? 3 : 1};
    char name[sizeof member.name];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(field->member, "["), field->member);
    switch (field->type) {
    case FIELD_FLOAT: add_real(members, member.part, name, REFOPS_F32, *(const float *)at); return;
    case FIELD_DOUBLE:
        add_real(members, member.part, name, REFOPS_F64, *(const double *)at);
        return;
    case FIELD_INT64: memcpy(member.values, at, (size_t)member.count * sizeof(int64_t)); break;
    case FIELD_INT: member.values[0] = *(const int *)at; break;
    }
    if (KEYS[key].kind == VALUE_WORD)
        member.word = name_of(KEYS[key].words, (int)member.values[0]);
    add(members, member, name);
}

static void add_clamp(struct members *members, const char *part, const refops_clamp *clamp)
{
    add_integer(members, part, "clamp.has_min", clamp->has_min);
    add_integer(members, part, "clamp.has_max", clamp->has_max);
    add_real(members, part, "clamp.min", REFOPS_F64, clamp->min);
    add_real(members, part, "clamp.max", REFOPS_F64, clamp->max);
}

static void add_axes(struct members *members, const char *stage, const refops_axis axes[3])
{
    for (int i = 0; i < 3; i++) {
        const refops_axis *axis = &axes[i];
        char name[16];
        snprintf(name, sizeof name, "%s[%d]", stage, i);
        add(members,
            (struct member){"geometry", .count = MOST_MEMBER_VALUES,
                            .values = {axis->input, axis->output, axis->taps, axis->stride,
                                       axis->dilation, axis->pad_begin, axis->pad_end}},
            name);
    }
}

static void add_geometry(struct members *members, const refops_geometry *geometry)
{
    add_integer(members, "geometry", "spatial_rank", geometry->spatial_rank);
    add_integer(members, "geometry", "batch", geometry->batch);
    add_integer(members, "geometry", "src_channels", geometry->src_channels);
    add_integer(members, "geometry", "dst_channels", geometry->dst_channels);
    add_integer(members, "geometry", "groups", geometry->groups);
    add_axes(members, "conv", geometry->conv);
    add_axes(members, "pool", geometry->pool);
}

void list_members(const refops_call *stage, struct members *members)
{
    members->count = 0;
    for (enum key key = 0; key < KEY_COUNT; key++)
        for (int i = 0; i < 2; i++)
            add_field(members, stage, key, &KEYS[key].fields[i]);

    /* The rest are no key's field. */
    if (stage->conv) {
        add_clamp(members, "conv", &stage->conv->clamp);
        add_integer(members, "conv", "channels", stage->conv->channels);
        add_integer(members, "conv", "out_channels", stage->conv->out_channels);
    }
    add_clamp(members, "pool", &stage->pool->clamp);
    add_integer(members, "pool", "channels", stage->pool->channels);
    add_clamp(members, "elemwise", &stage->elemwise->clamp);
    add_geometry(members, stage->geometry);
}

int list_channel_arrays(const refops_call *call, struct channel_array arrays[CHANNEL_KEY_COUNT])
{
    const refops_quant *quant = &call->conv->quant;
    const struct channel_array all[CHANNEL_KEY_COUNT] = {
        {"filter_scales", KEY_FILTER_SCALE, {.data = (void *)quant->filter_scales, REFOPS_F32}},
        {"filter_zeros", KEY_FILTER_ZERO, {.data = (void *)quant->filter_zeros, REFOPS_I32}},
        {"multipliers", KEY_MULTIPLIER, {.data = (void *)quant->multipliers, REFOPS_I32}},
        {"shifts", KEY_SHIFT, {.data = (void *)quant->shifts, REFOPS_I32}}};
    int count = 0;
    for (int i = 0; i < CHANNEL_KEY_COUNT; i++) {
        if (!all[i].tensor.data)
            continue;
        arrays[count] = all[i];
        refops_tensor *tensor = &arrays[count++].tensor;
        tensor->rank = 1;
        tensor->shape[0] = call->geometry->dst_channels;
        tensor->strides[0] = 1;
    }
    return count;
}
