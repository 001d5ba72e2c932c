/* The window, drawn on the input: the cells that the trace shows the loop to have read. */
#ifndef REFOPS_EXPLAIN_WINDOW_H
#define REFOPS_EXPLAIN_WINDOW_H

#include "explain/story.h"

void tell_window(const struct story *story);

#endif
