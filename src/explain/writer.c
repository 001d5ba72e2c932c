#include "explain/writer.h"

#include <stdarg.h>
#include <string.h>

enum { LINE_WIDTH = 96, SENTENCE_SIZE = 2 * sizeof(struct text) };

static void print_row(const struct writer *writer, const char *cell)
{
    int blanks = 0; /* owed, so that no line ends in one */
    for (int column = 0; column < TABLE_COLUMNS && *cell; column++) {
        const int length = (int)strcspn(cell, "\t"), spare = writer->widths[column] - length;
        blanks += 2 + (writer->aligns_left[column] ? 0 : spare);
        if (length) {
            fprintf(writer->out, "%*s%.*s", blanks, "", length, cell);
            blanks = 0;
        }
        blanks += writer->aligns_left[column] ? spare : 0;
        cell += length + (cell[length] == '\t');
    }
    fputc('\n', writer->out);
}

void writer_flush(struct writer *writer)
{
    for (int row = 0; row < writer->held; row++)
        print_row(writer, writer->rows[row].text);
    writer->held = 0;
}

static void hold_row(struct writer *writer, const char *cell, bool is_head)
{
    if (writer->held == TABLE_ROWS_HELD)
        writer_flush(writer);
    writer->rows[writer->held++] = text_of("%s", cell);
    for (int column = 0; column < TABLE_COLUMNS; column++) {
        const size_t length = strcspn(cell, "\t");
        if (is_head) {
            writer->widths[column] = 0;
            writer->aligns_left[column] = length == 0;
        }
        if ((int)length > writer->widths[column])
            writer->widths[column] = (int)length;
        writer->aligns_left[column] |= memchr(cell, '[', length) != NULL;
        cell += length + (cell[length] == '\t');
    }
}

void write_table_head(struct writer *writer, const char *cells)
{
    writer_flush(writer);
    if (writer->for_page)
        fprintf(writer->out, "^%s\n", cells);
    else
        hold_row(writer, cells, true);
}

void write_row(struct writer *writer, const char *cells)
{
    if (writer->for_page)
        fprintf(writer->out, "|%s\n", cells);
    else
        hold_row(writer, cells, false);
}

void write_heading(struct writer *writer, const char *format, ...)
{
    writer_flush(writer);
    fputc(writer->for_page ? '#' : '\n', writer->out);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(writer->out, format, arguments);
    va_end(arguments);
    fputc('\n', writer->out);
}

static void print_wrapped(FILE *out, const char *rest)
{
    while (*rest) {
        size_t length = strlen(rest);
        if (length > LINE_WIDTH) {
            length = LINE_WIDTH;
            while (length > 1 && rest[length] != ' ')
                length--;
        }
        fprintf(out, "  %.*s\n", (int)length, rest);
        rest += length + (rest[length] == ' ');
    }
}

void write_line(struct writer *writer, const char *format, ...)
{
    char sentence[SENTENCE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);

    writer_flush(writer);
    if (writer->for_page)
        fprintf(writer->out, ":%s\n", sentence);
    else
        print_wrapped(writer->out, sentence);
}
