/* A backend that knows only the first release, and aborts on a call that holds anything later.
 * It is built against that release's headers, in which every later field lies in `reserved`.
 * Never teach it a new feature.
 *
 *     first_backend ACCEPTS OPTION...    is `refops check`; an empty ACCEPTS is NULL
 *     first_backend ACCEPTS --registry   runs each line of the standard input through a registry */
#include <refops.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(bool known, const char *what)
{
    if (!known) {
        fprintf(stderr, "the first release knew nothing of this %s\n", what);
        abort();
    }
}

static void require_zeros(const int64_t *reserved, size_t bytes, const char *what)
{
    for (size_t i = 0; i < bytes / sizeof *reserved; i++)
        require(reserved[i] == 0, what);
}

#define UP_TO(field, last) require((unsigned)(field) <= (unsigned)(last), #field)
#define NONE_RESERVED(owner)                                                                       \
    require_zeros((owner).reserved, sizeof(owner).reserved, #owner " field")

static void inspect_tensors(const refops_call *call)
{
    /* One letter for each of `tensors`, and the letters that each operator has. */
    static const char LETTERS[] = "sfcrdiDSFab";
    static const char *const OF_OPERATOR[] = {"sfcrd", "DfcS", "sDF", "sdi", "siDS", "sfcd", "abd"};
    const refops_tensor *tensors[] = {
        call->src,      call->filter,   call->bias,        call->residual, call->dst, call->index,
        call->dst_grad, call->src_grad, call->filter_grad, call->a,        call->b};
    for (size_t i = 0; LETTERS[i]; i++) {
        const refops_tensor *tensor = tensors[i];
        if (!tensor)
            continue;
        require(strchr(OF_OPERATOR[call->op], LETTERS[i]), "tensor of the operator");
        UP_TO(tensor->dtype, tensor == call->index ? REFOPS_U64 : REFOPS_I32);
        NONE_RESERVED(*tensor);
    }
}

static void inspect_conv(const refops_conv_params *conv)
{
    UP_TO(conv->padding, REFOPS_PAD_EXPLICIT);
    UP_TO(conv->flip, 1);
    UP_TO(conv->act, REFOPS_HSWISH);
    UP_TO(conv->quant.requant, REFOPS_REQUANT_FIXED_DOUBLE);
    NONE_RESERVED(conv->quant);
    NONE_RESERVED(*conv);
}

static void inspect_pool(const refops_pool_params *pool)
{
    UP_TO(pool->mode, REFOPS_POOL_AVG_EXCLUDE_PAD);
    UP_TO(pool->padding, REFOPS_PAD_EXPLICIT);
    UP_TO(pool->ceil, 1);
    UP_TO(pool->index, REFOPS_INDEX_WINDOW);
    UP_TO(pool->ties, REFOPS_TIES_ANY);
    NONE_RESERVED(*pool);
}

static void inspect_options(const refops_options *options)
{
    UP_TO(options->math, REFOPS_MATH_SEQUENTIAL);
    UP_TO(options->round, REFOPS_ROUND_ZERO);
    UP_TO(options->nan, REFOPS_NAN_ANY);
    UP_TO(options->acc, REFOPS_ACC_BF16);
    UP_TO(options->operands, REFOPS_OPERANDS_F16);
    UP_TO(options->ftz, 1);
    UP_TO(options->transform, REFOPS_TRANSFORM_ANY);
    NONE_RESERVED(*options);
}

static void inspect(const refops_call *call)
{
    UP_TO(call->op, REFOPS_ELEMWISE);
    NONE_RESERVED(*call);
    UP_TO(call->geometry->spatial_rank, 3);
    NONE_RESERVED(*call->geometry);
    inspect_tensors(call);
    inspect_options(call->options);
    if (call->conv)
        inspect_conv(call->conv);
    if (call->pool)
        inspect_pool(call->pool);
    if (call->elemwise) {
        UP_TO(call->elemwise->fn, REFOPS_ADD_SIGMOID);
        NONE_RESERVED(*call->elemwise);
    }
}

static const char *usable(void *user, const refops_call *call)
{
    (void)user;
    inspect(call);
    return NULL;
}

/* What matters here is the call, so the library itself computes the result. */
static int run(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    inspect(call);
    return (int)refops_compute(call, error);
}

static int dispatch_lines(const refops_backend *backend)
{
    refops_registry *registry = NULL;
    refops_error error;
    refops_status status = refops_registry_create(backend, 0, &registry, &error);
    long taken = 0, refused = 0;
    for (char line[4096]; status == REFOPS_OK && fgets(line, sizeof line, stdin);) {
        refops_case *test_case;
        const refops_call *call;
        status = refops_case_parse(line, NULL, &test_case, &error);
        if (status == REFOPS_OK)
            status = refops_case_load(test_case, NULL, &call, &error);
        if (status == REFOPS_OK)
            status = refops_registry_run(registry, call, NULL, &error);
        refops_case_free(test_case);
        taken += status == REFOPS_OK;
        refused += status == REFOPS_UNSUPPORTED;
        if (status == REFOPS_UNSUPPORTED)
            status = REFOPS_OK;
    }
    refops_registry_destroy(registry);
    if (status == REFOPS_OK)
        printf("%ld taken, %ld refused\n", taken, refused);
    else
        fprintf(stderr, "%s\n", error.message);
    return (int)status;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return REFOPS_BAD_INPUT;
    const refops_algorithm algorithm = {
        .size = sizeof algorithm, .name = "first", .usable = usable, .run = run};
    const refops_backend backend = {.size = sizeof backend,
                                    .name = "first",
                                    .accepts = argv[1][0] ? argv[1] : NULL,
                                    .algorithms = &algorithm,
                                    .algorithm_count = 1};
    if (strcmp(argv[2], "--registry") == 0)
        return dispatch_lines(&backend);
    argv[1] = argv[0];
    return refops_main(&backend, argc - 1, argv + 1);
}
