# The virtual cards: the program and the engine's tests, linked once more so that their CUDA calls reach the
# wrappers of this folder. Both reuse the object files of the ordinary targets.
if(NOT CTRECON_CUDA OR CUDAToolkit_VERSION VERSION_LESS 12.5)
  return()
endif()

set(wrappers copy_calls.cpp device_calls.cpp driver_calls.cpp fft_calls.cpp launch_calls.cpp memory_calls.cpp
             stream_calls.cpp)
add_library(virtual_cards OBJECT call.cpp cards.cpp machine.cpp owners.cpp real_driver.cpp ${wrappers})
target_link_libraries(virtual_cards PUBLIC ctrecon_internals CUDA::cudart_static CUDA::cufft ${CMAKE_DL_LIBS})
target_compile_options(virtual_cards PRIVATE -O1)
ctrecon_compile_together(virtual_cards wrappers)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${wrappers})
foreach(file IN LISTS wrappers)
  file(STRINGS ${file} lines REGEX "^CTRECON_WRAP\\(")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^CTRECON_WRAP\\([A-Za-z_]+, ([A-Za-z0-9]+)\\).*" "\\1" name "${line}")
    # Some CUDA releases rename a function to its second version.
    target_link_options(virtual_cards INTERFACE LINKER:--wrap=${name},--wrap=${name}_v2)
  endforeach()
endforeach()

# add_on_virtual_cards(NAME ORIGINAL SOURCES...) links the objects of the program ORIGINAL, and further sources.
function(add_on_virtual_cards name original)
  add_executable(${name} $<TARGET_OBJECTS:${original}> ${ARGN})
  get_target_property(libraries ${original} LINK_LIBRARIES)
  list(REMOVE_ITEM libraries GTest::gtest_main)
  target_link_libraries(${name} PRIVATE virtual_cards ${libraries})
  add_dependencies(${name} ${original})
endfunction()

find_package(CLI11 2 REQUIRED)  # The program links it.
add_on_virtual_cards(ctrecon_virtual ctrecon_program)
add_on_virtual_cards(virtual_tests engine_tests
  cards_test.cpp
  machine_test.cpp
  main.cpp
  misuse_test.cpp
  own_process.cpp
  traffic_test.cpp)
target_compile_options(virtual_tests PRIVATE -O1)
ctrecon_compile_together(virtual_tests tests)

# The tests run in one process, because starting four contexts for each would take longer than the tests.
add_test(NAME virtual_tests COMMAND virtual_tests)
set_tests_properties(virtual_tests PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON)
