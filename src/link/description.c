#include "link/description.h"

#include "backend/backend.h"
#include "case/words.h"
#include "core/error.h"
#include "link/link.h"

#include <stdlib.h>
#include <string.h>

static int run_elsewhere(void *user, const refops_call *call, refops_error *error)
{
    (void)user, (void)call;
    return error_set(error, REFOPS_INTERNAL_ERROR, "a target's algorithm was called in the host");
}

static refops_status add_line(const char **text, const char *line, refops_error *error)
{
    const size_t size = (*text ? strlen(*text) + 1 : 0) + strlen(line) + 1;
    char *longer = malloc(size);
    if (!longer)
        return no_memory(error, "the description");
    snprintf(longer, size, "%s%s%s", *text ? *text : "", *text ? "\n" : "", line);
    free((void *)*text);
    *text = longer;
    return REFOPS_OK;
}

static unsigned attribute_named(const char *name)
{
    static const char *const NAMES[] = {"reproducible", "naive", "strided", NULL};
    static const unsigned BITS[] = {REFOPS_REPRODUCIBLE, REFOPS_NAIVE, REFOPS_STRIDED};
    const int found = word_find(name, NAMES);
    return found < 0 ? 0 : BITS[found];
}

static refops_status read_line(struct description *description, const char *name, const char *value,
                               refops_error *error)
{
    if (strcmp(name, "algorithm") == 0 && description->count++ > MAX_ALGORITHMS) {
        description->count--;
        return error_set(error, REFOPS_BACKEND_ERROR, "it has over %d algorithms", MAX_ALGORITHMS);
    }
    refops_algorithm *entry = &description->entries[description->count - 1];
    entry->size = sizeof *entry;
    entry->run = run_elsewhere;
    if (strcmp(name, "name") == 0 || strcmp(name, "algorithm") == 0)
        return add_line(&entry->name, value, error);
    if (strcmp(name, "accepts") == 0)
        return add_line(&entry->accepts, value, error);
    if (strcmp(name, "allow") == 0)
        return add_line(&entry->allow, value, error);

    int64_t number;
    const bool is_alignment = strcmp(name, "alignment") == 0;
    if ((!is_alignment && !attribute_named(name)) || !read_integer(value, &number) || number < 0)
        return error_set(error, REFOPS_BACKEND_ERROR,
                         "its description has a line that refops " REFOPS_VERSION
                         " does not know: %.100s %.100s",
                         name, value);
    if (is_alignment)
        entry->alignment = (size_t)number;
    else if (number)
        entry->attributes |= attribute_named(name);
    return REFOPS_OK;
}

/* The text is cut into its words. */
static refops_status parse(struct description *description, char *text, refops_error *error)
{
    char *rest;
    const char *first = strtok_r(text, "\n", &rest);
    if (!first || strcmp(first, "version 1") != 0)
        return error_set(error, REFOPS_BACKEND_ERROR,
                         "its description starts with \"%.40s\", not \"version 1\"",
                         first ? first : "");
    refops_status status = REFOPS_OK;
    for (char *line; status == REFOPS_OK && (line = strtok_r(NULL, "\n", &rest));) {
        char *value = line + strcspn(line, " ");
        if (*value)
            *value++ = '\0';
        status = read_line(description, line, value, error);
    }
    const refops_algorithm *whole = description->entries;
    const size_t algorithms = description->count - 1;
    description->backend = (refops_backend){.size = sizeof(refops_backend),
                                            .name = whole->name,
                                            .accepts = whole->accepts,
                                            .allow = whole->allow,
                                            .attributes = whole->attributes,
                                            .alignment = whole->alignment,
                                            .run = algorithms ? NULL : run_elsewhere,
                                            .algorithms = whole + 1,
                                            .algorithm_count = algorithms};
    return status;
}

static refops_status fetch(struct description *description, struct link *link, const char *command,
                           double timeout, refops_error *error)
{
    const refops_status status = link_open(link, command, timeout, true, error);
    if (status != REFOPS_OK)
        return status;
    link_close(link, NULL); /* how it ends is reported when a worker closes it */
    description->text = strdup(link->text);
    description->entries = calloc(1 + MAX_ALGORITHMS, sizeof *description->entries);
    if (!description->text || !description->entries)
        return no_memory(error, "the description");
    return parse(description, link->text, error);
}

refops_status description_fetch(struct description *description, const char *command,
                                double timeout, refops_error *error)
{
    *description = (struct description){.count = 1};
    struct link *link = malloc(sizeof *link);
    if (!link)
        return no_memory(error, "the link");
    const refops_status status = fetch(description, link, command, timeout, error);
    free(link);
    return status;
}

void description_free(struct description *description)
{
    for (size_t i = 0; description->entries && i < description->count; i++) {
        free((void *)description->entries[i].name);
        free((void *)description->entries[i].accepts);
        free((void *)description->entries[i].allow);
    }
    free(description->entries);
    free(description->text);
    *description = (struct description){0};
}
