#include "backend/backend.h"

#include "backend/builtin.h"
#include "core/error.h"
#include "core/integer.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_STRUCT_BYTES = 4096,
    KNOWN_ATTRIBUTES = REFOPS_REPRODUCIBLE | REFOPS_NAIVE | REFOPS_STRIDED
};

/* Fields that an older struct lacks are zero. Those that a newer one adds must be zero too, since
 * ignoring a request could give a wrong verdict. */
static refops_status read_sized(void *ours, size_t our_size, const void *theirs, const char *type,
                                refops_error *error)
{
    size_t size;
    memcpy(&size, theirs, sizeof size);
    if (size < 2 * sizeof size || size > MAX_STRUCT_BYTES || size % sizeof(void *) != 0)
        return bad_input(error, "its size is %zu; set .size = sizeof(%s)", size, type);
    for (size_t i = our_size; i < size; i++)
        if (((const unsigned char *)theirs)[i])
            return bad_input(error,
                             "it sets a field of %s that refops " REFOPS_VERSION
                             " does not have; use the newer refops that it was built for",
                             type);
    memset(ours, 0, our_size);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    memcpy(ours, &our_size, sizeof our_size);
    return REFOPS_OK;
}

static refops_status check_algorithm(const struct backend *backend,
                                     const refops_algorithm *algorithm, refops_error *error)
{
    if (!algorithm->run)
        return bad_input(error, "it has no run function");
    if (algorithm->attributes & ~(unsigned)KNOWN_ATTRIBUTES)
        return bad_input(error, "its attributes 0x%x are not all known to refops " REFOPS_VERSION,
                         algorithm->attributes);
    if (algorithm->alignment > MAX_ALIGNMENT ||
        (algorithm->alignment && !is_power_of_two((int64_t)algorithm->alignment)))
        return bad_input(error, "its alignment is %zu; it must be a power of two up to %d",
                         algorithm->alignment, MAX_ALIGNMENT);
    if (algorithm->read_slack > MAX_READ_SLACK)
        return bad_input(error, "its read_slack is %zu; the limit is %d bytes",
                         algorithm->read_slack, MAX_READ_SLACK);
    size_t index;
    if (backend_find(backend, algorithm->name, &index, NULL) == REFOPS_OK)
        return bad_input(error, "two algorithms have that name");
    return REFOPS_OK;
}

static refops_status add_algorithm(struct backend *backend, refops_algorithm described,
                                   const refops_backend *parent, refops_error *error)
{
    if (!described.name || !*described.name)
        return bad_input(error, "algorithms[%zu] has no name", backend->count);
    if (!described.read_slack)
        described.read_slack = parent->read_slack;
    if (!described.alignment)
        described.alignment = parent->alignment;

    struct algorithm algorithm = {.described = described};
    const struct accepts_texts texts = {parent->accepts, described.accepts, parent->allow,
                                        described.allow, algorithm_is_builtin(&described)};
    refops_status status = check_algorithm(backend, &described, error);
    if (status == REFOPS_OK)
        status = accepts_parse(&algorithm.accepts, &texts, error);
    if (status == REFOPS_OK)
        backend->algorithms[backend->count++] = algorithm;
    else if (!parent->run)
        error_prefix(error, "algorithm %s", described.name);
    return status;
}

static refops_status add_listed(struct backend *backend, refops_error *error)
{
    const refops_backend *parent = &backend->described;
    /* The array's step is the size of the struct that the backend was compiled with. */
    const char *next = (const char *)parent->algorithms;
    size_t step;
    memcpy(&step, next, sizeof step);
    for (size_t i = 0; i < parent->algorithm_count; i++, next += step) {
        refops_algorithm described;
        if (memcmp(next, &step, sizeof step) != 0)
            return bad_input(error, "algorithms[%zu]: its size is not that of the first", i);
        refops_status status =
            read_sized(&described, sizeof described, next, "refops_algorithm", error);
        if (status == REFOPS_OK)
            status = add_algorithm(backend, described, parent, error);
        else
            error_prefix(error, "algorithms[%zu]", i);
        if (status != REFOPS_OK)
            return status;
    }
    return REFOPS_OK;
}

static refops_status add_algorithms(struct backend *backend, refops_error *error)
{
    const refops_backend *parent = &backend->described;
    if (parent->algorithm_count > MAX_ALGORITHMS)
        return bad_input(error, "it has %zu algorithms; the limit is %d", parent->algorithm_count,
                         MAX_ALGORITHMS);
    const bool has_list = parent->algorithms && parent->algorithm_count > 0;
    if (has_list == (parent->run != NULL))
        return bad_input(error, "it needs either .run, or .algorithms and .algorithm_count%s",
                         has_list ? ", and not both" : "");
    backend->count = 0;
    backend->algorithms = calloc(parent->algorithm_count + 2, sizeof *backend->algorithms);
    if (!backend->algorithms)
        return no_memory(error, "the algorithms");
    if (has_list)
        return add_listed(backend, error);
    const refops_algorithm only = {.size = sizeof only,
                                   .name = parent->name,
                                   .attributes = parent->attributes,
                                   .run = parent->run,
                                   .user = parent->user};
    return add_algorithm(backend, only, parent, error);
}

refops_status backend_read(struct backend *backend, const refops_backend *described,
                           const refops_algorithm *last, refops_error *error)
{
    *backend = (struct backend){0};
    if (!described)
        return bad_input(error, "the backend is NULL");
    refops_status status = read_sized(&backend->described, sizeof backend->described, described,
                                      "refops_backend", error);
    if (status != REFOPS_OK) {
        error_prefix(error, "backend");
        return status;
    }
    if (!backend->described.name || !*backend->described.name)
        return bad_input(error, "backend: it has no name");
    status = add_algorithms(backend, error);
    if (status == REFOPS_OK && last)
        status = add_algorithm(backend, *last, &(refops_backend){0}, error);
    if (status != REFOPS_OK)
        error_prefix(error, "backend %s", backend->described.name);
    return status;
}

void backend_free(struct backend *backend)
{
    for (size_t i = 0; i < backend->count; i++)
        accepts_free(backend->algorithms[i].accepts);
    free(backend->algorithms);
    *backend = (struct backend){0};
}

refops_status backend_find(const struct backend *backend, const char *name, size_t *index,
                           refops_error *error)
{
    char names[sizeof error->message] = "";
    for (size_t i = 0; i < backend->count; i++) {
        const char *its_name = backend->algorithms[i].described.name;
        if (strcmp(its_name, name) == 0) {
            *index = i;
            return REFOPS_OK;
        }
        text_append(names, sizeof names, "%s%s", i ? ", " : "", its_name);
    }
    return bad_input(error, "%s has no algorithm \"%s\"; it has %s", backend->described.name, name,
                     names);
}

/* A backend may return any number, and may leave the message empty or unterminated. */
static refops_status take_status(int status, refops_error *theirs, const char *function,
                                 refops_error *error)
{
    if (status == REFOPS_OK)
        return REFOPS_OK;
    const refops_status ours =
        status == REFOPS_UNSUPPORTED ? REFOPS_UNSUPPORTED : REFOPS_BACKEND_ERROR;
    theirs->message[sizeof theirs->message - 1] = '\0';
    if (*theirs->message)
        return error_set(error, ours, "%s", theirs->message);
    return error_set(error, ours, "%s returned %d and no message", function, status);
}

refops_status backend_open(const struct backend *backend, refops_error *error)
{
    const refops_backend *described = &backend->described;
    refops_error theirs = {0};
    const int status = described->open ? described->open(described->user, &theirs) : REFOPS_OK;
    return take_status(status, &theirs, "open", error);
}

void backend_close(const struct backend *backend)
{
    if (backend->described.close)
        backend->described.close(backend->described.user);
}

static void print_patterns(FILE *out, const char *indent, const char *patterns)
{
    while (patterns && *patterns) {
        patterns += strspn(patterns, " \t\r\n;");
        const size_t length = strcspn(patterns, "\r\n;");
        if (length)
            fprintf(out, "%saccepts %.*s\n", indent, (int)length, patterns);
        patterns += length;
    }
}

void backend_print(FILE *out, const struct backend *backend)
{
    fprintf(out, "%s\n", backend->described.name);
    print_patterns(out, "  ", backend->described.accepts);
    for (size_t i = 0; i < backend->count; i++) {
        const refops_algorithm *algorithm = &backend->algorithms[i].described;
        const unsigned attributes = algorithm->attributes;
        fprintf(out, "  algorithm %s%s%s%s", algorithm->name,
                attributes & REFOPS_REPRODUCIBLE ? ", reproducible" : "",
                attributes & REFOPS_NAIVE ? ", naive" : "",
                attributes & REFOPS_STRIDED ? ", strided" : "");
        if (algorithm->alignment)
            fprintf(out, ", aligned to %zu", algorithm->alignment);
        if (algorithm->read_slack)
            fprintf(out, ", read slack %zu", algorithm->read_slack);
        fputc('\n', out);
        print_patterns(out, "    ", algorithm->accepts);
        const char *allow = accepts_allow(backend->algorithms[i].accepts);
        if (*allow)
            fprintf(out, "    allow %s\n", allow);
        const char *unnamed = accepts_unnamed(backend->algorithms[i].accepts);
        if (*unnamed)
            fprintf(out, "    not tested: %s\n", unnamed);
    }
}

const char *algorithm_refusal(const struct algorithm *algorithm, const refops_call *call,
                              bool dense)
{
    const refops_algorithm *described = &algorithm->described;
    if (!dense && !(described->attributes & REFOPS_STRIDED))
        return "takes only dense tensors";
    return described->usable ? described->usable(described->user, call) : NULL;
}

size_t algorithm_workspace(const struct algorithm *algorithm, const refops_call *call)
{
    const refops_algorithm *described = &algorithm->described;
    return described->workspace_size ? described->workspace_size(described->user, call) : 0;
}

refops_status algorithm_run(const struct algorithm *algorithm, const refops_call *call,
                            refops_error *error)
{
    refops_error theirs = {0};
    const int status = algorithm->described.run(algorithm->described.user, call, &theirs);
    return take_status(status, &theirs, "run", error);
}
