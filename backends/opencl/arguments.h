/* Kernel arguments. This text is compiled twice: as C, and as OpenCL C in front of pool.cl.
 * Every field is a 32-bit int, so both agree on the layout. */
#ifndef REFOPS_OPENCL_ARGUMENTS_H
#define REFOPS_OPENCL_ARGUMENTS_H

/* Element n,c,h,w is at origin + n * stride_n + ..., in elements from the start of its buffer. */
struct placement {
    int origin, stride_n, stride_c, stride_h, stride_w;
};

/* Output o, tap k reads input o * stride - pad_begin + k. */
struct pool_axis {
    int input, output, taps, stride, pad_begin, pad_end;
};

struct pool_shape {
    int channels;
    struct pool_axis h, w;
    int counts_padding; /* in an average's divisor */
    int index_in_image; /* else in the window */
};

#endif
