# Three faults, planted in copies of the sources, which `refops check` must catch and shrink.

# A tail: a row of pooling ends with its last whole vector.
s/next = 0; next < bytes;/next = 0; next + VECTOR_BYTES <= bytes;/

# A border: NCHW44 maxima are padded with 0.
s/plan.padding, padding_lanes(/plan.padding, block == 4 ? vdupq_n_u8(0) : padding_lanes(/

# A rounding: the second of fixed_double sends ties up, as SRSHL alone does.
s/vqaddq_s32(high, nudge)/((void)nudge, high)/
