/* A plug-in with librefops.a inside it. Its algorithm convolves one image at a time, each by what
 * a registry of its own chooses. */
#include <refops.h>

static refops_registry *registry;

static const char *never(void *user, const refops_call *call)
{
    (void)user, (void)call;
    return "leaves everything to the fallback";
}

static int run(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    refops_tensor src = *call->src, dst = *call->dst;
    refops_call one_image = *call;
    one_image.src = &src;
    one_image.dst = &dst;
    src.shape[0] = dst.shape[0] = 1;
    refops_status status = REFOPS_OK;
    for (int64_t n = 0; n < call->geometry->batch && status == REFOPS_OK; n++) {
        src.data = (float *)call->src->data + n * src.strides[0];
        dst.data = (float *)call->dst->data + n * dst.strides[0];
        status = refops_registry_run(registry, &one_image, NULL, error);
    }
    return (int)status;
}

static int open_registry(void *user, refops_error *error)
{
    (void)user;
    const refops_algorithm unusable = {
        .size = sizeof unusable, .name = "unusable", .usable = never, .run = run};
    const refops_backend inner = {
        .size = sizeof inner, .name = "inner", .algorithms = &unusable, .algorithm_count = 1};
    return (int)refops_registry_create(&inner, REFOPS_REGISTRY_FALLBACK, &registry, error);
}

static void close_registry(void *user)
{
    (void)user;
    refops_registry_destroy(registry);
}

const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend nested = {.size = sizeof nested,
                                          .name = "nested",
                                          .accepts = "conv",
                                          .run = run,
                                          .attributes = REFOPS_STRIDED,
                                          .open = open_registry,
                                          .close = close_registry};
    return &nested;
}
