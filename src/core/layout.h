/* Layouts: the axes in stored order, then any blocks, innermost last ("nhwc", "oihw4i4o"). */
#ifndef REFOPS_CORE_LAYOUT_H
#define REFOPS_CORE_LAYOUT_H

#include "core/shape.h"

/* Images are logically N,C,D,H,W and filters O,I,D,H,W, with unused axes of size 1.
 * A filter's O counts the output channels of all groups, its I the input channels of one.
 * That of a transposed convolution is the other way round: see layout_transposed. */
enum { AXIS_N = 0, AXIS_C = 1, AXIS_O = 0, AXIS_I = 1, AXIS_D, AXIS_H, AXIS_W, LOGICAL_RANK };

enum layout_kind { LAYOUT_IMAGE, LAYOUT_FILTER };

enum { LAYOUT_NAME_SIZE = 64 };

struct layout {
    char name[LAYOUT_NAME_SIZE]; /* spelt in full; empty for a tensor that has no layout */
    int rank;                    /* stored axes, blocks included */
    int spatial_rank;
    char letter[REFOPS_MAX_RANK];
    int64_t block[REFOPS_MAX_RANK]; /* the size of a block; 0 for an outer axis */
    bool transposed;
};

/* Messages start with `key`. */
refops_status layout_parse(const char *text, enum layout_kind kind, const char *key,
                           struct layout *layout, refops_error *error);

/* ncw, nchw or ncdhw. */
struct layout layout_default_image(int spatial_rank);

/* The filter layout that goes with an image layout: ohwi for channels-last, else oihw. For a
 * transposed convolution they are ihwo and iohw. */
struct layout layout_default_filter(const struct layout *image, bool transposed);

/* A transposed convolution is the gradient of a convolution from its dst to its src, and has that
 * one's filter. So its layout keeps its name, while o and i change places in `letter`. */
struct layout layout_transposed(struct layout layout);
char layout_spelling(const struct layout *layout, char letter); /* as its name has it */

bool layout_has_groups(const struct layout *layout);

/* Puts a g axis in front. False if there is one already, or no room. */
bool layout_add_groups(struct layout *layout);

/* The logical axis that a letter belongs to; g and o both belong to AXIS_O. */
int layout_logical_axis(char letter);

/* The letters whose last block may be padded. A filter's i counts as c. */
enum channel_letter { LETTER_G, LETTER_O, LETTER_C, CHANNEL_LETTERS };

/* CHANNEL_LETTERS for n, d, h and w. */
enum channel_letter channel_letter_of(char letter);

/* The product of a letter's blocks: its stored size is a multiple of this. */
int64_t layout_block_size(const struct layout *layout, char letter);

/* A letter's size in a tensor with these logical sizes. `groups` matters only if there is a g. */
int64_t layout_letter_size(const struct layout *layout, char letter, const struct shape *logical,
                           int64_t groups);

/* Whether such a tensor's channels or groups end inside a block. */
bool layout_pads(const struct layout *layout, const struct shape *logical, int64_t groups);

/* Its stored shape. Fails, naming `key`, if another size is no multiple of its blocks. */
refops_status layout_stored_shape(const struct layout *layout, const struct shape *logical,
                                  int64_t groups, const char *key, struct shape *stored,
                                  refops_error *error);

#endif
