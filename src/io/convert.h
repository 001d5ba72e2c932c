/* Changing dtype without changing any value. */
#ifndef REFOPS_IO_CONVERT_H
#define REFOPS_IO_CONVERT_H

#include "core/dtype.h"

/* Whether elements of `from` are those of `to` as they stand: the same type, or integers that hold
 * the bits of a float that NumPy lacks, such as bf16. */
bool convert_is_copy(const struct dtype *from, const struct dtype *to);

/* Returns how many elements it converted: `count`, or the position of the first that is not
 * exactly a value of `to`. */
int64_t convert_exactly(const struct dtype *from, const void *source, const struct dtype *to,
                        void *target, int64_t count);

struct number_text {
    char text[32];
};

/* The fewest digits that read back as the same value of the type: "0.1", "-inf", "nan", "255". */
struct number_text number_text(const struct dtype *type, double value);

/* The same for a stored element, with every digit of a 64-bit integer. */
struct number_text element_text(const struct dtype *type, const void *element);

#endif
