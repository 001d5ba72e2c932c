/* The same kernel, served by an ordinary program. */
#include "kernel.h"

#include <refops/target.h>
#include <stdio.h>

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

int main(void)
{
    static unsigned char memory[256 << 10];
    const refops_target target = {
        .read = receive, .write = send, .memory = memory, .memory_bytes = sizeof memory};
    refops_serve(&MY_BACKEND, &target);
    return 0;
}
