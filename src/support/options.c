#include "support/options.h"

#include "core/error.h"
#include "core/integer.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* K, M, G and T are powers of 1024, with or without a "B" or "iB". */
static bool parse_count(const char *text, int64_t *count)
{
    static const char PREFIXES[] = "KMGT";
    char *unit = NULL;
    double value = strtod(text, &unit);
    const char *prefix = *unit ? strchr(PREFIXES, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        value = floor(ldexp(value, 10 * (int)(prefix - PREFIXES + 1)));
        unit += 1 + (strcasecmp(unit + 1, "iB") == 0);
    }
    if ((*unit && strcasecmp(unit, "B") != 0) || !(value >= 1) || value != floor(value))
        return false;
    *count = value < 0x1p63 ? (int64_t)value : INT64_MAX;
    return true;
}

/* Sets *attached to a value that is part of the word: "--name=VALUE" or "-oVALUE". */
static const struct option *find_option(const struct option *options, const char *word,
                                        const char **attached)
{
    const size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    *attached = word[length] ? word + length + (word[length] == '=') : NULL;
    for (const struct option *option = options; option->name; option++) {
        const char *name = word[1] == '-' ? option->name : option->alias;
        if (name && strlen(name) == length && strncmp(name, word, length) == 0)
            return option;
    }
    return NULL;
}

bool option_list_has(const struct option_list *list, const char *value)
{
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->values[i], value) == 0)
            return true;
    return false;
}

static refops_status add_value(const struct option *option, const char *value, refops_error *error)
{
    struct option_list *list = option->list;
    if (option_list_has(list, value))
        return REFOPS_OK;
    if (list->count == OPTION_LIST_SIZE)
        return bad_input(error, "%s can be given %d times at most", option->name, OPTION_LIST_SIZE);
    list->values[list->count++] = value;
    return REFOPS_OK;
}

static refops_status set_option(const struct option *option, const char *value, refops_error *error)
{
    if (option->flag) {
        *option->flag = true;
        return value ? bad_input(error, "%s takes no value", option->name) : REFOPS_OK;
    }
    if (!value || !*value)
        return bad_input(error, "%s needs a value", option->name);
    if (option->list)
        return add_value(option, value, error);
    if (option->once && *option->text && strcmp(*option->text, value) != 0)
        return bad_input(error, "%s is given twice, as %s and as %s; run the command once for each",
                         option->name, *option->text, value);
    if (option->text)
        *option->text = value;
    else if (!parse_count(value, option->count))
        return bad_input(error, "%s: '%s' is no whole number of 1 or more, such as 4, 1e9 or 64M",
                         option->name, value);
    return REFOPS_OK;
}

refops_status options_parse(int *argc, char **argv, const struct option *options,
                            refops_options *run, refops_error *error)
{
    refops_options unused = {0};
    refops_options *target = run ? run : &unused;
    int64_t threads = target->threads;
    bool plain = target->plain, ended = false;
    const struct option run_options[] = {
        {"--threads", .count = &threads},
        {"--plain", .flag = &plain},
        {"--max-memory", .count = &target->max_bytes},
        {"--max-terms", .count = &target->max_terms},
        {0},
    };

    int words = 0;
    refops_status status = REFOPS_OK;
    for (int i = 1; i < *argc; i++) {
        char *word = argv[i];
        if (ended || word[0] != '-' || !word[1]) {
            argv[words++] = word;
            continue;
        }
        ended = strcmp(word, "--") == 0;
        if (ended)
            continue;
        const char *value = NULL;
        const struct option *option = find_option(options, word, &value);
        if (!option && run)
            option = find_option(run_options, word, &value);
        if (option && !option->flag && !value && i + 1 < *argc &&
            strncmp(argv[i + 1], "--", 2) != 0)
            value = argv[++i];
        refops_error *first_error = status == REFOPS_OK ? error : NULL;
        refops_status result;
        if (option)
            result = set_option(option, value, first_error);
        else
            result = bad_input(first_error, "there is no option %s; --help lists them", word);
        if (status == REFOPS_OK)
            status = result;
    }
    *argc = words;
    target->threads = (int)min64(threads, INT32_MAX);
    target->plain = plain;
    return status;
}
