/* Any log is taken without a fault, and every line that comes of it is a valid case. */
#include "case/data.h"
#include "exchange/import.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void require_valid(const char *line)
{
    const struct case_setup unlimited = {.run = {.max_bytes = INT64_MAX, .max_terms = INT64_MAX}};
    struct case_spec spec;
    struct case_data data;
    if (case_parse(&spec, line, NULL, NULL) != REFOPS_OK ||
        case_plan(&data, &spec, &unlimited, NULL) != REFOPS_OK)
        abort();
    case_release(&data);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct import import = {0};
    struct benchdnn_state benchdnn = {0};
    refops_error error;
    FILE *log = size ? fmemopen((void *)bytes, size, "r") : NULL;
    if (!log)
        return 0;
    import_log(&import, &benchdnn, log, "the log", &error);
    for (size_t i = 0; i < import.cases.count; i++)
        require_valid(import.cases.cases[i].line);
    suite_free(&import.cases);
    suite_free(&import.refusals);
    fclose(log);
    return 0;
}
