/* A user's program, in what C11 and C++ have in common. It fails if loading or calling the library
 * changes the program's own arithmetic, as start-up code for -Ofast would. */
#include <refops.h>

#include <float.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    static refops_elemwise_params add;
    static refops_tensor a, dst;
    static refops_call call;
    float input = FLT_MIN / 4, sum = 0;
    refops_error error;

    add.fn = REFOPS_ADD;
    a.data = &input;
    dst.data = &sum;
    a.rank = dst.rank = 1;
    a.shape[0] = dst.shape[0] = 1;
    call.op = REFOPS_ELEMWISE;
    call.elemwise = &add;
    call.a = call.b = &a;
    call.dst = &dst;
    if (refops_compute(&call, &error) != REFOPS_OK) {
        puts(error.message);
        return 1;
    }

    volatile float subnormal = sum;
    const int kept = subnormal * 2 == FLT_MIN;
    printf("refops %s; subnormals %s\n", refops_version(), kept ? "kept" : "flushed");
    return !kept || strcmp(refops_version(), REFOPS_VERSION) != 0;
}
