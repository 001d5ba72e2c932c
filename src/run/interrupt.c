#include "run/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <unistd.h>

enum { GRACE_SECONDS = 10 };

/* A signal handler takes no argument of ours. */
static atomic_int received;
static _Atomic pid_t forwarded_to;

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

static void replace_handlers(void (*before)(int), void (*after)(int))
{
    static const int SIGNALS[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof SIGNALS / sizeof *SIGNALS; i++) {
        struct sigaction current;
        if (sigaction(SIGNALS[i], NULL, &current) == 0 && current.sa_handler == before)
            handle(SIGNALS[i], after);
    }
}

static void die_of_received(int unused)
{
    (void)unused;
    handle(received, SIG_DFL);
    raise(received);
}

/* A second signal means nothing more: timeout(1) sends one to its child and one to the group. */
static void note(int number)
{
    if (received)
        return;
    received = number;
    handle(SIGALRM, die_of_received);
    alarm(GRACE_SECONDS);
}

static void forward(int number)
{
    const int saved = errno;
    kill(forwarded_to, number);
    errno = saved;
}

void interrupt_defer(void)
{
    replace_handlers(SIG_DFL, note);
}

bool is_interrupted(void)
{
    return received != 0;
}

void interrupt_deliver(void)
{
    replace_handlers(note, SIG_DFL);
    if (received)
        raise(received);
}

void interrupt_forget(void)
{
    replace_handlers(note, SIG_DFL);
    received = 0;
}

void interrupt_forward(pid_t child)
{
    forwarded_to = child;
    replace_handlers(SIG_DFL, forward);
}
