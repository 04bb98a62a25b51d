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
target_include_directories(ctrecon SYSTEM PRIVATE ${LIBISAL_INCLUDE_DIR} ${LIBZSTD_INCLUDE_DIR})
set_source_files_properties(files/hdf5/lzf_filter.cpp TARGET_DIRECTORY ctrecon
                            PROPERTIES INCLUDE_DIRECTORIES ${LIBLZF_INCLUDE_DIR})

# wxBase, the part of wxWidgets without a GUI, decodes text files. Its licence derives from the LGPL, so link the
# shared library. Only one file sees its headers, which define many macros.
target_link_libraries(ctrecon PRIVATE ${wxWidgets_LIBRARIES})
list(TRANSFORM wxWidgets_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE wx_includes)
set_source_files_properties(files/text_file.cpp TARGET_DIRECTORY ctrecon
                            PROPERTIES COMPILE_OPTIONS "${wx_includes}"
                                       COMPILE_DEFINITIONS "${wxWidgets_DEFINITIONS}")

# Only the part of GDCM that encodes attributes is linked. Its dictionaries and codecs would add 20 ms to every start.
target_link_libraries(ctrecon PRIVATE ${GDCM_DSED_LIBRARY} ${GDCM_COMMON_LIBRARY})
set_source_files_properties(volumes/dicom_slice.cpp TARGET_DIRECTORY ctrecon
                            PROPERTIES COMPILE_OPTIONS "-isystem${GDCM_INCLUDE_DIR}")

set_source_files_properties(base/version.cpp TARGET_DIRECTORY ctrecon
                            PROPERTIES COMPILE_DEFINITIONS CTRECON_VERSION="${PROJECT_VERSION}")

# A square root that may set errno, or a comparison that may trap, keeps a loop from being vectorized.
set_source_files_properties(corrections/stages/host_stages.cpp cpu/backproject.cpp cpu/filter.cpp
                            cpu/footprint.cpp cpu/footprint_kernels.cpp cpu/joseph_kernels.cpp
                            cpu/projectors.cpp cpu/sum_views.cpp
                            output/voxel_sink.cpp phantom/line_integrals.cpp vectors/solver_steps.cpp
                            volumes/display_window.cpp
                            volumes/value_sample.cpp volumes/vgi_volume.cpp volumes/voxel_encoding.cpp
                            TARGET_DIRECTORY ctrecon
                            PROPERTIES COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")

# The stages must give the same bits on every CPU, whether or not it can fuse a multiplication and an addition.
set_property(SOURCE corrections/stages/host_stages.cpp TARGET_DIRECTORY ctrecon
             APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=off)

# Without optimization, the CPU kernels would take most of a short run under a sanitizer.
if(CTRECON_SANITIZE)
  file(GLOB kernels cpu/*.cpp corrections/stages/host_stages.cpp)
  set_property(SOURCE ${kernels} TARGET_DIRECTORY ctrecon APPEND PROPERTY COMPILE_OPTIONS -O1)
endif()

# The short run of the sanitizers never calls the projectors' kernels, so it compiles them for one instruction set.
# For FDK's kernels it adds AVX2, which it runs.
if(CTRECON_SANITIZE AND CMAKE_CXX_FLAGS_RELEASE MATCHES "-O0")
  set_property(SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/cpu/footprint_kernels.cpp
                      ${CMAKE_CURRENT_SOURCE_DIR}/cpu/joseph_kernels.cpp TARGET_DIRECTORY ctrecon
               APPEND PROPERTY COMPILE_OPTIONS -DHWY_COMPILE_ONLY_STATIC)
  set_property(SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/cpu/backproject.cpp ${CMAKE_CURRENT_SOURCE_DIR}/cpu/convolver.cpp
                      ${CMAKE_CURRENT_SOURCE_DIR}/cpu/filter.cpp TARGET_DIRECTORY ctrecon
               APPEND PROPERTY COMPILE_OPTIONS "-DHWY_DISABLED_TARGETS=(HWY_SSSE3+HWY_SSE4+HWY_AVX3+HWY_AVX3_DL)")
endif()

# Most of the time of such a build goes to these headers. A file with flags of its own cannot use their compiled form.
if(CTRECON_SANITIZE)
  target_precompile_headers(ctrecon PRIVATE <Eigen/Geometry> <filesystem> <fmt/format.h> <future> <nlohmann/json.hpp>)
  foreach(source IN LISTS sources)
    get_source_file_property(own_flags ${source} TARGET_DIRECTORY ctrecon COMPILE_OPTIONS)
    if(own_flags)
      set_source_files_properties(${source} TARGET_DIRECTORY ctrecon PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endif()

# The head phantom is compiled into the library.
set(head_file ${PROJECT_SOURCE_DIR}/data/phantoms/head.json)
file(READ ${head_file} CTRECON_HEAD_JSON)
configure_file(phantom/head_json.hpp.in generated/phantom/head_json.hpp @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${head_file})
set_source_files_properties(phantom/phantom_file.cpp TARGET_DIRECTORY ctrecon
                            PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
