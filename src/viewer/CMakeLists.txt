# The viewer is a client of the library, and part of the program.

find_package(PkgConfig REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)

# The files of the page are compiled into the program, each as a raw string literal.
file(GLOB page_files CONFIGURE_DEPENDS page/*.css page/*.html page/*.js page/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(entries "")
foreach(file IN LISTS page_files)
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  string(APPEND entries "{\"${name}\", R\"page_file(${text})page_file\"},\n")
endforeach()
file(CONFIGURE OUTPUT page_files.inc CONTENT "@entries@" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ctrecon_viewer STATIC ${sources})
target_link_libraries(ctrecon_viewer PRIVATE ctrecon ctrecon_internals PkgConfig::HTTPLIB)
set_source_files_properties(page_files.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
# The server only passes requests on, so optimizing it further would take longer than it saves.
target_compile_options(ctrecon_viewer PRIVATE -O1)
