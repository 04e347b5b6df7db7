# The benchmarks written in C. bench_machine is built for this CPU alone, to find its limits.
add_executable(bench_machine machine.c)
target_compile_options(bench_machine PRIVATE -O2 -march=native -ffp-contract=fast)
target_link_libraries(bench_machine PRIVATE Threads::Threads)

add_executable(bench_overhead overhead.c)
target_link_libraries(bench_overhead PRIVATE lazytensor)

add_executable(bench_threads threads.c)
target_link_libraries(bench_threads PRIVATE lazytensor Threads::Threads)

add_library(bench_replay MODULE replay.c)
target_link_libraries(bench_replay PRIVATE lazytensor)
