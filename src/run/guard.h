/* One buffer of a call, placed among guard bytes, and what the kernel did to it. */
#ifndef REFOPS_RUN_GUARD_H
#define REFOPS_RUN_GUARD_H

#include "core/view.h"
#include "run/arena.h"
#include "run/runs.h"

enum { JUNK_PERIOD = 61 }; /* elements; a prime, so that it lines up with no tile */

/* What an algorithm was promised. */
struct promise {
    size_t alignment; /* at least that of an element */
    size_t slack;     /* readable bytes after the end */
    size_t guard;     /* bytes on each side, in whole pages; 0 for the usual few */
};

/* Plain data. Every byte of the block that is no element holds `guard`. */
struct guarded {
    int buffer;
    struct block block;   /* NULL bytes: the call has no such buffer */
    size_t start, length; /* the elements lie in bytes [start, start + length) of the block */
    unsigned char guard;
    size_t element_bytes;
    struct shape shape;
    int64_t strides[REFOPS_MAX_RANK];
};

/* The stored axis along which an input repeats under STRIDES_ZERO, or -1. */
int guard_repeating_axis(const struct view *input);

unsigned char guard_byte(const struct dtype *type, bool is_input);

/* Places a copy of the dense `contents` as the run says. */
refops_status guard_tensor(struct guarded *guarded, struct arena *arena, const struct run *run,
                           const struct view *contents, bool is_input, struct promise promise,
                           refops_error *error);

/* Places a workspace full of junk. */
refops_status guard_workspace(struct guarded *guarded, struct arena *arena, const struct run *run,
                              size_t bytes, size_t alignment, refops_error *error);

static inline void *guarded_data(const struct guarded *guarded)
{
    return guarded->block.bytes + guarded->start;
}

/* Fills a dense view with values that no output should depend on. */
void fill_with_junk(const struct view *view, bool nan_junk);

/* Copies the elements out, densely. */
void guard_fetch(const struct guarded *guarded, void *dense);

/* These return false, and say what was written where, unless all is as it was placed.
 * guard_intact wipes the elements, so call it last. */
bool guard_unchanged(const struct guarded *guarded, const void *dense, refops_error *finding);
bool guard_intact(const struct guarded *guarded, refops_error *finding);

struct place_text {
    char text[96];
};

/* "4 bytes past the end of src", for an address in or near the block; otherwise "". */
struct place_text guard_place(const struct guarded *guarded, uintptr_t address);

/* Whether the address is in the block or its protected pages. Safe in a signal handler. */
bool guard_surrounds(const struct guarded *guarded, uintptr_t address);

#endif
