/* The processor's double-precision multiply-add rate. */
#ifndef REFOPS_BENCH_PEAK_H
#define REFOPS_BENCH_PEAK_H

double seconds_now(void);

/* Multiply-adds per second on that many threads, with the widest vectors that the processor has
 * and no memory traffic. */
double peak_multiply_adds(int threads);

#endif
