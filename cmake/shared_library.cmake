# The shared library that users link. It does not expose CUDA, HDF5 or the other dependencies. It is made from the
# objects of the static library `ctrecon`, which the program and the tests link because they need its internals.
add_library(ctrecon_shared SHARED $<TARGET_OBJECTS:ctrecon>)
add_library(ctrecon::ctrecon ALIAS ctrecon_shared)
target_include_directories(ctrecon_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(ctrecon_shared PUBLIC cxx_std_20)
target_link_libraries(ctrecon_shared PUBLIC Eigen3::Eigen PRIVATE ctrecon)
if(SKBUILD)  # the library of a wheel also holds the command
  set(further_exports "main;")
endif()
configure_file(${CMAKE_CURRENT_LIST_DIR}/exports.map exports.map @ONLY)
target_link_options(ctrecon_shared PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map)
if(NOT CTRECON_SANITIZE)  # a sanitizer's runtime comes with the program
  target_link_options(ctrecon_shared PRIVATE LINKER:--no-undefined)
endif()
# The structs of options gain members, so only releases of the same minor version are binary compatible.
set_target_properties(ctrecon_shared PROPERTIES
  OUTPUT_NAME ctrecon
  EXPORT_NAME ctrecon
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINKER_LANGUAGE CXX
  LINK_DEPENDS ${PROJECT_BINARY_DIR}/exports.map)
