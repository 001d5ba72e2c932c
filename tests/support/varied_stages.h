/* Random stages for a case line. */
#ifndef REFOPS_TESTS_VARIED_STAGES_H
#define REFOPS_TESTS_VARIED_STAGES_H

#include <stddef.h>
#include <stdint.h>

/* Appends one to four. The line need not be valid, before or after. */
void add_varied_stages(uint64_t *state, char *line, size_t size);

#endif
