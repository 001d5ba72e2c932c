/* The tiling on both sides of each threshold, against the table in docs/reference/opencl-miopen.md.
 */
#include "opencl/tiling.h"
#include "support/test.h"

static const struct {
    int height, stride, rows, group_height;
} HEIGHTS[] = {{1, 1, 1, 8},   {8, 4, 1, 8},   {9, 4, 4, 4},    {15, 1, 4, 4},   {16, 4, 4, 8},
               {17, 1, 4, 8},  {17, 2, 8, 4},  {31, 3, 8, 4},   {31, 4, 16, 2},  {31, 9, 16, 2},
               {32, 4, 4, 8},  {33, 2, 8, 8},  {48, 2, 8, 8},   {49, 1, 8, 8},   {49, 2, 16, 4},
               {63, 5, 16, 4}, {64, 2, 8, 8},  {65, 2, 8, 16},  {80, 2, 8, 16},  {81, 2, 16, 8},
               {81, 1, 8, 16}, {96, 2, 8, 16}, {129, 1, 8, 16}, {1021, 2, 16, 8}};

START_TEST(height_and_stride_choose_the_tile)
{
    for (size_t i = 0; i < sizeof HEIGHTS / sizeof *HEIGHTS; i++) {
        const struct tiling tiling = choose_tiling(HEIGHTS[i].height, 1, HEIGHTS[i].stride);
        ck_assert_msg(tiling.rows == HEIGHTS[i].rows &&
                          tiling.group_height == HEIGHTS[i].group_height,
                      "height %d, stride %d: %d rows, %d high", HEIGHTS[i].height,
                      HEIGHTS[i].stride, tiling.rows, tiling.group_height);
    }
}

START_TEST(width_chooses_the_group)
{
    const int widths[][2] = {{8, 8},   {9, 16},  {16, 16}, {17, 32},
                             {31, 32}, {32, 16}, {48, 16}, {49, 32}};
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++)
        ck_assert_int_eq(choose_tiling(64, widths[i][0], 1).group_width, widths[i][1]);
}

START_TEST(groups_fit_256_items_and_the_kernel)
{
    ck_assert_int_eq(limit_group(choose_tiling(65, 17, 1), 1024).group_width, 16);
    ck_assert_int_eq(limit_group(choose_tiling(65, 17, 1), 64).group_width, 4);
    const struct tiling least = limit_group(choose_tiling(65, 17, 1), 1);
    ck_assert(least.group_width == 1 && least.group_height == 1);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, height_and_stride_choose_the_tile);
    tcase_add_test(tests, width_chooses_the_group);
    tcase_add_test(tests, groups_fit_256_items_and_the_kernel);
}
