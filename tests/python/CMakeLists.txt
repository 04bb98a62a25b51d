if(NOT CTRECON_PYTHON_PACKAGE)
  return()
endif()

add_test(NAME python COMMAND ${CTRECON_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python PROPERTIES COST 100
                     ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;CTRECON=$<TARGET_FILE:ctrecon_program>")
