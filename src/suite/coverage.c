#include "suite/coverage.h"

#include "case/data.h"
#include "suite/cover.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DIMENSION_COUNT = QUANTITY_COUNT * SLOT_COUNT, GAPS_PRINTED = 8 };

struct op_coverage {
    size_t count;
    struct path paths[MAX_PATHS];
    int64_t cases[MAX_PATHS];
    int64_t largest[MAX_PATHS][DIMENSION_COUNT][2]; /* without optional tensors, and with */
    uint64_t bands[DIMENSION_COUNT];                /* bit k: a value above 2^(k-1), up to 2^k */
};

struct coverage {
    struct op_coverage ops[OP_COUNT];
};

static struct dimension dimension_at(int index)
{
    return (struct dimension){(enum quantity)(index / SLOT_COUNT), index % SLOT_COUNT};
}

static bool path_has(const struct path *path, struct dimension dimension)
{
    return (QUANTITIES[dimension.quantity].per_axis || dimension.slot == LAST_SLOT) &&
           path_limit(path, dimension) > 0;
}

static int band_of(int64_t value)
{
    int band = 0;
    while ((int64_t)1 << band < value)
        band++;
    return band;
}

struct coverage *coverage_new(const struct accepts *accepts)
{
    struct coverage *coverage = calloc(1, sizeof *coverage);
    for (refops_op op = 0; coverage && (int)op < OP_COUNT; op++)
        coverage->ops[op].count = claimed_paths(accepts, op, coverage->ops[op].paths);
    return coverage;
}

void coverage_free(struct coverage *coverage)
{
    free(coverage);
}

static void add_sketch(struct op_coverage *met, const struct sketch *sketch)
{
    for (size_t i = 0; i < met->count; i++) {
        if (!path_holds(&met->paths[i], sketch))
            continue;
        met->cases[i]++;
        for (int j = 0; j < DIMENSION_COUNT; j++) {
            const int64_t value = dimension_get(dimension_at(j), sketch);
            int64_t *largest = &met->largest[i][j][has_optional_tensors(sketch)];
            *largest = max64(*largest, value);
            met->bands[j] |= (uint64_t)1 << band_of(value);
        }
    }
}

void coverage_add(struct coverage *coverage, const char *line, const char *folder)
{
    struct case_spec spec;
    struct case_data data;
    if (case_parse(&spec, line, folder, NULL) != REFOPS_OK)
        return;
    if (case_plan(&data, &spec, NULL, NULL) == REFOPS_OK) {
        const struct sketch sketch = sketch_of_problem(&data.problem);
        if (sketch_reads_input(&sketch))
            add_sketch(&coverage->ops[sketch.op], &sketch);
    }
    case_release(&data);
}

struct dimension_name {
    char text[32];
};

static struct dimension_name name_of_dimension(struct dimension dimension)
{
    static const char *const AXES[] = {" d", " h", " w"};
    const struct quantity_row *row = &QUANTITIES[dimension.quantity];
    struct dimension_name name;
    snprintf(name.text, sizeof name.text, "%s%s", row->name,
             row->per_axis ? AXES[dimension.slot] : "");
    return name;
}

static bool falls_short(const struct op_coverage *met, size_t path, int dimension, int optional)
{
    const struct path *own = &met->paths[path];
    return own->takes[optional] && path_has(own, dimension_at(dimension)) &&
           met->largest[path][dimension][optional] < path_extreme(own, dimension_at(dimension));
}

static void print_row(FILE *out, const struct op_coverage *met, int index)
{
    const struct dimension dimension = dimension_at(index);
    int64_t largest = 0, extreme = 0, paths = 0, reached = 0;
    for (size_t i = 0; i < met->count; i++) {
        const int64_t own =
            path_has(&met->paths[i], dimension) ? path_extreme(&met->paths[i], dimension) : 0;
        extreme = max64(extreme, own);
        largest = max64(largest, max64(met->largest[i][index][0], met->largest[i][index][1]));
        paths += own > 0;
        reached += own > 0 && !falls_short(met, i, index, 0) && !falls_short(met, i, index, 1);
    }
    if (!paths)
        return;
    fprintf(out, "  %-19s %8" PRId64 " %8" PRId64 " %4" PRId64 " of %-4" PRId64,
            name_of_dimension(dimension).text, largest, extreme, reached, paths);
    const char *joint = " ";
    for (int band = 3; band < band_of(extreme); band++) {
        if (met->bands[index] >> band & 1)
            continue;
        const int first = band;
        while (band + 1 < band_of(extreme) && !(met->bands[index] >> (band + 1) & 1))
            band++;
        fprintf(out, "%s%d..%d", joint, (1 << (first - 1)) + 1, 1 << band);
        joint = ", ";
    }
    fputs(*joint == ' ' ? " none\n" : "\n", out);
}

/* Returns whether the path has any. */
static bool print_gaps(FILE *out, const struct op_coverage *met, size_t path, bool is_shown)
{
    static const char *const WHEN[] = {"", " (without optional tensors)",
                                       " (with optional tensors)", ""};
    const struct path *own = &met->paths[path];
    if (met->cases[path] == 0 && is_shown)
        fprintf(out, "  not met: %s, by any case\n", path_text(own).text);
    if (met->cases[path] == 0)
        return true;
    int gaps = 0;
    for (int j = 0; j < DIMENSION_COUNT; j++) {
        const int short_of = falls_short(met, path, j, 0) + 2 * falls_short(met, path, j, 1);
        if (short_of && is_shown && gaps == 0)
            fprintf(out, "  not met: %s, at the extreme of", path_text(own).text);
        if (short_of && is_shown)
            fprintf(out, "%s %s%s", gaps ? "," : "", name_of_dimension(dimension_at(j)).text,
                    own->takes[0] && own->takes[1] ? WHEN[short_of] : "");
        gaps += short_of != 0;
    }
    if (gaps && is_shown)
        fputc('\n', out);
    return gaps > 0;
}

void coverage_print(FILE *out, const struct coverage *coverage, bool verbose)
{
    for (refops_op op = 0; (int)op < OP_COUNT; op++) {
        const struct op_coverage *met = &coverage->ops[op];
        size_t paths_met = 0, with_gaps = 0;
        for (size_t i = 0; i < met->count; i++)
            paths_met += met->cases[i] > 0;
        if (met->count)
            fprintf(out, "%s: %zu of %zu paths met\n", OPS[op].name, paths_met, met->count);
        if (paths_met == 0)
            continue;
        fprintf(out, "  %-19s %8s %8s %-12s %s\n", "dimension", "largest", "extreme", "   on paths",
                "sizes not met");
        for (int j = 0; j < DIMENSION_COUNT; j++)
            print_row(out, met, j);
        for (size_t i = 0; i < met->count; i++)
            with_gaps += print_gaps(out, met, i, verbose || with_gaps < GAPS_PRINTED);
        if (!verbose && with_gaps > GAPS_PRINTED)
            fprintf(out, "  and %zu more paths with gaps; --verbose lists them\n",
                    with_gaps - GAPS_PRINTED);
    }
}
