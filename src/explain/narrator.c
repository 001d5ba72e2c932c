/* Runs an element's loop under a trace, and hands each event to the part that tells it. Nothing is
 * kept but the rows that are printed, so a sum may be of any length; the loop is run again
 * whenever something must be known beforehand. */
#include "explain/narrator.h"

#include "explain/parts.h"
#include "explain/stages.h"
#include "explain/terms.h"

#include <inttypes.h>

enum { LONGEST_WHOLE_SUM = 32, ROWS_OF_LONG_SUM = 16, MOST_CONVOLUTIONS = 4 };

/* A convpool has two levels: its convolutions, nested in the pooling. One run tells one level. */
struct narrator {
    struct trace trace;
    bool tells_nested, is_counting;
    bool in_convolution;
    int64_t convolutions, rows; /* of this level's first table */
    struct term_table table;
    struct stages stages;
};

static void begin_table(struct narrator *narrator)
{
    const bool abridged = !narrator->table.story->all && narrator->rows > LONGEST_WHOLE_SUM;
    narrator->table.rows = (struct slice){0, narrator->rows, abridged ? ROWS_OF_LONG_SUM : 0};
    terms_begin(&narrator->table);
}

static void begin_convolution(struct narrator *narrator, const struct operand *pixel)
{
    const struct story *story = narrator->table.story;
    write_heading(story->writer, "Convolution for %s", operand_name(story->problem, pixel).text);
    narrator->stages = (struct stages){story, true, story->problem->conv.dst.type, .steps = 0};
    begin_table(narrator);
}

static void tell_event(struct narrator *narrator, const struct event *event)
{
    struct stages *stages = &narrator->stages;
    switch (event->kind) {
    case EVENT_CONVOLVE: begin_convolution(narrator, &event->x); break;
    case EVENT_ARGUMENTS:
        tell_arguments(stages->story, event);
        stages->x = event->x;
        stages->w = event->w;
        break;
    case EVENT_SUM: stages->facts = *event->facts; break;
    case EVENT_STEP: tell_step(stages, event); break;
    case EVENT_STAGE: tell_stage(stages, event); break;
    case EVENT_TERM:
    case EVENT_PRODUCT:
    case EVENT_QUOTIENT:
    case EVENT_OPTIONAL:
    case EVENT_LEFT_OUT:
    case EVENT_BIAS:
    case EVENT_RESIDUAL:
    case EVENT_CANDIDATE:
        terms_add(&narrator->table, event);
        stages->x = narrator->table.winner;
        break;
    }
}

static void hear(struct trace *trace, const struct event *event)
{
    struct narrator *narrator = (struct narrator *)trace;
    if (event->kind == EVENT_CONVOLVE) {
        narrator->in_convolution = true;
        narrator->convolutions++;
    } else if (event->kind == EVENT_CANDIDATE || event->kind == EVENT_TERM) {
        narrator->in_convolution = false;
    } else if (event->kind == EVENT_STAGE) {
        narrator->table.last_stage = event->result.stored;
    }
    if (narrator->in_convolution != narrator->tells_nested)
        return;

    const int64_t number = narrator->tells_nested ? narrator->convolutions : 1;
    if (narrator->is_counting)
        narrator->rows += number == 1 && event_is_tap(event);
    else if (number <= MOST_CONVOLUTIONS || narrator->table.story->all)
        tell_event(narrator, event);
}

static struct result run(struct narrator *narrator)
{
    const struct story *story = narrator->table.story;
    narrator->in_convolution = false;
    narrator->convolutions = 0;
    return problem_unstored(story->problem, story->at, &narrator->trace);
}

static struct result tell_level(const struct story *story, bool nested)
{
    const struct op *op = story->problem->op;
    struct narrator narrator = {
        .trace.record = hear,
        .tells_nested = nested,
        .is_counting = true,
        .table = {.story = story, .is_convolution = nested || (op->convolves && !op->pools)},
        .stages = {.story = story, .type = problem_first_output(story->problem)->type},
    };
    run(&narrator);
    narrator.is_counting = false;

    const bool is_abridged = !story->all && narrator.rows > LONGEST_WHOLE_SUM;
    if (op->id == REFOPS_ELEMWISE) {
        write_heading(story->writer, "Arguments");
    } else if (!nested) {
        write_heading(story->writer, "%s%s",
                      op->pools && op->output == ROLE_DST ? "Pooling" : "Terms",
                      is_abridged ? " (--all lists every one)" : "");
        if (narrator.rows > 0)
            begin_table(&narrator);
        else
            write_line(story->writer, "There are none.");
    }
    const struct result result = run(&narrator);
    if (nested && !story->all && (is_abridged || narrator.convolutions > MOST_CONVOLUTIONS))
        write_heading(story->writer, "(--all lists every term of all %" PRId64 " convolutions)",
                      narrator.convolutions);
    return result;
}

static struct result tell_loop(const struct story *story)
{
    if (!story->writer->for_page) /* which draws the tensors itself */
        tell_window(story);
    if (story->problem->op->id == REFOPS_CONVPOOL)
        tell_level(story, true);
    return tell_level(story, false);
}

static struct result tell_operator(const struct story *story)
{
    const struct problem *problem = story->problem;
    return tell_formula(story) ? tell_loop(story) : problem_unstored(problem, story->at, NULL);
}

static struct result tell_with_stages(const struct story *story)
{
    chain_path path = {{0}};
    find_chain_path(story, path);
    struct problem alone = *story->problem;
    alone.chain.count = 0;
    alone.stored = (struct view){0};
    struct story first = *story;
    first.problem = &alone;
    first.at = path[0];
    write_line(story->writer, "First comes %s alone, whose result is called dst until the stages.",
               alone.op->name);
    tell_operator(&first);
    return tell_chain(story, path);
}

refops_status story_tell(const struct story *story, refops_error *error)
{
    const struct problem *problem = story->problem;
    const struct result result =
        tell_store(story, problem->chain.count ? tell_with_stages(story) : tell_operator(story));
    if (result.fault == FAULT_NONE)
        tell_outcome(story, result);
    writer_flush(story->writer);
    return result.fault == FAULT_NONE ? REFOPS_OK
                                      : problem_fault(problem, story->at, result.fault, error);
}
