#include "opencl/tiling.h"

enum { MAX_TILE_ROWS = 16, MAX_GROUP_ITEMS = 256 };

static int tile_rows(int64_t height, int64_t stride)
{
    int rows = height <= 8 ? 1 : height <= 32 ? 4 : 8;
    if (height % 32 > 16)
        for (; stride >= 2 && rows < MAX_TILE_ROWS; stride /= 2)
            rows *= 2;
    return rows;
}

/* The output rows that one work-group covers. */
static int group_rows(int64_t height)
{
    return height <= 8 ? 8 : height < 16 ? 16 : height <= 32 ? 32 : height <= 64 ? 64 : 128;
}

struct tiling choose_tiling(int64_t height, int64_t width, int64_t vertical_stride)
{
    struct tiling tiling = {.rows = tile_rows(height, vertical_stride)};
    tiling.group_width = width <= 8 ? 8 : width % 32 <= 16 ? 16 : 32;
    tiling.group_height = group_rows(height) / tiling.rows;
    return tiling;
}

struct tiling limit_group(struct tiling tiling, int64_t group_limit)
{
    const int limit = group_limit < MAX_GROUP_ITEMS ? (int)group_limit : MAX_GROUP_ITEMS;
    while (tiling.group_width * tiling.group_height > limit)
        *(tiling.group_width > 1 ? &tiling.group_width : &tiling.group_height) /= 2;
    return tiling;
}
