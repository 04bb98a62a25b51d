if(CTRECON_PYTHON AND NOT Python_EXECUTABLE)
  set(Python_EXECUTABLE ${CTRECON_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_folder
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3.1 CONFIG REQUIRED HINTS ${nanobind_folder})

# In nanobind's split mode the module uses only CPython's stable ABI, and leaves the rest to a backend.
if(CTRECON_BUNDLE)
  set(split_mode BACKEND_MODULE ctrecon._nb_backend_v1)
endif()
nanobind_add_module(ctrecon_python ${split_mode} NB_DOMAIN ctrecon NB_SUPPRESS_WARNINGS NOMINSIZE
  arrays.cpp
  calibration.cpp
  files.cpp
  geometry.cpp
  interpreter.cpp
  jobs.cpp
  keywords.cpp
  module.cpp
  operators.cpp
  regions.cpp
  simulation.cpp)
target_link_libraries(ctrecon_python PRIVATE ctrecon::ctrecon)
# The bindings take their keywords from src/options, and use nothing else beyond the public API.
target_include_directories(ctrecon_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
# A call spends microseconds here, and optimizing further only makes the build longer.
target_compile_options(ctrecon_python PRIVATE -O1)
ctrecon_compile_together(ctrecon_python bindings)
if(TARGET nanobind-static)  # not our code to warn of, or to lint
  target_compile_options(nanobind-static PRIVATE -O1 -w)
  set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()

set_target_properties(ctrecon_python PROPERTIES OUTPUT_NAME _core)
if(SKBUILD)
  include(wheel.cmake)
  return()
endif()

# The package in the build folder, for PYTHONPATH: the module, and links to the rest.
set(package ${PROJECT_BINARY_DIR}/python/ctrecon)
set_target_properties(ctrecon_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
add_dependencies(ctrecon_python ctrecon_program)
file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ctrecon ${package}/bin/ctrecon SYMBOLIC)
file(GLOB names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ctrecon ctrecon/*.py ctrecon/*.pyi ctrecon/py.typed)
foreach(name IN LISTS names)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ctrecon/${name} ${package}/${name} SYMBOLIC)
endforeach()
