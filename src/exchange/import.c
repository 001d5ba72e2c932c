#include "exchange/import.h"

#include "exchange/miopen.h"

#include <stdlib.h>
#include <string.h>

/* Drops colour codes and quotes, and makes a space of what only surrounds a pasted command. */
static void tidy(char *line)
{
    char *kept = line;
    for (const char *c = line; *c; c++) {
        if (c[0] == '\033' && c[1] == '[' && c[2 + strspn(c + 2, "0123456789;")]) {
            c += 2 + strspn(c + 2, "0123456789;");
        } else if (strncmp(c, "\xc2\xa0", 2) == 0) { /* a no-break space, from a web page */
            *kept++ = ' ';
            c++;
        } else if ((unsigned char)*c < ' ') {
            *kept++ = ' ';
        } else if (*c != '"' && *c != '\'') {
            *kept++ = *c;
        }
    }
    *kept = '\0';
}

void import_line(struct import *import, struct benchdnn_state *benchdnn, char *line)
{
    tidy(line);
    if (strstr(line, "_verbose,") && (strstr(line, "convolution,") || strstr(line, ",pooling"))) {
        import_refuse(import, "a oneDNN verbose line; its verbose_converter makes benchdnn's form");
        return;
    }
    char **words = malloc((strlen(line) / 2 + 1) * sizeof *words), *rest = NULL;
    import->out_of_memory |= !words;
    if (!words)
        return;
    int count = 0;
    for (char *word = strtok_r(line, " `", &rest); word; word = strtok_r(NULL, " `", &rest))
        words[count++] = word;
    if (count > 0 && !import_miopen(import, count, words))
        import_benchdnn(import, benchdnn, count, words);
    free(words);
}
