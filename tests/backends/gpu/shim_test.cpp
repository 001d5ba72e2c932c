/* The CPU shim must behave as a device does, and refuse what a device would. */
#include "gpu/platform.cuh"

extern "C" {
#include "support/test.h"
}

#include <cmath>
#include <cstring>

namespace
{

enum { BLOCKS = 3, THREADS = 64 };

/* Each thread hands its number in the grid to the previous one in its block. */
BLOCK_KERNEL rotate(int *result, bool with_barrier)
{
    const int mine = block_in_grid() * THREADS + thread_in_block();
    shared_memory<int>()[thread_in_block()] = mine;
    if (with_barrier)
        BARRIER();
    result[mine] = shared_memory<int>()[(thread_in_block() + 1) % THREADS];
}

int wrong_after_rotation(bool with_barrier, int block)
{
    int result[BLOCKS * THREADS], wrong = 0;
    ck_assert_int_eq(
        launch(rotate, BLOCKS, THREADS, THREADS * sizeof(int), nullptr, &result[0], with_barrier),
        0);
    for (int i = 0; i < THREADS; i++)
        wrong += result[block * THREADS + i] != block * THREADS + (i + 1) % THREADS;
    return wrong;
}

START_TEST(a_barrier_orders_threads_and_its_absence_shows)
{
    for (int block = 0; block < BLOCKS; block++) {
        ck_assert_int_eq(wrong_after_rotation(true, block), 0);
        ck_assert_int_eq(wrong_after_rotation(false, block), block % 2 ? 1 : THREADS - 1);
    }
}
END_TEST

BLOCK_KERNEL diverge(bool others_wait_elsewhere)
{
    if (thread_in_block() == 5)
        BARRIER();
    if (thread_in_block() != 5 && others_wait_elsewhere)
        BARRIER();
}

START_TEST(a_divergent_barrier_is_refused)
{
    for (const bool others_wait_elsewhere : {false, true}) {
        refops_error error;
        ck_assert_int_eq(launch(diverge, 1, THREADS, 0, &error, others_wait_elsewhere),
                         REFOPS_BACKEND_ERROR);
        ck_assert_ptr_nonnull(strstr(error.message, "thread 5"));
    }
}
END_TEST

KERNEL count_junk(int *count)
{
    float &cell = shared_memory<float>()[thread_in_block()];
    *count += std::isnan(cell);
    cell = 0;
}

START_TEST(shared_memory_starts_as_junk_and_launches_have_limits)
{
    int count = 0;
    ck_assert_int_eq(launch(count_junk, 2, 1024, 48 << 10, nullptr, &count), 0);
    ck_assert_int_eq(count, 2048);
    ck_assert_int_ne(launch(count_junk, 0, 1, 4, nullptr, &count), 0);
    ck_assert_int_ne(launch(count_junk, 1, 1025, 48 << 10, nullptr, &count), 0);
    ck_assert_int_ne(launch(count_junk, 1, 1, (48 << 10) + 1, nullptr, &count), 0);
    ck_assert_int_eq(count, 2048);
}
END_TEST

} // namespace

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_barrier_orders_threads_and_its_absence_shows);
    tcase_add_test(tests, a_divergent_barrier_is_refused);
    tcase_add_test(tests, shared_memory_starts_as_junk_and_launches_have_limits);
}
