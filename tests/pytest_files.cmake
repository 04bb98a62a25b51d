# Registers the tests that are written in Python, apart from those of the Python package and of the cluster.

# Use the first Python on the path that has the tests' packages, unless CTRECON_PYTHON names one.
set(modules "h5py, nrrd, numpy, olefile, ome_zarr_models, PIL, pydicom, pytest, selenium, SimpleITK, tifffile, zarr")
if(NOT CTRECON_PYTHON)
  string(REPLACE ":" ";" folders "$ENV{PATH}")
  foreach(folder IN LISTS folders)
    execute_process(COMMAND ${folder}/python3 -c "import ${modules}" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(status EQUAL 0)
      set(CTRECON_PYTHON ${folder}/python3 CACHE FILEPATH "A Python that can import ${modules}")
      break()
    endif()
  endforeach()
endif()
if(NOT CTRECON_PYTHON)
  message(WARNING "The tests in Python will fail: no python3 on the path can import ${modules}")
  set(CTRECON_PYTHON python3)
endif()

# The tests preload this library into the program, and look for it in the program's folder.
add_library(ctrecon_faults MODULE support/faults.cpp)
set_target_properties(ctrecon_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} CXX_VISIBILITY_PRESET default)
target_include_directories(ctrecon_faults PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ctrecon_faults PRIVATE ${CMAKE_DL_LIBS})

# Each file is one CTest test, so that the files can run in parallel.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
list(FILTER files EXCLUDE REGEX "^(cluster|python)/")
foreach(file IN LISTS files)
  add_test(NAME ${file} COMMAND ${CTRECON_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${file} PROPERTIES ENVIRONMENT CTRECON=$<TARGET_FILE:ctrecon_program> COST 100)
endforeach()
