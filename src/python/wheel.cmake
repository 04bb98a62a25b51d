# The layout of a wheel. Its library also holds the command, so that the wheel has ctrecon's code only once, and
# bin/ctrecon is an empty program that finds main() there. The library has a name of its own, so that the loader never
# takes an installed libctrecon for it.
set_target_properties(ctrecon_program PROPERTIES CXX_VISIBILITY_PRESET default EXCLUDE_FROM_ALL ON)
target_compile_options(ctrecon_program PRIVATE -fPIC)
target_sources(ctrecon_shared PRIVATE $<TARGET_OBJECTS:ctrecon_program>)
set_target_properties(ctrecon_shared PROPERTIES OUTPUT_NAME ctrecon_package)
set_property(TARGET ctrecon_shared PROPERTY SOVERSION)

file(CONFIGURE OUTPUT empty.c CONTENT "")
add_executable(ctrecon_launcher ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
target_link_libraries(ctrecon_launcher PRIVATE ctrecon_shared)

if(CTRECON_BUNDLE)
  # Debian's shared HDF5 needs curl, Kerberos and LDAP for a driver that ctrecon does not use, and its shared
  # libtiff needs a library under the GPL. From the static archives the linker takes only what is used.
  cmake_path(GET HDF5_C_LIBRARY_hdf5 PARENT_PATH hdf5_folder)
  find_library(HDF5_ARCHIVE libhdf5.a HINTS ${hdf5_folder} REQUIRED)
  find_library(TIFF_ARCHIVE libtiff.a REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(TIFF_CODECS REQUIRED libtiff-4)
  list(REMOVE_ITEM TIFF_CODECS_STATIC_LIBRARIES jbig tiff)
  target_sources(ctrecon_shared PRIVATE static_libraries.c)
  target_link_libraries(ctrecon_shared PRIVATE ${HDF5_ARCHIVE} ${TIFF_ARCHIVE} ${TIFF_CODECS_STATIC_LIBRARIES})
  target_link_options(ctrecon_shared PRIVATE LINKER:--as-needed,--wrap=stdout,--wrap=stderr)
endif()
target_link_libraries(ctrecon_shared PRIVATE ctrecon_viewer)

set_property(TARGET ctrecon_python APPEND PROPERTY INSTALL_RPATH $ORIGIN/lib)
set_property(TARGET ctrecon_launcher APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(ctrecon_launcher PROPERTIES OUTPUT_NAME ctrecon
                                                  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
install(TARGETS ctrecon_python DESTINATION ctrecon)
install(TARGETS ctrecon_launcher DESTINATION ctrecon/bin)
install(TARGETS ctrecon_shared DESTINATION ctrecon/lib)
