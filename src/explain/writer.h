/* Where an explanation's headings, sentences and tables go. */
#ifndef REFOPS_EXPLAIN_WRITER_H
#define REFOPS_EXPLAIN_WRITER_H

#include "explain/text.h"

#include <stdio.h>

enum { TABLE_ROWS_HELD = 128, TABLE_COLUMNS = 14 };

/* Start from {.out = file}. For a terminal it wraps sentences and aligns tables. For page.js it
 * starts each line with its kind: # heading, : sentence, ^ table head, | row. */
struct writer {
    FILE *out;
    bool for_page;

    /* The table so far. A longer one is printed in pieces, and its columns may widen. */
    int held;
    struct text rows[TABLE_ROWS_HELD];
    int widths[TABLE_COLUMNS];
    bool aligns_left[TABLE_COLUMNS];
};

__attribute__((format(printf, 2, 3))) void write_heading(struct writer *writer, const char *format,
                                                         ...);
__attribute__((format(printf, 2, 3))) void write_line(struct writer *writer, const char *format,
                                                      ...);

/* Tabs separate the cells. A column of element names, or one with no head, is aligned left. */
void write_table_head(struct writer *writer, const char *cells);
void write_row(struct writer *writer, const char *cells);

/* Prints what is held back of a table. */
void writer_flush(struct writer *writer);

#endif
