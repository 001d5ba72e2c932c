/* Every faulty kernel of tests/mutants/, on random cases and those of the default suite: no cause
 * that is named may be wrong. With CAUSES=N it tries N of each, and prints how many causes were
 * right, absent and wrong. */
#include "diagnose/diagnose.h"
#include "mutants/kernel.h"
#include "op/resolved_call.h"
#include "suite/suite.h"
#include "support/any_case.h"
#include "support/cases.h"
#include "support/test.h"
#include "verify/expected.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Other true descriptions of a fault, which some cases call for. */
static const char *const ALSO_TRUE[MUTATION_COUNT] = {
    [NO_INTERIOR] = "padding-not-zero",
    [LEFTOVER_ROWS] = "sum-missing",
    [ROUNDS_TWICE] = "other-function", /* its faulty path also skips sigmoid and tanh */
    [TF32] = "flushing",               /* TF32 has no room for the least subnormals */
    [PADDING_COUNTED] = "other-divisor",
    [NAN_LANES] = "other-nan",
    [DILATED_EXTENT] = "tap-dropped", /* where the last output is the only one */
    [FIRST_GROUP_BIAS] = "bias-misused",
};

enum { RIGHT, ABSENT, WRONG, GRADES };
enum { SLACK = 256 }; /* bytes after each tensor, for kernels that overrun */

static int grade(enum mutation mutation, const char *id)
{
    if (!id)
        return ABSENT;
    return strcmp(id, MUTANTS[mutation].cause) == 0 ||
                   (ALSO_TRUE[mutation] && strstr(ALSO_TRUE[mutation], id))
               ? RIGHT
               : WRONG;
}

/* Diagnoses the kernel's first wrong output. False if it has none. */
static bool diagnose_kernel(enum mutation mutation, const struct problem *problem,
                            const struct expected *expected, struct diagnosis *diagnosis)
{
    enum { JUNK = 0x3c };
    static char workspace[1 << 16];
    struct kernel kernel = {.mutation = mutation};
    struct resolved_call resolved;
    refops_error error;
    char *blocks[ROLE_COUNT] = {0};
    ck_assert_int_eq(resolved_call_make(&resolved, problem, NULL), REFOPS_OK);
    resolved.call.workspace = workspace;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *view = problem_view(problem, role);
        if (!view)
            continue;
        /* The tensor, and then what it held before the run. */
        const size_t bytes = (size_t)view_dense_bytes(view), room = (bytes / SLACK + 2) * SLACK;
        blocks[role] = malloc(2 * room);
        ck_assert_ptr_nonnull(blocks[role]);
        resolved.tensors[role].data = memset(blocks[role], JUNK, 2 * room);
        if (!problem_writes(problem, role))
            memcpy(blocks[role], view->data, bytes);
    }
    const bool ran = kernel_algorithm(&kernel).run(&kernel, &resolved.call, &error) == 0;
    bool failed = false;
    for (int i = 0; ran && !failed && i < MAX_OUTPUTS && output_view(problem, i); i++) {
        const struct expected_output *output = &expected->outputs[i];
        char *block = blocks[output_view(problem, i)->role];
        const struct view got = view_dense_like(&output->value, block);
        const struct view before =
            view_dense_like(&got, block + (view_dense_bytes(&got) / SLACK + 2) * SLACK);
        diagnose(&(struct evidence){.problem = problem,
                                    .got = &got,
                                    .lo = &output->lo,
                                    .hi = &output->hi,
                                    .before = &before},
                 diagnosis);
        failed = diagnosis->wrong > 0;
    }
    for (enum role role = 0; role < ROLE_COUNT; role++)
        free(blocks[role]);
    resolved_call_free(&resolved);
    kernel_release(&kernel);
    return failed;
}

static void try_case(const char *line, int (*counts)[GRADES])
{
    enum { MOST_TERMS = 20000 };
    struct case_data data;
    struct expected expected = {0};
    struct diagnosis diagnosis;
    load_case(&data, line);
    const struct problem *problem = &data.problem;
    /* A case that the honest kernel fails has a feature that it lacks. */
    const bool is_fair = problem_plain_steps(problem) <= MOST_TERMS &&
                         expected_compute(&expected, problem, NULL, NULL) == REFOPS_OK &&
                         !diagnose_kernel(HONEST, problem, &expected, &diagnosis);
    for (enum mutation mutation = HONEST + 1; is_fair && mutation < MUTATION_COUNT; mutation++) {
        if (MUTANTS[mutation].op != problem->op->id ||
            !diagnose_kernel(mutation, problem, &expected, &diagnosis))
            continue;
        const int mark = grade(mutation, diagnosis.cause_id);
        counts[mutation][mark]++;
        if (mark == WRONG)
            printf("WRONG %s as %s: %s: %s; %s\n", MUTANTS[mutation].name, diagnosis.cause_id, line,
                   diagnosis.location.where, diagnosis.cause);
    }
    expected_free(&expected);
    case_release(&data);
}

START_TEST(no_cause_is_wrong)
{
    const char *asked = getenv("CAUSES");
    const long cases = asked ? strtol(asked, NULL, 10) : test_rounds(300);
    int counts[MUTATION_COUNT][GRADES] = {0}, totals[GRADES] = {0};
    struct suite suite = {0};
    ck_assert_int_eq(suite_load(&suite, "default", NULL), REFOPS_OK);
    for (long index = 0; index < cases; index++) {
        struct sketch_line line;
        any_random_case(15, index, &line);
        try_case(line.text, counts);
        if ((size_t)index < suite.count)
            try_case(
                suite
                    .cases[(size_t)cases < suite.count ? (size_t)index * suite.count / (size_t)cases
                                                       : (size_t)index]
                    .line,
                counts);
    }
    suite_free(&suite);
    for (enum mutation mutation = HONEST + 1; mutation < MUTATION_COUNT; mutation++) {
        const int *count = counts[mutation];
        for (int mark = 0; mark < GRADES; mark++)
            totals[mark] += count[mark];
        if (asked)
            printf("%-24s %5d %5d %5d\n", MUTANTS[mutation].name, count[RIGHT], count[ABSENT],
                   count[WRONG]);
    }
    if (asked)
        printf("%d right, %d absent, %d wrong\n", totals[RIGHT], totals[ABSENT], totals[WRONG]);
    fflush(stdout);
    ck_assert_int_eq(totals[WRONG], 0);
    ck_assert_int_ge(totals[RIGHT], cases / 10);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, no_cause_is_wrong);
}
