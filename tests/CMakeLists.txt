find_package(GTest REQUIRED)
include(GoogleTest)

# ctrecon_add_tests(NAME SOURCES...) makes one GoogleTest program that may use the library's internals.
function(ctrecon_add_tests name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ctrecon ctrecon_internals GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

add_subdirectory(io)
