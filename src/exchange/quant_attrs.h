/* benchdnn's --attr-scales and --attr-zero-points, as the keys of a convolution. */
#ifndef REFOPS_EXCHANGE_QUANT_ATTRS_H
#define REFOPS_EXCHANGE_QUANT_ATTRS_H

#include "exchange/draft.h"

/* Which of them change anything. */
struct quant_attrs {
    bool scales_sum, scales_dst, moves_dst;
};

/* `text` is such as "src:common:0.25+wei:per_oc". False if no case expresses it. */
bool quant_attrs_take_scales(struct quant_attrs *attrs, struct draft *draft, const char *text);
bool quant_attrs_take_zeros(struct quant_attrs *attrs, struct draft *draft, const char *text);

#endif
