#include "support/varied_stages.h"

#include "case/data.h"
#include "core/integer.h"
#include "support/random.h"
#include "support/text.h"

#include <inttypes.h>

#define PICK(state, words) (words)[random_between(state, 0, COUNT_OF(words) - 1)]

static struct shape stored_output(const char *line)
{
    struct case_spec spec;
    struct case_data data;
    struct shape shape = {0};
    if (case_parse(&spec, line, NULL, NULL) != REFOPS_OK)
        return shape;
    if (case_plan(&data, &spec, NULL, NULL) == REFOPS_OK)
        shape = problem_output(&data.problem)->stored;
    case_release(&data);
    return shape;
}

static void add_function(uint64_t *state, const struct shape *result, char *line, size_t size)
{
    static const char *const NUMBERS[] = {"0.1", "-2", "0", "3", "1e-6", "1e5", "-0.7", "3e38"};
    static const char *const DTYPES[] = {"", "", "", " b_dtype=f32", " b_dtype=bf16"};
    static const char *const CLAMPS[] = {" clamp_min=-0.3", " clamp_max=0.7", "",
                                         " clamp_min=0 clamp_max=6",
                                         " clamp_min=0.1 clamp_max=0.1"};
    const refops_fn fn = (refops_fn)random_between(state, 0, FUNCTION_COUNT - 1);
    text_append(line, size, " then %s", FUNCTIONS[fn].name);
    if (fn == REFOPS_CLAMP)
        text_append(line, size, "%s", PICK(state, CLAMPS));
    if (FUNCTIONS[fn].activation.alpha != 0 && random_bits(state) & 1)
        text_append(line, size, " alpha=0.3");
    if (fn_is_binary(fn) && random_between(state, 0, 2) == 0) {
        text_append(line, size, " b=%s", PICK(state, NUMBERS));
    } else if (fn_is_binary(fn)) {
        text_append(line, size, "%s b=1", PICK(state, DTYPES));
        for (int axis = 0; axis < result->rank; axis++)
            text_append(line, size, "x%" PRId64, random_bits(state) & 1 ? result->size[axis] : 1);
    }
}

void add_varied_stages(uint64_t *state, char *line, size_t size)
{
    static const char *const WINDOWS[] = {"pool window=2 pad=1",
                                          "adaptive_pool mode=avg out=3",
                                          "adaptive_pool mode=max out=2",
                                          "reduce fn=min axes=1",
                                          "reduce fn=mean axes=0,2",
                                          "reduce fn=sum axes=2",
                                          "pool window=3 stride=1 pad=1 ties=last",
                                          "pool window=2 stride=1 pad=1 dilation=2 max_init=lowest",
                                          "pool window=2 mode=avg pad=1 ceil=1",
                                          "pool window=3 stride=2 pad=1 mode=avg_exclude_pad",
                                          "pool window=2 stride=3 pad=2 mode=avg"};
    for (int64_t stages = random_between(state, 1, 4); stages > 0; stages--) {
        const struct shape result = stored_output(line);
        if (random_between(state, 0, 3) == 0)
            text_append(line, size, " then %s", PICK(state, WINDOWS));
        else
            add_function(state, &result, line, size);
    }
}
