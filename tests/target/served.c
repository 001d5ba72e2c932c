/* Serves the plug-in that it is linked with, through refops_target.c. Its argument is the number of
 * bytes that the target has. */
#include <refops/target.h>

#include <stdio.h>
#include <stdlib.h>

static size_t receive(void *user, void *bytes, size_t count)
{
    (void)user;
    return fread(bytes, 1, count, stdin);
}

static void send(void *user, const void *bytes, size_t count)
{
    (void)user;
    fwrite(bytes, 1, count, stdout);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const size_t bytes = argc > 1 ? strtoul(argv[1], NULL, 10) : 1 << 16;
    const refops_target target = {receive, send, NULL, malloc(bytes), bytes};
    refops_serve(refops_plugin_v1(), &target);
    free(target.memory);
    return 0;
}
