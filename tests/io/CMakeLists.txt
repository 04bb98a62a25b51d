ctrecon_add_tests(io_tests output_test.cpp scan_file_test.cpp)
target_link_libraries(io_tests PRIVATE ctrecon_hdf5)

add_subdirectory(../phantom ../phantom)
add_subdirectory(../cli ../cli)
