/* Between tensors of a packed type and rows of doubles. */
#ifndef REFOPS_FAST_NIBBLES_H
#define REFOPS_FAST_NIBBLES_H

#include "fast/runs.h"

/* Fills the cells that the runs cover. Zero points are taken off. */
void nibbles_load(const struct rows *rows, double *cells);

/* Neighbours share a byte, so only one thread may write to a tensor. */
void nibbles_store(const struct rows *rows, const double *cells);

#endif
