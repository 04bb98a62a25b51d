if(NOT CTRECON_PYTHON_PACKAGE)
  return()
endif()

set(CTRECON_TORCH_PYTHON ${CTRECON_PYTHON} CACHE FILEPATH "A Python of the same version, with PyTorch and DeepInverse")
file(GLOB torch_tests CONFIGURE_DEPENDS test_torch*.py test_gpu.py)
list(TRANSFORM torch_tests PREPEND --ignore= OUTPUT_VARIABLE without_torch)
set(pytest -m pytest -q -rs -p no:cacheprovider)

add_test(NAME python COMMAND ${CTRECON_PYTHON} -B ${pytest} ${without_torch} ${CMAKE_CURRENT_SOURCE_DIR})
# This one may write bytecode, as several of its processes import PyTorch. The bytecode goes into the build folder.
add_test(NAME pytorch COMMAND ${CTRECON_TORCH_PYTHON} ${pytest} ${torch_tests}
                              ${CMAKE_CURRENT_SOURCE_DIR}/test_released_files.py)
set(variables PYTHONPATH=${PROJECT_BINARY_DIR}/python CTRECON=$<TARGET_FILE:ctrecon_program>)
set_tests_properties(python pytorch PROPERTIES COST 200 ENVIRONMENT "${variables}")
set_property(TEST pytorch APPEND PROPERTY ENVIRONMENT PYTHONPYCACHEPREFIX=${CMAKE_CURRENT_BINARY_DIR}/bytecode)
