/* Numbers and coordinates as explanations spell them. */
#ifndef REFOPS_EXPLAIN_TEXT_H
#define REFOPS_EXPLAIN_TEXT_H

#include "core/view.h"
#include "numeric/range.h"

/* Use as f(...).text inside one expression. What does not fit is cut off. */
struct text {
    char text[512];
};

__attribute__((format(printf, 1, 2))) struct text text_of(const char *format, ...);
__attribute__((format(printf, 2, 3))) void text_add(struct text *text, const char *format, ...);

/* A value of the dtype. A narrower float gets the digits of an f32, so that arithmetic on the
 * printed numbers comes out right. */
struct text typed_text(const struct dtype *type, double value);

/* A product or an exact sum: the digits that identify the double. */
struct text double_text(double value);

/* About four digits, for pictures. */
struct text brief_text(const struct dtype *type, double value);

/* "only 3", "[2.5, 3.5] or nan", "anything". */
struct text range_text(const struct dtype *type, struct range range);

/* The logical axes of a view that users see: those that a 1-D or 2-D case lacks are left out. */
struct axes {
    int count;
    int number[REFOPS_MAX_RANK];
    char letter[REFOPS_MAX_RANK]; /* 0 if the tensor has no layout */
};

struct axes axes_of(const struct view *view);

/* "src[0,1,2,3]" */
struct text element_name(const char *name, const struct view *view, const int64_t *at);

/* "n=1 c=3 h=8 w=8", or "2x3" for a tensor without a layout. */
struct text sizes_text(const struct view *view);

#endif
