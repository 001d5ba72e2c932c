/* The least that a golden run could cost: files written from the cache, with nothing computed. */
#ifndef REFOPS_BENCH_FILES_H
#define REFOPS_BENCH_FILES_H

/* `sizes` are in bytes, as decimal text. It exits if a file cannot be written. */
void write_files(int threads, const char *folder, char **sizes, int count);

#endif
