find_package(CLI11 2 REQUIRED)
find_package(TIFF REQUIRED)

add_executable(ctrecon_bench array_bench.cpp bench_scan.cpp file_bench.cpp main.cpp projector_bench.cpp report.cpp
                             watched_process.cpp workload.cpp)
target_link_libraries(ctrecon_bench PRIVATE ctrecon_reference ctrecon_hdf5 CLI11::CLI11 TIFF::TIFF)
ctrecon_compile_together(ctrecon_bench flags FILES apps/bench/main OPTIONS -O0)
ctrecon_compile_together(ctrecon_bench cases)
add_dependencies(ctrecon_bench ctrecon_program)

add_test(NAME bench COMMAND ctrecon_bench XS:host XS:gzip XS:tiff S:file --repeats 1)
