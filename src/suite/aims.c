/* docs/maintainers/suite-design.md lists these aims. */
#include "suite/aims.h"

#include "core/integer.h"

/* How many cases an aim is worth. SEVERAL are enough to meet each rank, dtype, layout and kind. */
enum { FEW = 2, SOME = 3, SEVERAL = 6, MANY = 18 };

struct list {
    refops_op op;
    struct aim *aims;
    size_t count, capacity;
};

static void add(struct list *list, struct aim aim)
{
    for (int i = 0; i < aim.count; i++)
        if (!op_is(list->op, QUANTITIES[aim.targets[i].dimension.quantity].needs))
            return;
    if (list->count++ < list->capacity)
        list->aims[list->count - 1] = aim;
}

static struct aim aim_at(int cases, int count, const struct target *targets)
{
    struct aim aim = {.count = count, .options = OPTIONS_ANY, .data = ANY_DATA, .cases = cases};
    for (int i = 0; i < count; i++)
        aim.targets[i] = targets[i];
    return aim;
}

static struct aim aim_at_one(int cases, struct target target)
{
    return aim_at(cases, 1, &target);
}

static struct target exactly(struct dimension dimension, int64_t value)
{
    return (struct target){dimension, value, value, 1};
}

/* Whole blocks of that size, and a remainder. */
static struct target past(struct dimension dimension, int64_t power)
{
    return (struct target){dimension, power + 1, power + min64(power, 64) - 1, 1};
}

static struct dimension innermost(enum quantity quantity)
{
    return (struct dimension){quantity, LAST_SLOT};
}

/* Loops are tiled along these. The others describe a window. */
static bool is_size(enum quantity quantity)
{
    return quantity <= Q_SIZE;
}

static bool counts_taps(enum quantity quantity)
{
    return quantity == Q_KERNEL || quantity == Q_WINDOW;
}

int64_t extreme_of(struct dimension dimension)
{
    const enum quantity quantity = dimension.quantity;
    if (is_size(quantity))
        return 1025;
    return counts_taps(quantity) || (dimension.slot == LAST_SLOT && quantity != Q_PAD_END) ? 257
                                                                                           : 0;
}

/* A fault that starts at some threshold shows at any size beyond it, so one large odd size on each
 * path stands for all the thresholds below. */
static void add_extreme(struct list *list, struct dimension dimension)
{
    const int64_t least = extreme_of(dimension);
    struct aim aim = aim_at_one(EVERY_PATH, (struct target){dimension, least, least + 62, 2});
    aim.data = DATA_EXACT;
    add(list, aim);
}

/* Code that serves only a band of sizes, or only whole blocks, needs a size of its own. */
static void add_thresholds(struct list *list, struct dimension dimension)
{
    const bool is_tiled = is_size(dimension.quantity) || counts_taps(dimension.quantity);
    const int cases = dimension.slot == LAST_SLOT && is_tiled ? SEVERAL : SOME;
    for (int64_t power = 4; power <= (is_size(dimension.quantity) ? 512 : 128); power *= 2) {
        add(list, aim_at_one(cases, past(dimension, power)));
        if (is_tiled || dimension.slot == LAST_SLOT)
            add(list, aim_at_one(SOME, exactly(dimension, 2 * power)));
    }
    if (!is_tiled)
        return;
    add(list, aim_at_one(SOME, past(dimension, is_size(dimension.quantity) ? 4096 : 1024)));
    /* Each rank and dtype goes well past the extreme: launch limits lie between powers of two. */
    if (is_size(dimension.quantity) && dimension.slot == LAST_SLOT)
        add(list, aim_at_one(MANY, past(dimension, 2048)));
    /* Past what 16 bits count, signed or not. */
    if (is_size(dimension.quantity) || dimension.slot == LAST_SLOT) {
        struct aim aim =
            aim_at_one(dimension.quantity == Q_SIZE && dimension.slot == LAST_SLOT ? SOME : 1,
                       past(dimension, 65536));
        aim.data = DATA_EXACT;
        add(list, aim);
    }
}

/* Every tail of a vector or tile, alone and after many whole ones. */
static void add_remainders(struct list *list, enum quantity quantity)
{
    for (int64_t size = 1; size <= 35; size++)
        add(list, aim_at_one(FEW, exactly(innermost(quantity), size)));
    for (int64_t tail = 1; tail <= 16 && quantity != Q_BATCH; tail++)
        add(list, aim_at_one(FEW, exactly(innermost(quantity), 192 + 16 * (tail % 4) + tail)));
    for (int64_t size = 63; size <= 255; size = 2 * size + 1)
        add(list, aim_at_one(FEW, exactly(innermost(quantity), size)));
    for (int64_t size = 48; size <= 384; size *= 2)
        add(list, aim_at_one(FEW, exactly(innermost(quantity), size)));
}

/* The same number on every axis, as networks have it. */
static void add_squares(struct list *list, enum quantity quantity)
{
    static const int64_t SIDES[] = {2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 16, 17, 31, 32};
    for (size_t i = 0; i < COUNT_OF(SIDES) && (SIDES[i] <= 16 || counts_taps(quantity)); i++) {
        struct aim aim =
            aim_at_one(FEW, exactly((struct dimension){quantity, EVERY_SLOT}, SIDES[i]));
        add(list, aim);
        aim.form = WINDOW_PATCHES;
        if (counts_taps(quantity))
            add(list, aim);
    }
}

/* Corner tiles, indices that are products, and code that needs whole blocks on several sides. */
static void add_together(struct list *list, int cases, int count,
                         const struct dimension *dimensions)
{
    struct aim ragged = aim_at(cases, 0, NULL), whole = ragged;
    bool all_sizes = true;
    for (int i = 0; i < count; i++) {
        const bool is_tiled = is_size(dimensions[i].quantity);
        const int64_t block = !is_tiled ? 4 : count == 2 ? 32 : 16;
        ragged.targets[ragged.count++] =
            (struct target){dimensions[i], block + 1, 2 * block + 7, 1};
        whole.targets[whole.count++] = (struct target){dimensions[i], block, 2 * block, block};
        all_sizes = all_sizes && is_tiled;
    }
    add(list, ragged);
    if (all_sizes)
        add(list, whole);
}

static void add_combinations(struct list *list)
{
    const struct dimension height = {Q_SIZE, LAST_SLOT - 1}, depth = {Q_SIZE, LAST_SLOT - 2};
    const struct dimension width = innermost(Q_SIZE), batch = innermost(Q_BATCH);
    const struct dimension in = innermost(Q_CHANNELS), out = innermost(Q_OUT_CHANNELS);
    const struct dimension groups = innermost(Q_GROUPS);
    for (enum quantity a = 0; a < QUANTITY_COUNT; a++) {
        for (enum quantity b = a + 1; b < QUANTITY_COUNT; b++)
            add_together(list, is_size(b) ? SEVERAL : SOME, 2,
                         (struct dimension[]){innermost(a), innermost(b)});
        if (is_size(a))
            add_together(list, SOME, 2, (struct dimension[]){innermost(a), height});
    }
    const struct dimension triples[][3] = {{in, out, width},        {in, out, batch},
                                           {in, out, groups},       {in, height, width},
                                           {groups, height, width}, {depth, height, width}};
    for (size_t i = 0; i < COUNT_OF(triples); i++)
        add_together(list, i == 0 ? MANY : SOME, 3, triples[i]);

    /* Products past 16 bits, of factors that fit in 9. */
    const struct dimension window = innermost(Q_WINDOW), window_height = {Q_WINDOW, LAST_SLOT - 1};
    const struct dimension products[][2] = {{height, width}, {in, out},   {batch, groups},
                                            {batch, in},     {in, width}, {window_height, window}};
    for (size_t i = 0; i < COUNT_OF(products); i++) {
        const struct target factors[] = {exactly(products[i][0], 257),
                                         exactly(products[i][1], 259)};
        struct aim aim =
            aim_at(i == 0 || products[i][1].quantity == Q_WINDOW ? SOME : 1, 2, factors);
        aim.data = DATA_EXACT;
        aim.form = products[i][1].quantity == Q_WINDOW ? WINDOW_GLOBAL : WINDOW_ANY;
        add(list, aim);
    }
}

/* Sizes that are large together in real layers, and that get kernels of their own. */
static void add_layers(struct list *list)
{
    const struct target wide[] = {{innermost(Q_CHANNELS), 128, 160, 32},
                                  {innermost(Q_OUT_CHANNELS), 128, 160, 32},
                                  exactly(innermost(Q_BATCH), 2)};
    struct aim aim = aim_at(SOME, 3, wide);
    aim.form = WINDOW_POINTWISE;
    add(list, aim);
    aim.form = WINDOW_3X3;
    aim.cases = SEVERAL;
    add(list, aim);

    /* Frames of audio: long windows that overlap, with a long stride. */
    for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
        const struct target frames[] = {past(innermost(quantity), 512),
                                        past(innermost(Q_STRIDE), 256)};
        if (counts_taps(quantity))
            add(list, aim_at(SEVERAL, 2, frames));
    }
}

static bool lengthens_sums(refops_op op, enum quantity quantity)
{
    if (OPS[op].reduces)
        return quantity == Q_SIZE;
    switch (OPS[op].output) {
    case ROLE_FILTER_GRAD: return quantity == Q_BATCH || quantity == Q_SIZE;
    case ROLE_SRC_GRAD: return quantity == Q_OUT_CHANNELS || counts_taps(quantity);
    default: return counts_taps(quantity) || (quantity == Q_CHANNELS && OPS[op].convolves);
    }
}

/* `exact` data keeps partial sums small. A narrow accumulator, or a sum that is split into parts
 * which are narrowed, shows only where terms have one sign or use every bit. */
static void add_long_sums(struct list *list, enum quantity quantity)
{
    static const enum data_kind KINDS[] = {DATA_POSITIVE, DATA_WIDE};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        const bool is_channel = is_size(quantity);
        struct aim aim = aim_at_one(MANY, past(innermost(quantity), is_channel ? 1024 : 512));
        aim.data = (int)KINDS[i];
        add(list, aim);
        if (!is_channel)
            continue;
        aim.form = WINDOW_POINTWISE;
        add(list, aim);
        aim.cases = SEVERAL;
        aim.targets[0] = past(innermost(quantity), 8192);
        add(list, aim);
    }
}

/* A shift of 0 or more is another branch, and one of 31 or more is undefined in C. */
static void add_shifts(struct list *list)
{
    static const int SHIFTS[] = {-30, -24, -17, -16, -2, -1, 0, 1, 2, 4};
    for (size_t i = 0; i < COUNT_OF(SHIFTS); i++) {
        /* The sums must be as large as the scale is small, or no output could tell. */
        struct aim aim = aim_at(SHIFTS[i] < -2 ? SOME : MANY, 0, NULL);
        aim.has_shift = true;
        aim.shift = SHIFTS[i];
        aim.data = SHIFTS[i] < -2 ? DATA_POSITIVE : DATA_TIES;
        if (SHIFTS[i] < -2)
            aim.targets[aim.count++] = past(innermost(Q_CHANNELS), SHIFTS[i] < -17 ? 4096 : 64);
        add(list, aim);
    }
}

size_t aims_of(refops_op op, struct aim *aims, size_t capacity)
{
    struct list list = {op, aims, 0, capacity};
    for (enum window_form form = WINDOW_ANY + 1; form < WINDOW_COUNT; form++) {
        struct aim aim = aim_at(MANY, 0, NULL);
        aim.form = form;
        add(&list, aim);
    }
    if (op_is(op, OP_CONVOLVES | OP_FORWARD))
        add_shifts(&list);
    for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
        const bool per_axis = QUANTITIES[quantity].per_axis;
        for (int slot = LAST_SLOT; slot >= (per_axis ? 0 : LAST_SLOT); slot--) {
            add_thresholds(&list, (struct dimension){quantity, slot});
            if (extreme_of((struct dimension){quantity, slot}))
                add_extreme(&list, (struct dimension){quantity, slot});
        }
        if (is_size(quantity))
            add_remainders(&list, quantity);
        else if (quantity != Q_PAD_END)
            add_squares(&list, quantity);
        if (lengthens_sums(op, quantity))
            add_long_sums(&list, quantity);
    }
    add_combinations(&list);
    add_layers(&list);
    return list.count;
}
