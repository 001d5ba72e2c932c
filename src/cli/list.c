#include "cli/cli.h"

#include "cli/backends.h"
#include "core/integer.h"
#include "suite/suite.h"

#include <stdio.h>
#include <string.h>

static const char HELP[] = "Usage: refops list [TOPIC]\n\n"
                           "Lists operators, keys, suites and backends, or one of these topics.\n"
                           "An operator's name as the topic lists the keys that it takes.\n\n"
                           "Examples:\n"
                           "  refops list suites\n"
                           "  refops list pool\n";

static void print_operator(const struct op *op)
{
    printf("  %-21s %s\n  %-21s", op->name, op->summary, "");
    bool past_inputs = false;
    for (const struct op_tensor *tensor = op->tensors; tensor->view; tensor++) {
        if (tensor->use == USE_OUTPUT && !past_inputs)
            fputs(" ->", stdout);
        past_inputs = tensor->use == USE_OUTPUT;
        const bool optional = tensor->use == USE_OPTIONAL_INPUT || tensor->role == ROLE_INDEX;
        const bool is_saved = tensor->role == ROLE_INDEX && !past_inputs;
        printf(optional ? " [%s]" : " %s",
               is_saved ? KEYS[KEY_SAVED_INDEX].name : role_name(tensor->role));
    }
    putchar('\n');
}

static void list_operators(void)
{
    for (const struct op *op = OPS; op < OPS + OP_COUNT; op++)
        print_operator(op);
}

static void print_key(enum key key)
{
    printf("  %-14s %s\n  %-14s %s", KEYS[key].name, KEYS[key].help, "", key_values(key).text);
    if (KEYS[key].preset)
        printf(" (default %s)", KEYS[key].preset);
    putchar('\n');
}

static void list_keys(void)
{
    for (enum key key = 0; key < KEY_COUNT; key++)
        print_key(key);
}

static void list_suites(void)
{
    for (const struct builtin_suite *suite = BUILTIN_SUITES; suite->name; suite++)
        printf("  %-8s %s\n", suite->name, suite->summary);
}

static const struct {
    const char *name;
    void (*list)(void);
} TOPICS[] = {
    {"operators", list_operators},
    {"keys", list_keys},
    {"suites", list_suites},
    {"backends", backends_list},
};

static refops_status list_topic(const char *topic, refops_error *error)
{
    bool listed = false;
    for (size_t i = 0; i < COUNT_OF(TOPICS); i++)
        if (!topic || strcmp(topic, TOPICS[i].name) == 0) {
            printf("%s%s:\n", listed ? "\n" : "", TOPICS[i].name);
            TOPICS[i].list();
            listed = true;
        }
    if (listed)
        return REFOPS_OK;

    refops_op op;
    if (case_find_op(topic, &op, NULL) != REFOPS_OK)
        return bad_input(
            error, "list: '%s' is not operators, keys, suites, backends or an operator", topic);
    print_operator(&OPS[op]);
    puts("\nkeys:");
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (key_applies(key, op))
            print_key(key);
    return REFOPS_OK;
}

static int run(int argc, char **argv)
{
    refops_error error;
    refops_status status = options_parse(&argc, argv, &(struct option){0}, NULL, &error);
    if (status == REFOPS_OK && argc == 0)
        status = list_topic(NULL, &error);
    for (int i = 0; status == REFOPS_OK && i < argc; i++)
        status = list_topic(argv[i], &error);
    return status == REFOPS_OK ? EXIT_ACCEPTED : cli_fail(&error);
}

const struct command LIST_COMMAND = {"list", "name the operators, keys, suites and backends", HELP,
                                     run};
