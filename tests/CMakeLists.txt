find_package(GTest REQUIRED)
include(GoogleTest)

# ctrecon_add_tests(NAME SOURCES...) makes one GoogleTest program that may use the library's internals.
function(ctrecon_add_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ctrecon_reference GTest::gmock GTest::gtest_main)
  # The tests spend their time in the library, so optimizing their own code further would take longer than it saves.
  target_compile_options(${name} PRIVATE ${CTRECON_LIGHT_OPTIMIZATION})
  ctrecon_compile_together(${name} simd APART FILES tests/cpu/simd_test)
  ctrecon_compile_together(${name} tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

# The float64 reference operators and their test data. The benchmark uses them too.
add_library(ctrecon_reference STATIC reference/fdk.cpp reference/footprints.cpp reference/noise.cpp
                                     reference/projectors.cpp reference/resampling.cpp reference/spots.cpp
                                     reference/voxel_weights.cpp)
target_include_directories(ctrecon_reference PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/cuda)
target_link_libraries(ctrecon_reference PUBLIC ctrecon ctrecon_internals)
ctrecon_compile_together(ctrecon_reference reference)

# The sanitizers watch these tests, which cover everything from the device list to the kernels.
ctrecon_add_tests(engine_tests
  corrections/stages_test.cpp
  cpu/simd_test.cpp
  cuda/gpu_test.cpp
  cuda/several_gpus_test.cpp
  engine/faults_test.cpp
  engine/resident_rows_test.cpp
  engine/scheduler_test.cpp
  fdk/accuracy_test.cpp
  fdk/kernels_test.cpp
  fdk/orbits_test.cpp
  fdk/split_test.cpp
  operators/fdk_api_test.cpp
  operators/projector_api_test.cpp
  operators/spread_operators_test.cpp
  projectors/bundles_test.cpp
  projectors/fdk_adjoint_test.cpp
  projectors/footprint_test.cpp
  projectors/planar_test.cpp
  projectors/projector_accuracy_test.cpp
  solvers/open_solve_test.cpp
  solvers/solvers_test.cpp
  vectors/spread_vector_test.cpp
  vectors/vector_test.cpp)
target_link_libraries(engine_tests PRIVATE hwy::hwy)

# The sanitizers also watch these tests of the threads that read, write and record. They are short enough for CI.
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
ctrecon_add_tests(file_tests
  base/copies_test.cpp
  engine/read_ahead_test.cpp
  files/bulk_writer_test.cpp
  files/chunk_compressor_test.cpp
  files/text_file_test.cpp
  files/threads_test.cpp
  output/held_voxels_test.cpp)
target_link_libraries(file_tests PRIVATE ctrecon_hdf5 PNG::PNG TIFF::TIFF)

ctrecon_add_tests(unit_tests
  base/float_math_test.cpp
  base/thread_placement_test.cpp
  batch/dispatcher_test.cpp
  batch/fleet_test.cpp
  calibration/metal_test.cpp
  corrections/flat_field_test.cpp
  devices/devices_test.cpp
  devices/servers_test.cpp
  fdk/large_test.cpp
  files/pending_file_test.cpp
  files/unit_names_test.cpp
  geometry/geometry_test.cpp
  geometry/regularity_test.cpp
  operators/projector_large_test.cpp
  options/messages_test.cpp
  options/table_test.cpp
  output/chunk_tree_test.cpp
  output/output_test.cpp
  phantom/phantom_test.cpp
  plan/plan_test.cpp
  plan/transfers_test.cpp
  preview/middle_slices_test.cpp
  reference/fdk_test.cpp
  resident/resident_scan_test.cpp
  scan/scan_file_test.cpp
  scan/scan_in_memory_test.cpp
  solvers/domain_test.cpp
  volumes/volume_format_test.cpp)
target_link_libraries(unit_tests PRIVATE ctrecon_hdf5)
target_compile_definitions(unit_tests PRIVATE CTRECON_DATA="${PROJECT_SOURCE_DIR}/data")
add_library(ctrecon_mock_nvml MODULE devices/mock_nvml.cpp)
add_dependencies(unit_tests ctrecon_mock_nvml)
target_compile_definitions(unit_tests PRIVATE CTRECON_MOCK_NVML="$<TARGET_FILE:ctrecon_mock_nvml>")

# This program was written against the API of version 0.1.0, and must keep working.
add_executable(first_api released_files/format_1/programs/first_api.cpp)
target_link_libraries(first_api PRIVATE ctrecon::ctrecon)
target_compile_options(first_api PRIVATE -O0)
add_test(NAME first_api COMMAND first_api ${CMAKE_CURRENT_BINARY_DIR}/first_api_files)

include(pytest_files.cmake)
add_subdirectory(fuzz)
if(CTRECON_UNITY AND TARGET fuzz_source)
  # Each fuzzer defines this function, so CMake gives it another name in each file.
  set_target_properties(fuzz_source PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                                               UNITY_BUILD_UNIQUE_ID LLVMFuzzerTestOneInput)
endif()
add_subdirectory(install)
add_subdirectory(python)
add_subdirectory(virtual_cards)
