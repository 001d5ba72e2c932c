/* Small cases worked out on paper: faults that real libraries have had, then the finer rules. */
#include "support/layer.h"
#include "support/test.h"

struct row {
    const char *text;
    const char *first, *second; /* the inputs, in the order of the case format */
    enum role role;
    const char *right;
    const char *wrong;      /* must be rejected */
    const char *also_right; /* must be accepted; may be NULL */
};

static const struct row ROWS[] = {
    /* The divisor counts what a ceil window overhangs. */
    {"pool src=1x1x4 mode=avg window=3 stride=2 pad=1 ceil=1", "3 6 9 12", NULL, ROLE_DST, "3 9 6",
     "3 9 4", NULL},
    /* The maximum starts at the lowest finite value, and its index is never set. */
    {"pool src=1x1x4 window=2 index=image", "1 2 -inf -inf", NULL, ROLE_DST, "2 -inf",
     "2 -0x1.fffffep127", NULL},
    {"pool src=1x1x4 window=2 index=image", "1 2 -inf -inf", NULL, ROLE_INDEX, "1 2", "1 -1", NULL},
    /* A pair of u8 * i8 products saturates at 16 bits. */
    {"conv src=1x2x1 filter=1x2x1 dtype=u8 filter_dtype=i8", "255", "127", ROLE_DST, "64770",
     "32767", NULL},
    /* Padding holds a raw 0, and not the zero point. */
    {"conv src=1x1x1 filter=1x1x3 pad=1 dtype=i8 src_zero=-10", "5", "1 2 3", ROLE_DST, "30", "70",
     NULL},
    /* Requantisation rounds twice: 5/4 becomes 3/2, then 2. */
    {"conv src=1x1x2 filter=1x1x1 dtype=i8 dst_scale=4", "5 -5", "1", ROLE_DST, "1 -1", "2 -1",
     NULL},
    /* An f16 running sum stalls at 2048. */
    {"pool src=1x1x4096 mode=avg window=4096 dtype=f16", "1", NULL, ROLE_DST, "1", "0.5", NULL},
    /* Pixels that no tap reaches keep the buffer's contents. */
    {"conv_backward_data src=1x1x5 filter=1x1x2 stride=3", "1 10", "2 3", ROLE_SRC_GRAD,
     "2 3 0 20 30", "2 3 7 20 30", NULL},
    /* With C = H = W, channels-first data is read as channels-last. */
    {"conv src=1x2x2x2 filter=1x2x1x1", "1 2 3 4 5 6 7 8", "1 10", ROLE_DST, "51 62 73 84",
     "21 43 65 87", NULL},
    /* NaN is lost in the channels past the last whole vector. */
    {"pool src=1x2x5 layout=nwc window=2", "nan 1", NULL, ROLE_DST, "nan", "nan nan nan nan 1",
     NULL},
    /* `same` works out the padding of w (0 and 1) from the stride of d (which gives 1 and 1). */
    {"conv src=1x2x1x1x4 filter=2x1x1x1x3 groups=2 stride=1x1x2 pad=same", "1 2 3 4", "1", ROLE_DST,
     "6 7", "3 9", NULL},

    /* Geometry. */
    {"conv src=1x1x3 filter=1x1x2 flip=1", "1 2 3", "1 10", ROLE_DST, "12 23", "21 32", NULL},
    {"conv src=1x1x3 filter=1x1x2 pad=same_lower", "1 2 3", "1 10", ROLE_DST, "10 21 32", "21 32 3",
     NULL},
    {"conv src=1x1x3 filter=1x1x2 dilation=2 pad=same", "1 2 3", "1 10", ROLE_DST, "20 31 2",
     "31 2 3", NULL},
    {"conv src=1x1x8 filter=1x1x1 stride=4 pad=same", "1 2 3 4 5 6 7 8", "1", ROLE_DST, "1 5",
     "2 6", NULL},
    {"pool src=1x1x8 window=3 stride=4 ceil=1", "1 2 3 4 5 6 7 8", NULL, ROLE_DST, "3 7", "3 8",
     NULL},
    {"pool src=1x1x1 mode=avg window=1 pad=1", "4", NULL, ROLE_DST, "0 4 0", "4", NULL},
    {"conv_backward_filter src=1x1x3 filter=1x1x2 flip=1", "1 2 3", "1 10", ROLE_FILTER_GRAD,
     "32 21", "21 32", NULL},

    /* Transposed: pixel i lays the filter down from cell i * stride - pad on. With 1 2 3 under 1
     * 10, the full result at stride 2 is 1 2 13 20 30. */
    {"conv_transpose src=1x1x2 filter=1x1x3 stride=2", "1 10", "1 2 3", ROLE_DST, "1 2 13 20 30",
     "3 2 31 20 10", NULL},
    {"conv_transpose src=1x1x2 filter=1x1x3 stride=2 flip=1", "1 10", "1 2 3", ROLE_DST,
     "3 2 31 20 10", "1 2 13 20 30", NULL},
    /* out_pad gives back a cell that pad cut, and does not append a 0. */
    {"conv_transpose src=1x1x2 filter=1x1x3 stride=2 pad=1 out_pad=1", "1 10", "1 2 3", ROLE_DST,
     "2 13 20 30", "2 13 20 0", NULL},
    {"conv_transpose src=1x1x2 filter=1x1x3 stride=2 pad=same", "1 10", "1 2 3", ROLE_DST,
     "1 2 13 20", "2 13 20 30", NULL},
    {"conv_transpose src=1x1x2 filter=1x1x3 stride=2 pad=same_lower", "1 10", "1 2 3", ROLE_DST,
     "2 13 20 30", "1 2 13 20", NULL},
    {"conv_transpose src=1x1x2 filter=1x1x1 stride=3 pad=same", "1 10", "2", ROLE_DST,
     "2 0 0 20 0 0", "0 2 0 0 20 0", NULL},
    {"conv_transpose src=1x1x2 filter=1x1x2 dilation=3 out_pad=2", "1 10", "2 3", ROLE_DST,
     "2 20 0 3 30 0 0", "2 20 0 3 30 0 3", NULL},
    /* Input channels come first in the filter; with groups, all of them. */
    {"conv_transpose src=1x2x1 filter=2x2x1", "1 10", "1 2 3 4", ROLE_DST, "31 42", "21 43", NULL},
    {"conv_transpose src=1x4x1 filter=4x1x1 groups=2", "1 10 100 1000", "1 2 3 4", ROLE_DST,
     "21 4300", "301 4020", NULL},
    /* (5 - 3) * 2 / 2 + 7, and the cell between holds no pixel: not one of 0 less the zero point.
     */
    {"conv_transpose src=1x1x2 filter=1x1x1 stride=2 dtype=i8 src_zero=3 dst_scale=2 dst_zero=7",
     "5 -1", "2", ROLE_DST, "9 7 3", "9 4 3", NULL},

    /* Padding that repeats pixels. Under 1 10 100, each result spells its window backwards. */
    {"conv src=1x1x3 filter=1x1x3 pad=2 pad_mode=reflect", "1 2 3", "1 10 100", ROLE_DST,
     "123 212 321 232 123", "112 211 321 332 233", NULL},
    {"conv src=1x1x3 filter=1x1x3 pad=2 pad_mode=replicate", "1 2 3", "1 10 100", ROLE_DST,
     "111 211 321 332 333", "100 210 321 32 3", NULL},
    {"conv src=1x1x3 filter=1x1x3 pad=2 pad_end=1 pad_mode=circular", "1 2 3", "1 10 100", ROLE_DST,
     "132 213 321 132", "123 212 321 232", NULL},
    {"conv src=1x1x2x2 filter=1x1x1x1 pad=1 pad_end=0 pad_mode=circular", "1 2 3 4", "1", ROLE_DST,
     "4 3 4 2 1 2 4 3 4", "0 3 4 2 1 2 4 3 4", NULL},
    {"conv src=1x1x2 filter=1x1x2 pad=1 pad_mode=replicate dtype=u8 src_zero=10", "11 12", "1 10",
     ROLE_DST, "11 21 22", "10 21 2", NULL},
    /* With one weight of 1, a pixel gets the gradients of the cells that hold it. */
    {"conv_backward_data src=1x1x3 filter=1x1x1 pad=2 pad_mode=reflect", "1 2 4 8 16 32 64", "1",
     ROLE_SRC_GRAD, "68 42 17", "4 8 16", NULL},
    {"conv_backward_data src=1x1x3 filter=1x1x1 pad=2 pad_mode=replicate", "1 2 4 8 16 32 64", "1",
     ROLE_SRC_GRAD, "7 8 112", "6 8 48", NULL},
    {"conv_backward_data src=1x1x3 filter=1x1x1 pad=2 pad_mode=circular", "1 2 4 8 16 32 64", "1",
     ROLE_SRC_GRAD, "36 73 18", "68 42 17", NULL},
    {"conv_backward_data src=1x1x1x1 filter=1x1x1x1 pad=1 pad_end=0 pad_mode=replicate", "1 2 4 8",
     "1", ROLE_SRC_GRAD, "15", "14", NULL},
    {"conv_backward_filter src=1x1x3 filter=1x1x3 pad=1 pad_mode=reflect", "1 2 3", "1 10 100",
     ROLE_FILTER_GRAD, "212 321 232", "210 321 32", NULL},
    {"conv_transpose src=1x1x2 filter=1x1x3 stride=2 pad=1 pad_mode=circular", "1 10", "1 2 3",
     ROLE_DST, "32 13 21", "2 13 20", NULL},
    /* The two cells get 683 * 3 = 2049 and -682 * 3. Stored in f16 first, they add up to 2. */
    {"conv_backward_data src=1x1x1 filter=1x1x1 pad=1 pad_end=0 pad_mode=replicate dtype=f16",
     "683 -682", "3", ROLE_SRC_GRAD, "3", "8", "2"},
    {"conv_backward_data src=1x1x1 filter=1x1x1 pad=1 pad_end=0 pad_mode=replicate dtype=f16",
     "83 -82", "3", ROLE_SRC_GRAD, "3", "0x1.804p1", NULL},

    /* A negative pad_end drops the last windows. In a transposed convolution it adds cells. */
    {"conv src=1x1x5 filter=1x1x2 pad=1 pad_end=-2", "1 2 3 4 5", "1 10", ROLE_DST, "10 21 32",
     "32 43 54", NULL},
    {"conv_backward_data src=1x1x4 filter=1x1x2 pad_end=-1", "1 10", "2 3", ROLE_SRC_GRAD,
     "2 23 30 0", "0 2 23 30", NULL},
    {"conv_backward_filter src=1x1x4 filter=1x1x2 pad_end=-1", "1 2 3 4", "1 10", ROLE_FILTER_GRAD,
     "21 32", "32 43", NULL},
    {"conv_transpose src=1x1x2 filter=1x1x1 pad_end=-2", "1 10", "2", ROLE_DST, "2 20 0 0",
     "0 0 2 20", NULL},
    {"pool src=1x1x6 mode=avg window=2 pad=1 pad_end=-2", "2 4 6 8 10 12", NULL, ROLE_DST, "1 5",
     "5 9", NULL},
    {"pool_backward src=1x1x6 window=2 pad_end=-2", "1 2 4 3 9 9", "1 10", ROLE_SRC_GRAD,
     "0 1 10 0 0 0", "0 0 1 0 10 0", NULL},

    /* Conventions. 3 + 6 over 4; and with a zero point of 10, 10 + (10 + 20) / 5. */
    {"pool src=1x1x4 mode=avg window=3 stride=2 pad=1 ceil=1 divisor=4", "3 6 9 12", NULL, ROLE_DST,
     "2.25 6.75 3", "3 9 6", NULL},
    {"pool src=1x1x2 mode=avg window=2 dtype=u8 src_zero=10 divisor=5", "20 30", NULL, ROLE_DST,
     "16", "10", NULL},
    {"pool_backward src=1x1x3 mode=avg window=2 stride=1 divisor=4", "0", "4 8", ROLE_SRC_GRAD,
     "1 3 2", "2 6 4", NULL},
    {"pool src=1x1x6 mode=avg window=2 dtype=i8 round=nearest", "1 2 -2 -3 4 4", NULL, ROLE_DST,
     "2 -2 4", "2 -2 5", "1 -3 4"},
    {"pool src=1x1x4 mode=avg window=4 dtype=i8 round=nearest", "1 2 2 2", NULL, ROLE_DST, "2", "1",
     NULL},
    {"reduce a=3x2 fn=mean axes=1 dtype=i8 round=nearest", "1 2 -2 -3 4 4", NULL, ROLE_DST,
     "2 -2 4", "2 -2 5", "1 -3 4"},
    /* At 0, prelu may take either branch, as ONNX and PyTorch do. Below 0 it may not. */
    {"elemwise a=3 b=3 fn=prelu", "0 -0 -1", "inf nan nan", ROLE_DST, "nan", "nan nan -1",
     "0 0 nan"},
    {"elemwise a=2 b=2 fn=add dtype=f16 round=nearest", "2048", "1 0.5", ROLE_DST, "2048", "2050",
     "2050 2048"},
    {"conv src=1x1x3 filter=1x1x1 dtype=i8 dst_scale=4 requant=exact round=nearest", "6 10 7", "1",
     ROLE_DST, "2", "2 2 1", "1 3 2"},
    {"pool src=1x1x4 window=2 max_init=lowest", "1 2 -inf -inf", NULL, ROLE_DST,
     "2 -0x1.fffffep127", "2 -inf", NULL},
    {"pool src=1x1x2 window=2 dtype=f16 max_init=lowest nan=ignore", "nan", NULL, ROLE_DST,
     "-65504", "-inf", NULL},
    {"pool src=1x1x2 window=2 dtype=f16 max_init=lowest index=image", "-inf -65504", NULL,
     ROLE_INDEX, "0", "1", NULL},
    {"convpool src=1x1x2 filter=1x1x1 pool_window=2 max_init=lowest", "-inf", "1", ROLE_DST,
     "-0x1.fffffep127", "-inf", NULL},
    {"pool_backward src=1x1x4 window=3 stride=1 ties=split", "5 5 5 1", "3 10", ROLE_SRC_GRAD,
     "1 6 6 0", "3 10 0 0", NULL},
    /* In tf32 the first two may be equal, or either may be the greater. */
    {"pool_backward src=1x1x3 window=3 ties=split operands=tf32", "0x1.0001p0 0x1.0002p0 0", "4",
     ROLE_SRC_GRAD, "0 4 0", "2 1 1", "2 2 0"},
    {"pool_backward src=1x1x4 window=2 ties=split", "nan 1 2 2", "4", ROLE_SRC_GRAD, "0 0 2 2",
     "0 0 nan 2", "nan nan 2 2"},

    /* A matrix unit aligns to 2^-14, where the first product's exponent fields put it, and cuts the
     * second, 2^-28 (1 + 2^-5 + 2^-7 + 2^-12), at 2^-37. */
    {"conv src=1x2x1 filter=1x2x1 dtype=f16 dst_dtype=f32", "0x1p-24 0x1.08p-14", "1 0x1.02p-14",
     ROLE_DST, "0x1.10a1p-24", "0x1.1p-24", "0x1.10ap-24"},
    /* tf32x3 drops the product of the low parts, 2^-24, and makes NaN of an infinity. */
    {"conv src=1x1x2 filter=1x1x1 operands=tf32x3", "0x1.001p0 inf", "0x1.001p0", ROLE_DST,
     "0x1.002p0 inf", "1 inf", "0x1.002p0 nan"},

    /* Indices, ties and NaN. */
    {"pool src=1x1x2x3 window=2 stride=1 pad=0x1 index=window", "1 9 2 8 3 4", NULL, ROLE_INDEX,
     "3 1 0 2", "3 1 1 5", NULL},
    {"pool src=1x1x2x3 window=2 stride=1 pad=0x1 index=image", "1 9 2 8 3 4", NULL, ROLE_INDEX,
     "3 1 1 5", "3 1 0 2", NULL},
    {"pool src=1x1x3 window=3 index=image", "5 1 5", NULL, ROLE_INDEX, "0", "2", NULL},
    {"pool src=1x1x3 window=3 index=image ties=last", "5 1 5", NULL, ROLE_INDEX, "2", "0", NULL},
    {"pool src=1x1x3 window=3 index=image ties=any", "5 1 5", NULL, ROLE_INDEX, "0", "1", "2"},
    {"pool src=1x1x3 window=3 index=image", "nan 9 nan", NULL, ROLE_INDEX, "0", "1", "2"},
    {"pool src=1x1x3 window=3 index=image nan=ignore", "nan 9 nan", NULL, ROLE_INDEX, "1", "0",
     NULL},
    {"pool src=1x1x4 window=2 nan=any", "nan 9 1 2", NULL, ROLE_DST, "nan 2", "nan 1", "9 2"},
    {"pool src=1x1x2 window=2 index=image ftz=1", "0 0x1p-140", NULL, ROLE_INDEX, "1", "2", "0"},
    {"pool src=1x1x2 window=2 math=sequential", "0 -0", NULL, ROLE_DST, "-0", "1", NULL},
    {"pool_backward src=1x1x3 window=2 stride=1 ties=all", "5 5 5", "1 10", ROLE_SRC_GRAD,
     "1 11 10", "1 10 0", NULL},
    {"pool_backward src=1x1x3 window=2 stride=1 ties=last", "5 5 5", "1 10", ROLE_SRC_GRAD,
     "0 1 10", "1 10 0", NULL},
    {"pool_backward src=1x1x3 window=2 stride=1 ties=any", "5 5 5", "1 10", ROLE_SRC_GRAD, "1 10 0",
     "1 11 0", "0 11 0"},

    /* Integers. */
    {"pool src=1x1x4 mode=avg window=2 dtype=i8", "1 2 -2 -3", NULL, ROLE_DST, "2 -2", "2 -3",
     NULL},
    {"pool src=1x1x4 mode=avg window=2 dtype=i8 round=away", "1 2 -2 -3", NULL, ROLE_DST, "2 -3",
     "1 -2", NULL},
    {"pool src=1x1x1 mode=avg window=2 pad=1 pad_end=0 dtype=u8 src_zero=100", "20", NULL, ROLE_DST,
     "60", "10", NULL},
    {"conv src=1x1x2 filter=1x1x1 dtype=i8 dst_scale=4 requant=fixed_double", "5 -6", "1", ROLE_DST,
     "2 -2", "1 -1", NULL},
    {"conv src=1x1x2 filter=1x1x1 dtype=i8 dst_scale=4 requant=fixed_single", "5 -6", "1", ROLE_DST,
     "1 -1", "2 -2", NULL},
    {"conv src=1x1x2 filter=1x1x1 dtype=i8 dst_scale=4 requant=fixed", "5 4", "1", ROLE_DST, "1 1",
     "1 2", "2 1"},
    {"conv src=1x1x2 filter=1x1x1 dtype=i8 dst_scale=4", "10 9", "1", ROLE_DST, "2 2", "2 3",
     "3 2"},
    {"conv src=1x1x2 filter=1x1x1 dtype=i8 dst_scale=4 requant=exact", "10 9", "1", ROLE_DST, "2 2",
     "3 2", NULL},
    {"conv src=1x1x3 filter=1x1x1 dtype=i8 dst_scale=0.5 dst_zero=-3 act=relu clamp_max=99",
     "-9 2 90", "1", ROLE_DST, "-3 1 99", "0 1 99", NULL},
    {"conv src=1x2x1 filter=1x2x1 dtype=i32", "2147483647 2147483646", "2147483647 -2147483647",
     ROLE_DST, "2147483647", "2147483646", NULL},
    {"convpool src=1x1x1 filter=1x1x1 dtype=i8 dst_scale=2 dst_zero=10 pool_mode=avg pool_window=2 "
     "pool_pad=1 pool_pad_end=0",
     "8", "2", ROLE_DST, "14", "9", NULL},

    /* math=sequential: channels are innermost, so 2^24 - 2^24 comes before the ones. */
    {"conv src=1x2x2 filter=1x2x2 math=sequential", "16777216 1 -16777216 1", "1", ROLE_DST, "2",
     "1", NULL},
    {"conv src=1x1x3 filter=1x1x3 math=sequential flip=1", "1 16777216 -16777216", "1", ROLE_DST,
     "1", "0", NULL},
    {"conv src=1x3x1 filter=1x3x1 math=sequential dtype=f16 acc=f16 round=away", "2048 1 1", "1",
     ROLE_DST, "2052", "2050", NULL},
    {"conv_backward_data src=1x1x1 filter=1x1x3 pad=2 math=sequential", "1 16777216 -16777216", "1",
     ROLE_SRC_GRAD, "0", "1", NULL},
};

START_TEST(the_right_value_is_given_and_the_wrong_one_rejected)
{
    const struct row *row = &ROWS[_i];
    struct layer layer;
    layer_open(&layer, "%s", row->text);
    layer_set(&layer, layer.problem.op->tensors[0].role, row->first);
    if (row->second)
        layer_set(&layer, layer.problem.op->tensors[1].role, row->second);
    layer_expect(&layer, row->role, row->right);
    ck_assert_msg(layer_verdict(&layer, row->role, row->right) == REFOPS_OK, "%s", row->text);
    ck_assert_msg(layer_verdict(&layer, row->role, row->wrong) == REFOPS_MISMATCH, "%s", row->text);
    if (row->also_right)
        ck_assert_msg(layer_verdict(&layer, row->role, row->also_right) == REFOPS_OK, "%s",
                      row->text);
    layer_close(&layer);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_right_value_is_given_and_the_wrong_one_rejected, 0,
                        sizeof ROWS / sizeof *ROWS);
}
