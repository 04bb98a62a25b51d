find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)
find_package(PNG 1.6.29 REQUIRED)

target_sources(ctrecon PRIVATE
  describe.cpp
  file_jobs.cpp
  frame_layout.cpp
  frame_stack.cpp
  hdf5.cpp
  hdf5_reader.cpp
  hdf5_writer.cpp
  pending_file.cpp
  posix_file.cpp
  prepared_scan.cpp
  preview/canvas.cpp
  preview/figure.cpp
  preview/middle_slices.cpp
  preview/sheet.cpp
  records.cpp
  scan.cpp
  scan_file.cpp
  scan_geometry.cpp
  scan_writer.cpp
  unit_names.cpp
  version.cpp
  volume.cpp
  volume_file.cpp
  volume_output.cpp)
set_source_files_properties(version.cpp TARGET_DIRECTORY ctrecon
                            PROPERTIES COMPILE_DEFINITIONS CTRECON_VERSION="${PROJECT_VERSION}")

# What code that includes the HDF5 headers of this folder needs.
add_library(ctrecon_hdf5 INTERFACE)
target_include_directories(ctrecon_hdf5 SYSTEM INTERFACE ${HDF5_INCLUDE_DIRS})
target_compile_definitions(ctrecon_hdf5 INTERFACE ${HDF5_DEFINITIONS})
target_link_libraries(ctrecon_hdf5 INTERFACE ${HDF5_C_LIBRARIES})

target_link_libraries(ctrecon PRIVATE ctrecon_hdf5 PNG::PNG)
