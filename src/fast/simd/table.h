/* All the kernels, for the instruction set of the file that includes this. */
#ifndef REFOPS_FAST_SIMD_TABLE_H
#define REFOPS_FAST_SIMD_TABLE_H

#include "fast/simd/accept_values.h"
#include "fast/simd/activate.h"
#include "fast/simd/after.h"
#include "fast/simd/byte_operands.h"
#include "fast/simd/correlate.h"
#include "fast/simd/draw.h"
#include "fast/simd/finish_rows.h"
#include "fast/simd/gauge.h"
#include "fast/simd/in_order.h"
#include "fast/simd/judge.h"
#include "fast/simd/measure.h"
#include "fast/simd/multiply.h"
#include "fast/simd/narrow_operands.h"
#include "fast/simd/pack.h"
#include "fast/simd/quantised.h"
#include "fast/simd/scales.h"
#include "fast/simd/stages.h"
#include "fast/simd/store.h"
#include "fast/simd/taps.h"

static const struct kernels KERNELS = {
    .name = KERNELS_NAME,
    .draws = &DRAW_KERNELS,
    .load_rows = load_rows,
    .store_rows = store_rows,
    .multiply = multiply,
    .multiply_sized = multiply_sized,
    .correlate = correlate,
    .multiply_in_order = multiply_in_order,
    .pack_floats = pack_floats,
    .pack_pairs = pack_pairs,
    .pack_shorts = pack_shorts,
    .pack_quads = pack_quads,
    .drop_signs = drop_signs,
    .pack_marks = pack_marks,
    .pack_exponents = pack_exponents,
    .pairs_are_quick = PAIRS_ARE_QUICK,
    .survey = survey_cells,
    .weigh = weigh,
    .map = map_cells,
    .count_nonzeros = count_nonzeros,
    .list_zeros = list_zeros,
    .split_products = split_products,
    .sum_taps = sum_taps,
    .max_taps = max_taps,
    .scale_products = scale_products,
    .finish_sums = finish_sums,
    .scale_sums = scale_sums,
    .scale_fixed = scale_fixed,
    .multiply_centred = multiply_centred,
    .split_at_zero = split_at_zero,
    .fill_doubts = fill_doubts,
    .add_fixed = add_fixed,
    .add_real = add_real,
    .read = read_results,
    .combine = combine_results,
    .admit = admit_results,
    .hold = hold_constants,
    .combine_after = combine_after,
    .combine_number = combine_number,
    .narrow = narrow_results,
    .activate = activate_results,
    .clamp = clamp_results,
    .store = store_results,
    .find_doubt = find_doubt,
    .gauge_rows = gauge_rows,
    .gauge_columns = gauge_columns,
    .gauge_terms = gauge_terms,
    .compare = compare_results,
    .accept_sums = accept_sums,
    .accept_values = accept_values,
};

#endif
