#ifndef KERNEL_H
#define KERNEL_H

#include <refops/backend.h>

extern const refops_backend MY_BACKEND;

#endif
