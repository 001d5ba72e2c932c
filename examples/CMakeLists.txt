# The examples, built against an installed refops:
#     cmake -S examples -B out -DCMAKE_PREFIX_PATH=PREFIX && cmake --build out && ctest --test-dir out
cmake_minimum_required(VERSION 3.16)
project(my_kernels C)
find_package(refops 0.1 REQUIRED)
enable_testing()

add_executable(linked linked.c my_kernels.c)
target_link_libraries(linked PRIVATE refops::refops)
add_test(NAME linked COMMAND linked --suite smoke)

add_executable(linked_static linked.c my_kernels.c)
target_link_libraries(linked_static PRIVATE refops::static)
add_test(NAME linked_static COMMAND linked_static --suite smoke)

add_library(mine MODULE plugin.c my_kernels.c)
target_link_libraries(mine PRIVATE refops::headers)
add_test(NAME plugin COMMAND refops::program check --backend $<TARGET_FILE:mine> --suite smoke)
