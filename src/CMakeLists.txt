find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)
find_package(PNG 1.6.29 REQUIRED)
find_package(pugixml REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(wxWidgets 3.2 REQUIRED COMPONENTS base)
find_package(ZLIB REQUIRED)
# Not every distribution ships a CMake package for ISA-L, libdeflate, liblzf or zstd.
find_path(LIBZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(LIBZSTD_LIBRARY zstd REQUIRED)
find_path(LIBDEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(LIBDEFLATE_LIBRARY deflate REQUIRED)
find_path(LIBISAL_INCLUDE_DIR isa-l/igzip_lib.h REQUIRED)
find_library(LIBISAL_LIBRARY isal REQUIRED)
find_path(LIBLZF_INCLUDE_DIR lzf.h PATH_SUFFIXES liblzf REQUIRED)
find_library(LIBLZF_LIBRARY lzf REQUIRED)
# Debian's CMake package of GDCM fails unless all of GDCM's programs and bindings are installed too.
find_path(GDCM_INCLUDE_DIR gdcmWriter.h PATH_SUFFIXES gdcm-3.2 gdcm-3.1 gdcm-3.0 REQUIRED)
find_library(GDCM_DSED_LIBRARY gdcmDSED REQUIRED)
find_library(GDCM_COMMON_LIBRARY gdcmCommon REQUIRED)

# Code that includes the headers of files/hdf5, or that compresses HDF5 chunks itself, links this target.
add_library(ctrecon_hdf5 INTERFACE)
target_include_directories(ctrecon_hdf5 SYSTEM INTERFACE ${HDF5_INCLUDE_DIRS} ${LIBDEFLATE_INCLUDE_DIR})
target_compile_definitions(ctrecon_hdf5 INTERFACE ${HDF5_DEFINITIONS})
target_link_libraries(ctrecon_hdf5 INTERFACE ${HDF5_C_LIBRARIES} ${LIBDEFLATE_LIBRARY})

# Every C++ file under src/ is part of the library, except for its clients: the Python bindings and the viewer.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^(python|viewer)/")
target_sources(ctrecon PRIVATE ${sources})
target_link_libraries(ctrecon PRIVATE ctrecon_hdf5 hwy::hwy ${LIBISAL_LIBRARY} ${LIBLZF_LIBRARY} PNG::PNG
                                      pugixml::pugixml TIFF::TIFF ZLIB::ZLIB ${LIBZSTD_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(ctrecon SYSTEM PRIVATE ${LIBISAL_INCLUDE_DIR} ${LIBLZF_INCLUDE_DIR} ${LIBZSTD_INCLUDE_DIR})

# wxBase, the part of wxWidgets without a GUI, decodes text files. Its licence derives from the LGPL, so link the
# shared library.
target_link_libraries(ctrecon PRIVATE ${wxWidgets_LIBRARIES})
target_include_directories(ctrecon SYSTEM PRIVATE ${wxWidgets_INCLUDE_DIRS})
target_compile_definitions(ctrecon PRIVATE ${wxWidgets_DEFINITIONS})

# Only the part of GDCM that encodes attributes is linked. Its dictionaries and codecs would add 20 ms to every start.
target_link_libraries(ctrecon PRIVATE ${GDCM_DSED_LIBRARY} ${GDCM_COMMON_LIBRARY})
target_include_directories(ctrecon SYSTEM PRIVATE ${GDCM_INCLUDE_DIR})

target_compile_definitions(ctrecon PRIVATE CTRECON_VERSION="${PROJECT_VERSION}")

# The head phantom is compiled into the library.
set(head_file ${PROJECT_SOURCE_DIR}/data/phantoms/head.json)
file(READ ${head_file} CTRECON_HEAD_JSON)
configure_file(phantom/head_json.hpp.in generated/phantom/head_json.hpp @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${head_file})
target_include_directories(ctrecon PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

include(groups.cmake)
