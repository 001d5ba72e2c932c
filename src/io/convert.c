#include "io/convert.h"

#include "io/npy.h"
#include "numeric/round.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool convert_is_copy(const struct dtype *from, const struct dtype *to)
{
    const bool travels_as_bits = !to->is_integer && !to->npy_code;
    return from == to || (travels_as_bits && from->is_integer && from->bytes == to->bytes);
}

/* False for a 64-bit integer that `value`, its nearest double, does not equal. */
static bool loaded_exactly(const struct dtype *type, const void *element, double value)
{
    if (!type->is_integer || fabs(value) < 0x1p53)
        return true;
    const uint64_t bits = dtype_load_bits(type, element);
    if (type->storage == STORED_UNSIGNED)
        return value < 0x1p64 && (uint64_t)value == bits;
    return value < 0x1p63 && (uint64_t)(int64_t)value == bits;
}

static bool store_exactly(const struct dtype *type, void *element, double value)
{
    if (isfinite(value) ? value < type->lowest || value > type->highest : type->is_integer)
        return false;
    dtype_store(type, element, value);
    return isnan(value) || dtype_load(type, element) == value;
}

/* ml_dtypes saves a 4-bit integer as a void byte, whose high nibble is 0 whatever the sign. */
static double load_for(const struct dtype *from, const void *element, const struct dtype *to)
{
    const double value = dtype_load(from, element);
    const bool is_nibble = from == &NPY_BYTES && dtype_is_packed(to) && value < 16;
    return is_nibble ? dtype_load_at(to, element, 0) : value;
}

/* NumPy's default type to ours: the one conversion that large files commonly need. */
static int64_t f64_to_f32(const char *source, char *target, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        double value;
        memcpy(&value, source + i * 8, sizeof value);
        float narrowed = (float)value;
        if (narrowed != value) {
            if (!isnan(value))
                return i;
            narrowed = NAN;
        }
        memcpy(target + i * 4, &narrowed, sizeof narrowed);
    }
    return count;
}

int64_t convert_exactly(const struct dtype *from, const void *source, const struct dtype *to,
                        void *target, int64_t count)
{
    if (convert_is_copy(from, to)) {
        memcpy(target, source, (size_t)(count * to->bytes));
        return count;
    }
    if (from->id == REFOPS_F64 && to->id == REFOPS_F32)
        return f64_to_f32(source, target, count);
    for (int64_t i = 0; i < count; i++) {
        const char *element = (const char *)source + i * from->bytes;
        const double value = load_for(from, element, to);
        if (!loaded_exactly(from, element, value) ||
            !store_exactly(to, (char *)target + i * to->bytes, value))
            return i;
    }
    return count;
}

struct number_text number_text(const struct dtype *type, double value)
{
    struct number_text number = {"nan"};
    if (isnan(value))
        return number;
    if (value == floor(value) && (type->is_integer || fabs(value) < 1e9)) {
        snprintf(number.text, sizeof number.text, "%.0f", value);
        return number;
    }
    for (int digits = 1; digits <= 17; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        const double read = strtod(number.text, NULL);
        if ((type->format ? round_to_format(read, type->format, TIES_TO_EVEN) : read) == value)
            break;
    }
    return number;
}

struct number_text element_text(const struct dtype *type, const void *element)
{
    if (!type->is_integer || type->bytes < 8)
        return number_text(type, dtype_load(type, element));
    struct number_text number;
    const uint64_t bits = dtype_load_bits(type, element);
    if (type->storage == STORED_UNSIGNED)
        snprintf(number.text, sizeof number.text, "%" PRIu64, bits);
    else
        snprintf(number.text, sizeof number.text, "%" PRId64, (int64_t)bits);
    return number;
}
