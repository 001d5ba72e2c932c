/* The safetensors format: the length of a JSON header, that header, and the arrays. */
#ifndef REFOPS_IO_SAFETENSORS_H
#define REFOPS_IO_SAFETENSORS_H

#include "io/archive.h"
#include "io/npy.h"

/* Describes the array that is sought in an open file of that size. `data_end` is where its data
 * ends, counted as file->data_offset is. */
refops_status safetensors_find(int descriptor, int64_t size, struct member_search *search,
                               struct tensor_file *file, int64_t *data_end, refops_error *error);

#endif
