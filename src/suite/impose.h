/* Changing a sketch to suit an algorithm: what fitting and the covering design share. */
#ifndef REFOPS_SUITE_IMPOSE_H
#define REFOPS_SUITE_IMPOSE_H

#include "accepts/pattern.h"

enum { IMPOSE_ROUNDS = 4 }; /* meeting one condition can break another */

/* Writes the keys of `allow` into the sketch. */
void apply_allow(const struct accepts *accepts, struct sketch *sketch);

/* Sets one thing that the algorithm asks for beyond format 1, if there is one for this sketch. */
void draw_addition(const struct accepts *accepts, struct sketch *sketch, struct rng *rng);

/* If the pattern takes padded blocks, most cases keep their channels, and the others get whole
 * blocks. Otherwise it draws nothing. */
void draw_block_padding(const struct pattern *pattern, struct sketch *sketch, struct rng *rng);

#endif
