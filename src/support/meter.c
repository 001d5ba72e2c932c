#include "support/meter.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const double FIRST_DRAW = 0.5, REDRAW = 0.1; /* seconds */

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void draw(void *user, double done)
{
    struct meter *meter = user;
    if (!meter->on_terminal || seconds_now() < meter->next_draw)
        return;
    fprintf(stderr, "\r\033[K%s: %.0f%%", meter->label,
            100 * ((double)meter->step + done) / (double)meter->steps);
    if (meter->steps > 1)
        fprintf(stderr, " (%" PRId64 " of %" PRId64 ")", meter->step + 1, meter->steps);
    meter->drawn = true;
    meter->next_draw = seconds_now() + REDRAW;
}

void meter_start(struct meter *meter, const char *label, int64_t steps)
{
    *meter = (struct meter){.progress = {draw, meter},
                            .label = label,
                            .steps = steps,
                            .next_draw = seconds_now() + FIRST_DRAW,
                            .on_terminal = isatty(STDERR_FILENO)};
}

void meter_set_step(struct meter *meter, int64_t step)
{
    meter->step = step;
    draw(meter, 0);
}

void meter_erase(struct meter *meter)
{
    if (meter->drawn)
        fputs("\r\033[K", stderr);
    meter->drawn = false;
}
