/* Tensors as the text that Verilog's $readmemh reads and $writememh writes: one word of
 * hexadecimal digits for each element's bits. */
#ifndef REFOPS_IO_HEX_FILE_H
#define REFOPS_IO_HEX_FILE_H

#include "core/view.h"

/* Whether the name ends in .hex, .mem or .memh. */
bool is_hex_file_name(const char *name);

/* The bits of the element that is number `position` in the view's stored order. */
uint64_t element_bits(const struct view *view, int64_t position);

/* One word a line and nothing else, so that any language can read it. */
refops_status hex_file_write(const char *path, const struct view *view, refops_error *error);

/* Fills a dense view. The file may have comments, @addresses and underscores, and must give every
 * element. A short word is extended with zeros; a long one must hold a value of the dtype. */
refops_status hex_file_read(const char *path, const struct view *view, refops_error *error);

#endif
