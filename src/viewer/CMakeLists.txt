# The viewer is a client of the library, and part of the program.

# The licence of libmicrohttpd is the LGPL, so link its shared library.
find_path(MICROHTTPD_INCLUDE_DIR microhttpd.h REQUIRED)
find_library(MICROHTTPD_LIBRARY libmicrohttpd.so REQUIRED)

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
target_link_libraries(ctrecon_viewer PRIVATE ctrecon ctrecon_internals ${MICROHTTPD_LIBRARY})
target_include_directories(ctrecon_viewer SYSTEM PRIVATE ${MICROHTTPD_INCLUDE_DIR})
set_source_files_properties(page_files.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
# The server only passes requests on, so optimizing it further would take longer than it saves.
target_compile_options(ctrecon_viewer PRIVATE -O1)
