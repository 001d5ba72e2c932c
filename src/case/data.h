/* From a case to a problem with its inputs in memory:
 *
 *     struct case_data data;
 *     status = case_plan(&data, &spec, &setup, error);      // cheap; data.problem is resolved
 *     if (status == REFOPS_OK)
 *         status = case_load(&data, error);                 // data.problem is prepared
 *     ...
 *     case_release(&data);                                  // whether or not those succeeded
 */
#ifndef REFOPS_CASE_DATA_H
#define REFOPS_CASE_DATA_H

#include "case/spec.h"
#include "data/generate.h"

/* All zero is fine. */
struct case_setup {
    refops_options run; /* only plain, threads, max_bytes and max_terms are read */
    int output_copies;  /* that the caller will allocate; they count toward max_bytes */
    bool map_files;     /* map input files where they need no conversion; they do not count */
    /* The caller's memory, in place of a file or shape. An input is converted into a copy only if
     * a key asks for another dtype. A bound output gives the defaults for its dtype and layout. */
    const refops_tensor *tensors[ROLE_COUNT];
    const refops_tensor *channels[CHANNEL_KEY_COUNT]; /* by key - KEY_FILTER_SCALE */
};

struct case_input;

/* It may be moved but not copied. */
struct case_data {
    struct case_spec spec;
    struct problem problem; /* outputs have no data unless they were bound or allocated */
    struct recipe recipe;
    struct case_input *inputs; /* private */
};

/* Reads file headers and per-channel arrays, resolves the problem and checks the limits. */
refops_status case_plan(struct case_data *data, const struct case_spec *spec,
                        const struct case_setup *setup, refops_error *error);

/* Reads or generates the inputs, and prepares the problem. */
refops_status case_load(struct case_data *data, refops_error *error);

/* Gives every output that has no data zeroed memory, which case_release frees. */
refops_status case_allocate_outputs(struct case_data *data, refops_error *error);

void case_release(struct case_data *data);

/* Whether the case's own generator fills that input. */
bool case_generates(const struct case_data *data, enum role role);

/* What a golden folder stores beside its case.txt, each as NAME.npy. */
struct case_file {
    const char *name; /* "src", "filter_scale", ... */
    struct view view;
};

enum { MOST_CASE_FILES = SOURCE_KEY_COUNT + REFOPS_MAX_STAGES };

/* The loaded inputs and per-channel arrays. Returns their number. */
int case_files(const struct case_data *data, struct case_file files[MOST_CASE_FILES]);

/* resolved.c */

/* The planned case with every default and all padding spelt out. With `as_folder`, its inputs
 * are the files of case_files: print it with CASE_FULL to get case.txt. */
void case_resolved(const struct case_data *data, bool as_folder, struct case_spec *resolved);

/* The case that a problem stands for, with shapes for its inputs: in full, and for reports. */
void case_describe(struct case_spec *spec, const struct problem *problem);
void case_of_problem(struct case_spec *spec, const struct problem *problem);

#endif
