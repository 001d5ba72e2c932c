/* A suite as one C table of calls, for a board with no link. It includes each case's header. */
#ifndef REFOPS_EXCHANGE_C_TABLE_H
#define REFOPS_EXCHANGE_C_TABLE_H

#include "case/data.h"
#include "exchange/export.h"

#include <stdio.h>

/* Start from {0}. */
struct c_table {
    FILE *calls, *rows; /* in memory */
    char *calls_text, *rows_text;
    size_t calls_length, rows_length;
    int64_t count, output_bytes;
    char name[EXPORT_NAME_SIZE]; /* the prefix of all that it defines */
};

/* The case's header is FOLDER/PREFIX.h, beside the table. */
refops_status c_table_add(struct c_table *table, const char *folder, const char *prefix,
                          const struct case_data *data, refops_error *error);

/* It must have a case. It replaces only another table. */
refops_status c_table_write(struct c_table *table, const char *path, refops_error *error);
void c_table_free(struct c_table *table);

/* Takes tables out of a command's words, where a pattern for a suite's subfolders has put them. */
void c_table_drop_words(int *count, char **words);

#endif
