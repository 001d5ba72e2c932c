/* All else that a bare Cortex-M55 needs to serve the kernel: start-up code, and a link. Here that
 * is semihosting, by which an emulator or a debug probe lends the target its standard streams. */
#include "kernel.h"

#include <refops/target.h>

enum { SYS_OPEN = 1, SYS_WRITE0 = 4, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT_EXTENDED = 0x20 };
enum { MODE_READ = 1, MODE_WRITE = 5, APPLICATION_EXIT = 0x20026 };

static uintptr_t semihost(uintptr_t operation, const void *arguments)
{
    register uintptr_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static uintptr_t input, output;

/* SYS_READ and SYS_WRITE return how many bytes they did not move. */
static size_t receive(void *user, void *bytes, size_t count)
{
    (void)user;
    return count - semihost(SYS_READ, (uintptr_t[]){input, (uintptr_t)bytes, count});
}

static void send(void *user, const void *bytes, size_t count)
{
    (void)user;
    const uintptr_t end = (uintptr_t)bytes + count;
    while (count)
        count = semihost(SYS_WRITE, (uintptr_t[]){output, end - count, count});
}

static void stop(uintptr_t status)
{
    semihost(SYS_EXIT_EXTENDED, (uintptr_t[]){APPLICATION_EXIT, status});
}

/* Without this, a fault would look like a hang. */
static void on_fault(void)
{
    semihost(SYS_WRITE0, "hard fault\n");
    stop(1);
}

/* qemu loads .data and clears .bss; on a board, its own start-up code does. */
static void on_reset(void)
{
    static unsigned char memory[256 << 10];
    static const refops_target target = {
        .read = receive, .write = send, .memory = memory, .memory_bytes = sizeof memory};
    input = semihost(SYS_OPEN, (uintptr_t[]){(uintptr_t) ":tt", MODE_READ, 3});
    output = semihost(SYS_OPEN, (uintptr_t[]){(uintptr_t) ":tt", MODE_WRITE, 3});
    refops_serve(&MY_BACKEND, &target);
    stop(0);
}

/* Turns the FPU and Helium on, in CPACR, before any compiled code can use them. */
__attribute__((naked)) static void start(void)
{
    __asm__(
        "ldr r0, =0xe000ed88; mov r1, #0xf00000; str r1, [r0]; dsb; isb; b %c0" ::"i"(on_reset));
}

/* Reset, NMI and hard fault. m55.ld puts the top of the stack before them. */
__attribute__((section(".vectors"), used)) static void (*const VECTORS[])(void) = {start, on_fault,
                                                                                   on_fault};
