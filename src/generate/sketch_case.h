/* From a case to a sketch, and back. */
#ifndef REFOPS_GENERATE_SKETCH_CASE_H
#define REFOPS_GENERATE_SKETCH_CASE_H

#include "generate/sketch.h"

struct sketch_line {
    char text[1024];
};

/* Reads no tensor data. The recipe (data, seed, filter_bits) is the default one. */
struct sketch sketch_of_problem(const struct problem *problem);

/* The stage as a case of its own operator. Its `b` has the logical axes of `a`. */
struct sketch sketch_of_stage(const struct stage *stage);

/* Adds what a problem has forgotten: the recipe, and whether padding was asked for as `same`. */
void sketch_take_recipe(struct sketch *sketch, const struct case_spec *spec);

/* Fails unless the line is a valid case. */
refops_status sketch_parse(struct sketch *sketch, const char *line, refops_error *error);

/* Without keys at their defaults. False if a block is padded that may not be. The sketch is
 * tidy. */
bool sketch_to_spec(const struct sketch *sketch, struct case_spec *spec);
bool sketch_to_line(const struct sketch *sketch, struct sketch_line *line);

/* Whether the sketch is a valid case. If so it gives its line, and becomes what was resolved. */
bool sketch_realise(struct sketch *sketch, struct sketch_line *line);

#endif
