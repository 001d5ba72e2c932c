/* What the host may have set, and a public function must not depend on: the floating-point state,
 * and the locale, which would give a report decimal commas. Both are the calling thread's alone. */
#ifndef REFOPS_API_HOST_STATE_H
#define REFOPS_API_HOST_STATE_H

#include "numeric/float_state.h"

#include <locale.h>

struct host_state {
    fenv_t floats;
    locale_t locale, c_locale;
};

static inline void host_state_reset(struct host_state *saved)
{
    float_state_reset(&saved->floats);
    saved->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    saved->locale = uselocale(saved->c_locale);
}

static inline void host_state_restore(const struct host_state *saved)
{
    uselocale(saved->locale);
    if (saved->c_locale)
        freelocale(saved->c_locale);
    float_state_restore(&saved->floats);
}

#endif
