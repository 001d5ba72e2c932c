#include "run/remote_call.h"

#include "case/words.h"
#include "core/error.h"
#include "core/integer.h"
#include "exchange/members.h"
#include "run/guard.h"

#include <inttypes.h>
#include <stdlib.h>

struct remote_buffer {
    char name[24];
    refops_tensor tensor;
    bool is_input;
    int64_t bytes, sent;
};

static void print_numbers(FILE *out, const int64_t *numbers, int count)
{
    for (int i = 0; i < count; i++)
        fprintf(out, " %" PRId64, numbers[i]);
}

static void print_stage(FILE *out, const char *prefix, const refops_call *stage)
{
    struct members members;
    list_members(stage, &members);
    fprintf(out, "%sop %d %s\n", prefix, (int)stage->op, OPS[stage->op].name);
    for (const struct member *member = members.all; member < members.all + members.count;
         member++) {
        fprintf(out, "%s%s.%s", prefix, member->part, member->name);
        print_numbers(out, member->values, member->count);
        if (member->real_type)
            fprintf(out, " %s", real_text(member->real_type, member->real).text);
        else if (member->word)
            fprintf(out, " %s", member->word);
        fputc('\n', out);
    }
}

/* From the first element to the end of the last. No stride is negative, and a packed type is dense.
 */
static int64_t bytes_spanned(const refops_tensor *tensor)
{
    int64_t last = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        last += (tensor->shape[axis] - 1) * tensor->strides[axis];
    return dtype_array_bytes(dtype_of(tensor->dtype), last + 1);
}

static int list_tensors(struct remote_buffer *buffers, const struct problem *problem,
                        const refops_call *call, bool inputs)
{
    int count = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (!call_tensor(call, role) || problem_writes(problem, role) == inputs)
            continue;
        struct remote_buffer *buffer = &buffers[count++];
        *buffer = (struct remote_buffer){.tensor = *call_tensor(call, role), .is_input = inputs};
        if (role_stage(role) < 0)
            snprintf(buffer->name, sizeof buffer->name, "%s", role_name(role));
        else
            snprintf(buffer->name, sizeof buffer->name, "then%d.b", role_stage(role) + 1);
    }
    return count;
}

static int list_buffers(struct remote_buffer buffers[MOST_REMOTE_BUFFERS],
                        const struct problem *problem, const refops_call *call,
                        const struct run *run)
{
    int count = list_tensors(buffers, problem, call, true);
    struct channel_array arrays[CHANNEL_KEY_COUNT];
    const int array_count = list_channel_arrays(call, arrays);
    for (int i = 0; i < array_count; i++, count++) {
        buffers[count] = (struct remote_buffer){.tensor = arrays[i].tensor, .is_input = true};
        snprintf(buffers[count].name, sizeof buffers[count].name, "%s", arrays[i].member);
    }
    count += list_tensors(buffers + count, problem, call, false);
    for (struct remote_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        const int64_t period = (int64_t)JUNK_PERIOD * dtype_of(buffer->tensor.dtype)->bytes;
        const bool repeats = !buffer->is_input && run->striding == STRIDES_DENSE;
        buffer->bytes = bytes_spanned(&buffer->tensor);
        buffer->sent = repeats ? min64(period, buffer->bytes) : buffer->bytes;
    }
    return count;
}

static void print_buffer(FILE *out, const struct remote_buffer *buffer, size_t alignment)
{
    const refops_tensor *tensor = &buffer->tensor;
    const struct dtype *type = dtype_of(tensor->dtype);
    const char *name = buffer->name;
    fprintf(out, "%s.dtype %d %s\n", name, (int)type->id, type->name);
    if (tensor->layout)
        fprintf(out, "%s.layout %s\n", name, tensor->layout);
    fprintf(out, "%s.rank %d\n%s.shape", name, tensor->rank, name);
    print_numbers(out, tensor->shape, tensor->rank);
    fprintf(out, "\n%s.strides", name);
    print_numbers(out, tensor->strides, tensor->rank);
    fprintf(out, "\n%s.bytes %" PRId64 "\n", name, buffer->bytes);
    fprintf(out, "%s.align %" PRId64 "\n", name, max64((int64_t)alignment, type->bytes));
    fprintf(out, "%s.guard %d\n", name,
            guard_byte(dtype_is_packed(type) ? dtype_of(REFOPS_U8) : type, buffer->is_input));
    if (!buffer->is_input)
        fprintf(out, "%s.junk %" PRId64 "\n", name, buffer->sent);
}

static void print_buffers(FILE *out, const struct remote_buffer *buffers, int count,
                          size_t alignment)
{
    fputs("inputs", out);
    for (int i = 0; i < count; i++) {
        if (i > 0 && buffers[i - 1].is_input && !buffers[i].is_input)
            fputs("\noutputs", out);
        fprintf(out, " %s", buffers[i].name);
    }
    fputc('\n', out);
    for (int i = 0; i < count; i++)
        print_buffer(out, &buffers[i], alignment);
}

refops_status remote_call_make(struct remote_call *remote, const struct backend *backend,
                               size_t algorithm, const struct problem *problem,
                               const refops_call *call, const struct run *run, refops_error *error)
{
    struct remote_buffer buffers[MOST_REMOTE_BUFFERS];
    const int count = list_buffers(buffers, problem, call, run);
    *remote = (struct remote_call){.sent_count = count};
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        void *data = buffers[i].tensor.data;
        total = saturating_add(total, buffers[i].bytes);
        remote->sent[i] = (struct span){data, (size_t)buffers[i].sent};
        if (!buffers[i].is_input)
            remote->outputs[remote->output_count++] = (struct span){data, (size_t)buffers[i].bytes};
    }
    if (total > UINT32_MAX)
        return error_set(error, REFOPS_UNSUPPORTED, "its tensors have 4 GiB or more");

    size_t length;
    FILE *out = open_memstream(&remote->text, &length);
    if (!out)
        return no_memory(error, "the call's text");
    const refops_algorithm *described = &backend->algorithms[algorithm].described;
    fprintf(out, "algorithm %zu %s\n", algorithm, described->name);
    if (run->position == AT_MISALIGNED)
        fputs("misaligned 1\n", out);
    char prefix[24] = "";
    int stages = 0;
    for (const refops_call *stage = call; stage; stage = stage->then) {
        print_stage(out, prefix, stage);
        snprintf(prefix, sizeof prefix, "then%d.", ++stages);
    }
    print_buffers(out, buffers, count, described->alignment);
    return fclose(out) == 0 ? REFOPS_OK : no_memory(error, "the call's text");
}
