#include "cli/backends.h"

#include "backend/builtin.h"
#include "case/spec.h"
#include "core/error.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if REFOPS_PLUGINS
#include <dlfcn.h>

static refops_status load_plugin(const char *name, const refops_backend **backend,
                                 refops_error *error)
{
    /* Without a slash, dlopen would search the system's libraries. */
    char path[CASE_PATH_SIZE * 4];
    snprintf(path, sizeof path, "%s%s", strchr(name, '/') ? "" : "./", name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return bad_input(error, "--backend: cannot load the plug-in: %s", dlerror());
    const void *symbol = dlsym(library, "refops_plugin_v1");
    if (!symbol)
        return bad_input(error,
                         "--backend: %s is no plug-in: it does not export refops_plugin_v1, as "
                         "refops/backend.h declares it",
                         name);
    const refops_backend *(*describe)(void);
    memcpy(&describe, &symbol, sizeof describe);
    *backend = describe();
    return REFOPS_OK;
}

#else

static refops_status load_plugin(const char *name, const refops_backend **backend,
                                 refops_error *error)
{
    (void)backend;
    return bad_input(error,
                     "--backend: this refops was built with PLUGINS=0 and cannot load %s; link the "
                     "backend with refops_main",
                     name);
}

#endif

refops_status backends_find(const char *name, const refops_backend **backend, refops_error *error)
{
    for (const struct builtin_backend *builtin = BUILTIN_BACKENDS; builtin->summary; builtin++)
        if (strcmp(builtin->backend.name, name) == 0) {
            *backend = &builtin->backend;
            return REFOPS_OK;
        }
    if (access(name, F_OK) != 0)
        return bad_input(error, "--backend: %s is no file, and no name from `refops list backends`",
                         name);
    return load_plugin(name, backend, error);
}

void backends_list(void)
{
    for (const struct builtin_backend *builtin = BUILTIN_BACKENDS; builtin->summary; builtin++)
        printf("  %-10s %s; one algorithm of that name\n", builtin->backend.name, builtin->summary);
    printf("  %-10s a plug-in; `refops check --backend PATH --list` shows its algorithms\n",
           "PATH");
}
