/* The target's side of `refops check --exec`: it serves a refops_backend over any link that carries
 * bytes. It is C11 with no heap, no C library and no floating point. docs/guides/boards.md shows
 * its use, and docs/reference/protocol.md what it says.
 *
 * Each call is built anew in the target's memory. The buffers, each between guards, start at the
 * bottom, so that equal shapes get equal addresses whatever the parameters are:
 *
 *     inputs | outputs | workspace | ... free ... | parameters | the call's text */
#include <refops/target.h>

#include <stdbool.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "tensors travel little-endian, and this file does not swap their bytes"
#endif

enum {
    HEAD_SIZE = 64,
    LEAST_GUARD = 32,
    MOST_GUARD = 512,
    WELL_ALIGNED = 64,
    WORKSPACE_GUARD = 0xa5
};

/* ---- What a call's lines fill in. */

/* The first operator, or a stage of its chain. */
struct stage {
    refops_call call;
    refops_conv_params conv;
    refops_pool_params pool;
    refops_elemwise_params elemwise;
    refops_elemwise_quant quant;
    refops_options options;
    refops_geometry geometry;
};

/* A tensor, a per-channel array or the workspace. */
struct buffer {
    refops_tensor tensor;
    int64_t bytes, align, guard, junk;
    const char *name;
    bool is_input;
    unsigned char *low, *data, *high; /* its guards are [low, data) and [data + bytes, high) */
    uint32_t crc;                     /* of the inputs up to and with this one */
    struct buffer *next;
};

/* `count` numbers of `size` bytes each. A real number arrives as its bits. */
struct member {
    const char *name;
    unsigned short offset;
    unsigned char size, count;
};

/* clang-format off */
#define MEMBER(name, type, path) {name, offsetof(type, path), sizeof(((type *)0)->path), 1}
#define ARRAY(name, type, path) {name, offsetof(type, path), 8, sizeof(((type *)0)->path) / 8}
#define ONE(path) MEMBER(#path, struct stage, path)
#define MANY(path) ARRAY(#path, struct stage, path)

static const struct member STAGE_MEMBERS[] = {
    MEMBER("op", struct stage, call.op),

    MANY(conv.stride), MANY(conv.dilation), MANY(conv.pad_begin), MANY(conv.pad_end),
    MANY(conv.out_pad), ONE(conv.flip), ONE(conv.groups), ONE(conv.act), ONE(conv.alpha),
    ONE(conv.channels), ONE(conv.out_channels), ONE(conv.pad_mode),
    ONE(conv.clamp.has_min), ONE(conv.clamp.has_max), ONE(conv.clamp.min), ONE(conv.clamp.max),
    ONE(conv.quant.src_scale), ONE(conv.quant.filter_scale), ONE(conv.quant.dst_scale),
    ONE(conv.quant.src_zero), ONE(conv.quant.filter_zero), ONE(conv.quant.dst_zero),
    ONE(conv.quant.requant),

    MANY(pool.window), MANY(pool.stride), MANY(pool.dilation), MANY(pool.pad_begin),
    MANY(pool.pad_end), MANY(pool.out), ONE(pool.mode), ONE(pool.ceil), ONE(pool.index),
    ONE(pool.ties), ONE(pool.zero), ONE(pool.max_init), ONE(pool.divisor), ONE(pool.channels),
    ONE(pool.clamp.has_min), ONE(pool.clamp.has_max), ONE(pool.clamp.min), ONE(pool.clamp.max),

    ONE(elemwise.fn), ONE(elemwise.axes), ONE(elemwise.reduction), ONE(elemwise.alpha),
    ONE(elemwise.clamp.has_min), ONE(elemwise.clamp.has_max), ONE(elemwise.clamp.min),
    ONE(elemwise.clamp.max),

    ONE(quant.a_scale), ONE(quant.b_scale), ONE(quant.dst_scale), ONE(quant.a_zero),
    ONE(quant.b_zero), ONE(quant.dst_zero), ONE(quant.requant),

    ONE(options.math), ONE(options.round), ONE(options.nan), ONE(options.acc),
    ONE(options.operands), ONE(options.ftz), ONE(options.transform), ONE(options.bound),
    ONE(options.depth), ONE(options.acc_bits), ONE(options.saturate),

    ONE(geometry.spatial_rank), ONE(geometry.batch), ONE(geometry.src_channels),
    ONE(geometry.dst_channels), ONE(geometry.groups),
    MANY(geometry.conv[0]), MANY(geometry.conv[1]), MANY(geometry.conv[2]),
    MANY(geometry.pool[0]), MANY(geometry.pool[1]), MANY(geometry.pool[2]),
    {0}};

static const struct member BUFFER_MEMBERS[] = {
    MEMBER("dtype", struct buffer, tensor.dtype), MEMBER("rank", struct buffer, tensor.rank),
    ARRAY("shape", struct buffer, tensor.shape), ARRAY("strides", struct buffer, tensor.strides),
    MEMBER("bytes", struct buffer, bytes), MEMBER("align", struct buffer, align),
    MEMBER("guard", struct buffer, guard), MEMBER("junk", struct buffer, junk),
    {0}};

/* The pointers to tensors, and to the elements of per-channel arrays. */
#define TENSOR(role) {#role, offsetof(struct stage, call.role), sizeof(void *), 1}
#define CHANNELS(array) {#array, offsetof(struct stage, conv.quant.array), sizeof(void *), 1}

static const struct member TENSORS[] = {
    TENSOR(src), TENSOR(filter), TENSOR(bias), TENSOR(residual), TENSOR(dst), TENSOR(index),
    TENSOR(dst_grad), TENSOR(src_grad), TENSOR(filter_grad), TENSOR(a), TENSOR(b), {0}};

static const struct member ARRAYS[] = {
    CHANNELS(filter_scales), CHANNELS(filter_zeros), CHANNELS(multipliers), CHANNELS(shifts), {0}};
/* clang-format on */

struct server {
    const refops_backend *backend;
    const refops_target *target;
    bool is_open, has_ended;
    /* The frame that is being read, and then the one that is being written. */
    uint32_t unread, crc, wanted_crc, written;
    bool is_sending;
    /* The call. */
    unsigned char *free, *free_end;
    struct stage *stages[1 + REFOPS_MAX_STAGES];
    struct buffer *buffers; /* the inputs, and then the outputs */
    struct buffer workspace;
    refops_algorithm algorithm;
    bool is_misaligned, is_ready;
    refops_error error; /* the text of an answer */
};

/* ---- Bytes and text. */

static void fill(void *bytes, unsigned char value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((unsigned char *)bytes)[i] = value;
}

static void copy(void *to, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((unsigned char *)to)[i] = ((const unsigned char *)from)[i];
}

static size_t length_of(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

/* What follows `start` in the text; NULL if it does not start so. */
static const char *after(const char *text, const char *start)
{
    while (*start)
        if (*text++ != *start++)
            return NULL;
    return text;
}

static bool equal(const char *a, const char *b)
{
    const char *rest = after(a, b);
    return rest && !*rest;
}

/* Ends the text at its first `separator`, and returns that piece. *text moves on to the rest. */
static char *cut(char **text, char separator)
{
    char *piece = *text;
    while (**text && **text != separator)
        ++*text;
    if (**text)
        *(*text)++ = '\0';
    return piece;
}

static uint64_t number_in(const char *word)
{
    const bool is_negative = *word == '-';
    uint64_t number = 0;
    for (word += is_negative; *word >= '0' && *word <= '9'; word++)
        number = 10 * number + (unsigned)(*word - '0');
    return is_negative ? 0 - number : number;
}

/* The number in decimal, at the end of `digits`. */
static const char *decimal(char digits[11], size_t number)
{
    char *first = digits + 10;
    *first = '\0';
    for (uint32_t rest = (uint32_t)number; rest || !*first; rest /= 10)
        *--first = (char)('0' + rest % 10);
    return first;
}

static void append(char *text, size_t size, const char *more)
{
    size_t length = length_of(text);
    while (*more && length < size - 1)
        text[length++] = *more++;
    text[length] = '\0';
}

static void say(struct server *server, const char *text)
{
    append(server->error.message, sizeof server->error.message, text);
}

static void say_number(struct server *server, size_t number)
{
    char digits[11];
    say(server, decimal(digits, number));
}

/* zlib's CRC-32, four bits at a time. */
static uint32_t crc_of(uint32_t crc, const void *bytes, size_t count)
{
    static const uint32_t STEPS[16] = {0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac,
                                       0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c,
                                       0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c,
                                       0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c};
    crc = ~crc;
    for (size_t i = 0; i < count; i++) {
        crc ^= ((const unsigned char *)bytes)[i];
        crc = crc >> 4 ^ STEPS[crc & 15];
        crc = crc >> 4 ^ STEPS[crc & 15];
    }
    return ~crc;
}

/* ---- Frames. */

static bool read_all(struct server *server, void *bytes, size_t count)
{
    for (size_t done = 0; done < count && !server->has_ended;) {
        const size_t got =
            server->target->read(server->target->user, (char *)bytes + done, count - done);
        server->has_ended = got == 0 || got > count - done;
        done += got;
    }
    return !server->has_ended;
}

/* Skips all that is no frame's head, such as the rest of one that began before a reset. Returns the
 * frame's kind, or NULL if the host has gone. */
static const char *read_head(struct server *server, char head[HEAD_SIZE])
{
    static const char MARK[] = "refops ";
    char byte;
    for (size_t matched = 0; MARK[matched];) {
        if (!read_all(server, &byte, 1))
            return NULL;
        matched = byte == MARK[matched] ? matched + 1 : byte == MARK[0];
    }
    size_t length = 0;
    while (length < HEAD_SIZE - 1 && read_all(server, &byte, 1) && byte != '\n')
        head[length++] = byte;
    head[length] = '\0';
    const char *kind = cut(&head, ' ');
    server->unread = (uint32_t)number_in(cut(&head, ' '));
    server->wanted_crc = (uint32_t)number_in(head);
    server->crc = 0;
    return server->has_ended ? NULL : kind;
}

static bool read_body(struct server *server, void *bytes, size_t count)
{
    if (count > server->unread || !read_all(server, bytes, count))
        return false;
    server->unread -= (uint32_t)count;
    server->crc = crc_of(server->crc, bytes, count);
    return true;
}

/* Reads what is left of the frame, and says whether all of it arrived as it was sent. */
static bool finish_reading(struct server *server)
{
    char bytes[32];
    while (server->unread)
        if (!read_body(server, bytes, server->unread < 32 ? (size_t)server->unread : 32))
            return false;
    return server->crc == server->wanted_crc;
}

static void put(struct server *server, const void *bytes, size_t count)
{
    if (!server->is_sending) {
        server->written += (uint32_t)count;
        server->crc = crc_of(server->crc, bytes, count);
    } else if (count) {
        server->target->write(server->target->user, bytes, count);
    }
}

static void put_text(struct server *server, const char *text)
{
    put(server, text, length_of(text));
}

/* The body is made twice: first for its length and CRC, which go in the head. */
static void answer(struct server *server, const char *kind, void (*put_body)(struct server *))
{
    server->written = server->crc = 0;
    server->is_sending = false;
    put_body(server);
    char head[HEAD_SIZE], digits[11];
    head[0] = '\0';
    append(head, HEAD_SIZE, "refops ");
    append(head, HEAD_SIZE, kind);
    append(head, HEAD_SIZE, " ");
    append(head, HEAD_SIZE, decimal(digits, server->written));
    append(head, HEAD_SIZE, " ");
    append(head, HEAD_SIZE, decimal(digits, server->crc));
    append(head, HEAD_SIZE, "\n");
    server->is_sending = true;
    put_text(server, head);
    put_body(server);
}

static void put_message(struct server *server)
{
    server->error.message[sizeof server->error.message - 1] = '\0';
    put_text(server, server->error.message);
}

static void answer_status(struct server *server, int status)
{
    answer(server, status == REFOPS_UNSUPPORTED ? "declined" : "error", put_message);
}

static int fail(struct server *server, int status, const char *why)
{
    say(server, why);
    return status;
}

static int damaged(struct server *server)
{
    return fail(server, REFOPS_IO_ERROR, "a frame was damaged on its way to the target");
}

/* ---- hello: the backend's description. */

/* A line of that name for each line of the text. */
static void put_lines(struct server *server, const char *name, const char *text)
{
    while (text) {
        size_t length = 0;
        while (text[length] && text[length] != '\n')
            length++;
        put_text(server, name);
        put(server, text, length);
        put_text(server, "\n");
        text = text[length] ? text + length + 1 : NULL;
    }
}

static void put_needs(struct server *server, unsigned attributes, size_t alignment)
{
    char digits[11];
    if (attributes & REFOPS_REPRODUCIBLE)
        put_text(server, "reproducible 1\n");
    if (attributes & REFOPS_NAIVE)
        put_text(server, "naive 1\n");
    if (attributes & REFOPS_STRIDED)
        put_text(server, "strided 1\n");
    if (alignment)
        put_lines(server, "alignment ", decimal(digits, alignment));
}

static void put_description(struct server *server)
{
    const refops_backend *backend = server->backend;
    put_text(server, "version 1\n");
    put_lines(server, "name ", backend->name);
    put_lines(server, "accepts ", backend->accepts);
    put_lines(server, "allow ", backend->allow);
    put_needs(server, backend->attributes, backend->alignment);
    for (size_t i = 0; i < backend->algorithm_count; i++) {
        const refops_algorithm *algorithm = &backend->algorithms[i];
        put_lines(server, "algorithm ", algorithm->name ? algorithm->name : "");
        put_lines(server, "accepts ", algorithm->accepts);
        put_lines(server, "allow ", algorithm->allow);
        put_needs(server, algorithm->attributes, algorithm->alignment);
    }
}

static void greet(struct server *server)
{
    const refops_backend *backend = server->backend;
    int status = finish_reading(server) ? REFOPS_OK : damaged(server);
    if (status == REFOPS_OK && !server->is_open && backend->open)
        status = backend->open(backend->user, &server->error);
    server->is_open |= status == REFOPS_OK;
    if (status == REFOPS_OK)
        answer(server, "backend", put_description);
    else
        answer_status(server, status);
}

/* ---- call: from its text to a refops_call, with a place for each buffer. */

/* These take from the bottom and from the top. NULL if there is no room. */

static unsigned char *take(struct server *server, uint64_t bytes, size_t alignment)
{
    const size_t room = (size_t)(server->free_end - server->free);
    const size_t gap = (0 - (size_t)(uintptr_t)server->free) & (alignment - 1);
    if (gap > room || bytes > room - gap)
        return NULL;
    server->free += gap + (size_t)bytes;
    return server->free - (size_t)bytes;
}

static void *take_zeroed(struct server *server, size_t bytes)
{
    const size_t room = (size_t)(server->free_end - server->free);
    const size_t gap = (size_t)((uintptr_t)server->free_end - bytes) & (_Alignof(max_align_t) - 1);
    if (gap > room || bytes > room - gap)
        return NULL;
    server->free_end -= gap + bytes;
    fill(server->free_end, 0, bytes);
    return server->free_end;
}

static int too_large(struct server *server)
{
    say(server, "it needs more than the target's ");
    say_number(server, server->target->memory_bytes);
    return fail(server, REFOPS_UNSUPPORTED, " bytes of memory");
}

static int unknown(struct server *server, const char *name)
{
    say(server, "its refops_target.c is too old for ");
    return fail(server, REFOPS_UNSUPPORTED, name);
}

static const struct member *find_member(const struct member *members, const char *name)
{
    while (members->name && !equal(members->name, name))
        members++;
    return members->name ? members : NULL;
}

static void set_member(void *object, const struct member *member, char *words)
{
    for (size_t i = 0; i < member->count; i++) {
        const uint64_t number = number_in(cut(&words, ' '));
        copy((char *)object + member->offset + i * member->size, &number, member->size);
    }
}

/* Makes that stage, and those before it, if need be. NULL if there is no room. */
static struct stage *stage_numbered(struct server *server, size_t number)
{
    for (size_t i = 0; i <= number; i++) {
        if (server->stages[i])
            continue;
        struct stage *stage = server->stages[i] = take_zeroed(server, sizeof *stage);
        if (!stage)
            return NULL;
        stage->call.pool = &stage->pool;
        stage->call.elemwise = &stage->elemwise;
        stage->call.geometry = &stage->geometry;
        if (i > 0) {
            server->stages[i - 1]->call.then = &stage->call;
        } else {
            stage->call.conv = &stage->conv;
            stage->call.options = &stage->options;
        }
    }
    return server->stages[number];
}

/* The number in "then2.op", or else 0. *name moves past it. */
static size_t skip_stage_number(const char **name)
{
    const char *rest = after(*name, "then");
    if (!rest || rest[0] < '1' || rest[0] > '0' + REFOPS_MAX_STAGES || rest[1] != '.')
        return 0;
    *name = rest + 2;
    return (size_t)(rest[0] - '0');
}

static struct buffer *add_buffer(struct server *server, const char *name, bool is_input)
{
    struct buffer **last = &server->buffers;
    while (*last)
        last = &(*last)->next;
    *last = take_zeroed(server, sizeof **last);
    if (*last) {
        (*last)->name = name;
        (*last)->is_input = is_input;
    }
    return *last;
}

/* A line such as "src.shape 1 8 8 3". False if it is of no buffer. */
static bool read_buffer_line(struct server *server, const char *name, char *words)
{
    for (struct buffer *buffer = server->buffers; buffer; buffer = buffer->next) {
        const char *rest = after(name, buffer->name);
        if (!rest || *rest++ != '.')
            continue;
        const struct member *member = find_member(BUFFER_MEMBERS, rest);
        if (member)
            set_member(buffer, member, words);
        else if (equal(rest, "layout"))
            buffer->tensor.layout = words;
        return member || equal(rest, "layout");
    }
    return false;
}

static void choose_algorithm(struct server *server, uint64_t index)
{
    const refops_backend *backend = server->backend;
    refops_algorithm *algorithm = &server->algorithm;
    if (index < backend->algorithm_count) {
        copy(algorithm, &backend->algorithms[index], sizeof *algorithm);
    } else if (index == 0) {
        algorithm->run = backend->run;
        algorithm->user = backend->user;
    }
    if (!algorithm->alignment)
        algorithm->alignment = backend->alignment;
    if (!algorithm->read_slack)
        algorithm->read_slack = backend->read_slack;
}

static int read_line(struct server *server, const char *name, char *words)
{
    if (equal(name, "algorithm")) {
        choose_algorithm(server, number_in(words));
        return REFOPS_OK;
    }
    if (equal(name, "misaligned")) {
        server->is_misaligned = number_in(words);
        return REFOPS_OK;
    }
    if (equal(name, "inputs") || equal(name, "outputs")) {
        while (*words)
            if (!add_buffer(server, cut(&words, ' '), equal(name, "inputs")))
                return too_large(server);
        return REFOPS_OK;
    }
    if (read_buffer_line(server, name, words))
        return REFOPS_OK;

    const char *path = name;
    struct stage *stage = stage_numbered(server, skip_stage_number(&path));
    const struct member *member = find_member(STAGE_MEMBERS, path);
    if (!stage)
        return too_large(server);
    if (after(path, "quant."))
        stage->call.quant = &stage->quant;
    if (member)
        set_member(stage, member, words);
    /* A later line without a dot changes no result, and may be passed over. */
    while (*path && *path != '.')
        path++;
    return member || !*path ? REFOPS_OK : unknown(server, name);
}

/* Sets the pointer through which the kernel finds the buffer: to its tensor, or to its elements. */
static int attach(struct server *server, struct buffer *buffer)
{
    const char *name = buffer->name;
    struct stage *stage = server->stages[skip_stage_number(&name)];
    const struct member *tensor = find_member(TENSORS, name), *array = find_member(ARRAYS, name);
    if (!stage || (!tensor && !array))
        return unknown(server, buffer->name);
    const void *address = tensor ? (void *)&buffer->tensor : buffer->data;
    copy((char *)stage + (tensor ? tensor : array)->offset, (void *)&address, sizeof address);
    return REFOPS_OK;
}

static bool place(struct server *server, struct buffer *buffer)
{
    const size_t share = server->target->memory_bytes / 128;
    const size_t guard = share < LEAST_GUARD  ? LEAST_GUARD
                         : share > MOST_GUARD ? MOST_GUARD
                                              : share;
    const size_t align = (size_t)buffer->align;
    buffer->low = take(server, guard, 1);
    if (!buffer->low || !take(server, server->is_misaligned ? align : 0,
                              2 * align > WELL_ALIGNED ? 2 * align : WELL_ALIGNED))
        return false;
    buffer->tensor.data = buffer->data = take(server, (uint64_t)buffer->bytes, 1);
    const bool fits = buffer->data && take(server, guard + server->algorithm.read_slack, 1);
    buffer->high = server->free;
    return fits;
}

static int place_workspace(struct server *server, refops_call *call)
{
    struct buffer *workspace = &server->workspace;
    const size_t least = _Alignof(max_align_t), wanted = server->algorithm.alignment;
    fill(workspace, 0, sizeof *workspace);
    workspace->name = "the workspace";
    workspace->bytes = (int64_t)call->workspace_bytes;
    workspace->align = (int64_t)(wanted > least ? wanted : least);
    workspace->guard = WORKSPACE_GUARD;
    if (call->workspace_bytes && !place(server, workspace))
        return too_large(server);
    call->workspace = workspace->data;
    return REFOPS_OK;
}

static int prepare(struct server *server)
{
    const refops_algorithm *algorithm = &server->algorithm;
    refops_call *call = &server->stages[0]->call;
    for (struct buffer *buffer = server->buffers; buffer; buffer = buffer->next) {
        const int status = place(server, buffer) ? attach(server, buffer) : too_large(server);
        if (status != REFOPS_OK)
            return status;
    }
    const char *refusal = algorithm->usable ? algorithm->usable(algorithm->user, call) : NULL;
    if (refusal)
        return fail(server, REFOPS_UNSUPPORTED, refusal);
    if (algorithm->workspace_size)
        call->workspace_bytes = algorithm->workspace_size(algorithm->user, call);
    return place_workspace(server, call);
}

static int read_call(struct server *server)
{
    server->free = server->target->memory;
    server->free_end = server->free + server->target->memory_bytes;
    server->buffers = NULL;
    server->is_misaligned = false;
    fill((void *)server->stages, 0, sizeof server->stages);
    fill(&server->algorithm, 0, sizeof server->algorithm);

    const size_t length = (size_t)server->unread;
    char *text =
        server->unread < server->target->memory_bytes ? take_zeroed(server, length + 1) : NULL;
    if (text)
        read_body(server, text, length);
    if (!finish_reading(server))
        return damaged(server);
    int status = text && stage_numbered(server, 0) ? REFOPS_OK : too_large(server);
    while (status == REFOPS_OK && *text) {
        char *words = cut(&text, '\n');
        const char *name = cut(&words, ' ');
        status = read_line(server, name, words);
    }
    if (status != REFOPS_OK)
        return status;
    if (!server->algorithm.run)
        return fail(server, REFOPS_BAD_INPUT, "the algorithm has no run function");
    return prepare(server);
}

static void take_call(struct server *server)
{
    const int status = read_call(server);
    server->is_ready = status == REFOPS_OK;
    if (server->is_ready)
        answer(server, "ready", put_message);
    else
        answer_status(server, status);
}

/* ---- run: data, junk and guards; the kernel; and what it did. */

static void set_guards(const struct buffer *buffer)
{
    unsigned char *end = buffer->data + (size_t)buffer->bytes;
    fill(buffer->low, (unsigned char)buffer->guard, (size_t)(buffer->data - buffer->low));
    fill(end, (unsigned char)buffer->guard, (size_t)(buffer->high - end));
}

static void repeat(const struct buffer *buffer, const unsigned char *junk, size_t junk_bytes)
{
    for (size_t i = 0, k = 0; i < (size_t)buffer->bytes; i++, k = k + 1 < junk_bytes ? k + 1 : 0)
        buffer->data[i] = junk[k];
}

static bool read_buffers(struct server *server)
{
    for (struct buffer *buffer = server->buffers; buffer; buffer = buffer->next) {
        const size_t count = (size_t)(buffer->is_input ? buffer->bytes : buffer->junk);
        if (count > (size_t)buffer->bytes || !read_body(server, buffer->data, count))
            return false;
        buffer->crc = server->crc;
        set_guards(buffer);
        if (!buffer->is_input)
            repeat(buffer, buffer->data, count);
        if (!buffer->next && server->workspace.data) {
            set_guards(&server->workspace);
            repeat(&server->workspace, buffer->data, count);
        }
    }
    return server->unread == 0;
}

static bool guards_are_intact(struct server *server, const struct buffer *buffer)
{
    const unsigned char *end = buffer->data + (size_t)buffer->bytes, *first = NULL;
    size_t count = 0;
    for (const unsigned char *byte = buffer->low; byte < buffer->high;
         byte = byte + 1 == buffer->data ? end : byte + 1)
        if (*byte != (unsigned char)buffer->guard && count++ == 0)
            first = byte;
    if (!first)
        return true;
    server->error.message[0] = '\0';
    say_number(server, count);
    say(server, count == 1 ? " guard byte was" : " guard bytes were");
    say(server, " overwritten, starting ");
    if (first != end)
        say_number(server, (size_t)(first < end ? buffer->data - first : first - end));
    say(server, first < end    ? " bytes before the start of "
                : first == end ? "just past the end of "
                               : " bytes past the end of ");
    say(server, buffer->name);
    return false;
}

/* A long overrun reaches its neighbours too, so what the kernel should write is looked at first. */
static bool memory_is_intact(struct server *server)
{
    for (const struct buffer *buffer = server->buffers; buffer; buffer = buffer->next)
        if (!buffer->is_input && !guards_are_intact(server, buffer))
            return false;
    if (server->workspace.data && !guards_are_intact(server, &server->workspace))
        return false;
    uint32_t crc = 0;
    for (const struct buffer *input = server->buffers; input && input->is_input;
         input = input->next) {
        if (!guards_are_intact(server, input))
            return false;
        crc = crc_of(crc, input->data, (size_t)input->bytes);
        if (crc != input->crc) {
            server->error.message[0] = '\0';
            say(server, "the input ");
            say(server, input->name);
            say(server, " was changed");
            return false;
        }
    }
    return true;
}

static void put_outputs(struct server *server)
{
    for (const struct buffer *buffer = server->buffers; buffer; buffer = buffer->next)
        if (!buffer->is_input)
            put(server, buffer->data, (size_t)buffer->bytes);
}

static void run_call(struct server *server)
{
    const bool is_whole = server->is_ready && read_buffers(server);
    const int status = finish_reading(server) && is_whole
                           ? server->algorithm.run(server->algorithm.user, &server->stages[0]->call,
                                                   &server->error)
                           : damaged(server);
    if ((status == REFOPS_OK || status == REFOPS_UNSUPPORTED) && !memory_is_intact(server))
        answer(server, "memory", put_message);
    else if (status == REFOPS_OK)
        answer(server, "done", put_outputs);
    else
        answer_status(server, status);
}

void refops_serve(const refops_backend *backend, const refops_target *target)
{
    struct server server;
    fill(&server, 0, sizeof server);
    server.backend = backend;
    server.target = target;
    char head[HEAD_SIZE];
    for (const char *kind; (kind = read_head(&server, head)) && !equal(kind, "bye");) {
        server.error.message[0] = '\0';
        if (equal(kind, "hello")) {
            greet(&server);
        } else if (equal(kind, "call")) {
            take_call(&server);
        } else if (equal(kind, "run")) {
            run_call(&server);
        } else {
            finish_reading(&server);
            answer_status(&server, damaged(&server));
        }
    }
    if (server.is_open && backend->close)
        backend->close(backend->user);
}
