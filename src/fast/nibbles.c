#include "fast/nibbles.h"

/* GCC and Clang shift negative offsets arithmetically. */
static int nibble_at(const uint8_t *bytes, int64_t offset)
{
    return bytes[offset >> 1] >> 4 * (offset & 1) & 15;
}

/* `values` has what each nibble stands for. */
static void load_run(const uint8_t *bytes, int64_t offset, const struct run *run,
                     const double *values, double *cells)
{
    int i = 0;
    if (run->step == 1) {
        if (offset & 1)
            cells[i++] = values[nibble_at(bytes, offset)];
        for (const uint8_t *pair = bytes + ((offset + i) >> 1); i + 1 < run->count;
             i += 2, pair++) {
            cells[i] = values[*pair & 15];
            cells[i + 1] = values[*pair >> 4];
        }
    }
    for (; i < run->count; i++)
        cells[i] = values[nibble_at(bytes, offset + i * run->step)];
}

void nibbles_load(const struct rows *rows, double *cells)
{
    const struct view *view = rows->view;
    const struct run *const first = rows->runs->run, *const end = first + rows->runs->count;
    double values[16];
    for (int64_t row = 0; row < rows->count; row++) {
        const int64_t start = axis_offset(view, rows->axis, rows->first + row);
        const int zero = view_zero(view, rows->first + row);
        for (int nibble = 0; nibble < 16 && (row == 0 || view->zeros); nibble++)
            values[nibble] = (nibble > view->type->highest ? nibble - 16 : nibble) - zero;
        for (const struct run *run = first; run < end; run++)
            load_run(view->data, start + run->offset, run, values,
                     cells + row * rows->pitch + run->cell);
    }
}

static void store_run(uint8_t *bytes, int64_t offset, const struct run *run, const double *cells)
{
    for (int i = 0; i < run->count; i++, offset += run->step) {
        uint8_t *byte = bytes + (offset >> 1);
        const int nibble = (int)cells[i] & 15;
        *byte = (uint8_t)(offset & 1 ? (*byte & 0x0f) | nibble << 4 : (*byte & 0xf0) | nibble);
    }
}

void nibbles_store(const struct rows *rows, const double *cells)
{
    const struct run *const first = rows->runs->run, *const end = first + rows->runs->count;
    for (int64_t row = 0; row < rows->count; row++) {
        const int64_t start = axis_offset(rows->view, rows->axis, rows->first + row);
        for (const struct run *run = first; run < end; run++)
            store_run(rows->view->data, start + run->offset, run,
                      cells + row * rows->pitch + run->cell);
    }
}
