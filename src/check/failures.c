#include "check/failures.h"

#include "case/values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PASSES_KEPT = 1 << 15 };

refops_status parse_request(struct case_spec *spec, const struct request *request,
                            refops_error *error)
{
    return case_parse(spec, request->line, *request->folder ? request->folder : NULL, error);
}

static bool keep_case(struct kept_case *kept, const struct request *request)
{
    *kept = (struct kept_case){.line = strdup(request->line),
                               .folder = strdup(request->folder),
                               .users_case = request->users_case};
    struct case_spec spec;
    if (parse_request(&spec, request, NULL) == REFOPS_OK) {
        kept->op = spec.op;
        kept->data = (int)value_number(&spec, KEY_DATA);
    }
    return kept->line && kept->folder;
}

/* Doubles the array whenever its count is a power of two. NULL if out of memory. */
static void *make_room(void *array, size_t count, size_t size)
{
    return count & (count - 1) ? array : realloc(array, (count ? 2 * count : 1) * size);
}

bool failures_add(struct failures *failures, const struct request *request,
                  const struct outcome *outcome, size_t record)
{
    struct failure *all = make_room(failures->all, failures->count, sizeof *all);
    if (!all)
        return false;
    failures->all = all;
    struct failure *failure = &all[failures->count++];
    *failure = (struct failure){.record = record,
                                .run = outcome->run,
                                .variant = strdup(outcome->variant),
                                .excuses = outcome->excuses};
    const bool kept = keep_case(&failure->tried, request);
    failure->signature = signature_of(failure->tried.op, outcome);
    return kept && failure->variant;
}

bool failures_add_pass(struct failures *failures, const struct request *request)
{
    if (failures->pass_count == PASSES_KEPT)
        return true;
    struct kept_case *passes = make_room(failures->passes, failures->pass_count, sizeof *passes);
    if (!passes)
        return false;
    failures->passes = passes;
    return keep_case(&passes[failures->pass_count++], request);
}

static void free_case(struct kept_case *kept)
{
    free(kept->line);
    free(kept->folder);
}

void failures_free(struct failures *failures)
{
    for (size_t i = 0; i < failures->count; i++) {
        free_case(&failures->all[i].tried);
        free(failures->all[i].variant);
    }
    for (size_t i = 0; i < failures->pass_count; i++)
        free_case(&failures->passes[i]);
    free(failures->all);
    free(failures->passes);
    *failures = (struct failures){0};
}

void request_again(struct request *request, size_t algorithm, const struct kept_case *kept)
{
    *request = (struct request){
        .algorithm = algorithm, .users_case = kept->users_case, .all_runs = kept->users_case};
    snprintf(request->line, sizeof request->line, "%s", kept->line);
    snprintf(request->folder, sizeof request->folder, "%s", kept->folder);
}
