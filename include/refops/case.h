/* Cases: from a line such as "conv src=1x3x8x8 filter=4x3x3x3 pad=1" (docs/reference/cases.md) to a
 * call.
 *
 *     refops_case *layer;
 *     const refops_call *call;
 *     if (refops_case_parse(line, NULL, &layer, &error) == REFOPS_OK &&
 *         refops_case_load(layer, NULL, &call, &error) == REFOPS_OK) {
 *         my_kernel(call);
 *         status = refops_verify(call, 0, &verdict, &error);
 *     }
 *     refops_case_free(layer);
 *
 * One case is for one thread at a time. */
#ifndef REFOPS_CASE_H
#define REFOPS_CASE_H

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct refops_case refops_case;

/* Relative paths start at `folder`; NULL is the working directory. *result is NULL on failure. */
REFOPS_API refops_status refops_case_parse(const char *text, const char *folder,
                                           refops_case **result, refops_error *error);

/* Uses the caller's memory for an input, an output or a per-channel array ("src", "dst",
 * "filter_scale", ...), which the text then need not mention. The struct is copied; the data must
 * outlive the case. A NULL layout stands for the case's. Bind before loading. */
REFOPS_API refops_status refops_case_bind(refops_case *test_case, const char *name,
                                          const refops_tensor *tensor, refops_error *error);

/* Reads or generates the inputs that are not bound, and allocates such outputs, zeroed. *call is
 * resolved as backend.h describes, and lasts until the case is freed or loaded again.
 * Of `options`, which may be NULL, only plain, threads, max_bytes and max_terms are read. */
REFOPS_API refops_status refops_case_load(refops_case *test_case, const refops_options *options,
                                          const refops_call **call, refops_error *error);

enum { REFOPS_CASE_RESOLVED = 1 }; /* spell out every default; the case must be loaded */

/* The case as one line, which lasts until the next call with this case. */
REFOPS_API refops_status refops_case_text(refops_case *test_case, unsigned flags, const char **text,
                                          refops_error *error);

/* Takes NULL too. */
REFOPS_API void refops_case_free(refops_case *test_case);

#ifdef __cplusplus
}
#endif

#endif
