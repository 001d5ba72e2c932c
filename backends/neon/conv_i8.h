/* Direct int8 convolution of channels-last data, with vectors across output channels.
 *
 * The source is first copied group by group, padded with its zero point. With z that zero point,
 * sum (x - z) * w = sum x * w - z * sum w, so the loop multiplies stored bytes and the second
 * term joins the bias. Both may wrap; their total is right modulo 2^32, and fits. */
#ifndef REFOPS_NEON_CONV_I8_H
#define REFOPS_NEON_CONV_I8_H

#include <refops/backend.h>

size_t conv_i8_workspace_size(void *user, const refops_call *call);
refops_run_fn conv_i8_dot_run, conv_i8_widening_run;

#endif
