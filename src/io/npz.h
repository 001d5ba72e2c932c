/* NumPy's .npz: a zip archive of .npy files. */
#ifndef REFOPS_IO_NPZ_H
#define REFOPS_IO_NPZ_H

#include "io/archive.h"
#include "io/npy.h"

/* Fills all of `file` but its path, for the array that is sought in an open file of that size. */
refops_status npz_find(int descriptor, int64_t size, struct member_search *search,
                       struct tensor_file *file, refops_error *error);

#endif
