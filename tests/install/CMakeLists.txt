# CTest runs only the installation methods that can reuse this build. Call run.sh directly for the others.
if(PROJECT_IS_TOP_LEVEL AND NOT CTRECON_SANITIZE)
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh --build ${PROJECT_BINARY_DIR} program find_package)
  set_tests_properties(install PROPERTIES COST 100)
endif()
