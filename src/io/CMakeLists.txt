find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)
find_package(PNG 1.6.29 REQUIRED)
find_package(pugixml REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
# Not every distribution ships its CMake package.
find_path(LIBDEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(LIBDEFLATE_LIBRARY deflate REQUIRED)

target_sources(ctrecon PRIVATE
  bulk_writer.cpp
  convert.cpp
  describe.cpp
  file_jobs.cpp
  formats/data_exchange.cpp
  formats/formats.cpp
  formats/hdf5_scan.cpp
  formats/hdf5_values.cpp
  formats/image_scan.cpp
  formats/nikon.cpp
  formats/nxtomo.cpp
  formats/phoenix.cpp
  formats/skyscan.cpp
  formats/vendor_file.cpp
  formats/vendor_scan.cpp
  frames.cpp
  hdf5/deflated_chunks.cpp
  hdf5/frame_stack.cpp
  hdf5/integrity.cpp
  hdf5/library.cpp
  hdf5/reader.cpp
  hdf5/virtual_mappings.cpp
  hdf5/writer.cpp
  images/folder.cpp
  images/image.cpp
  images/image_names.cpp
  images/image_stack.cpp
  images/png_image.cpp
  images/tiff_image.cpp
  job_outlines.cpp
  output_places.cpp
  pending_file.cpp
  posix_file.cpp
  prepared_scan.cpp
  preview/canvas.cpp
  preview/figure.cpp
  preview/middle_slices.cpp
  preview/sheet.cpp
  records.cpp
  resume/checkpoint_file.cpp
  resume/job_identity.cpp
  resume/kept_slices.cpp
  resume/slab_file.cpp
  resume/slabs.cpp
  resume/slice_record.cpp
  resume/tail.cpp
  scan.cpp
  scan_angles.cpp
  scan_file.cpp
  scan_geometry.cpp
  scan_values.cpp
  scan_writer.cpp
  text/angle_list.cpp
  text/geometry_file.cpp
  text/ini.cpp
  text/number_table.cpp
  text/rtk_geometry.cpp
  text/text_file.cpp
  unit_names.cpp
  version.cpp
  volumes/hdf5_volume.cpp
  volumes/nrrd_volume.cpp
  volumes/pending_folder.cpp
  volumes/pending_volume.cpp
  volumes/tiff_header.cpp
  volumes/tiff_volume.cpp
  volumes/volume.cpp
  volumes/volume_file.cpp
  volumes/volume_output.cpp
  volumes/voxel_sink.cpp)
set_source_files_properties(version.cpp TARGET_DIRECTORY ctrecon
                            PROPERTIES COMPILE_DEFINITIONS CTRECON_VERSION="${PROJECT_VERSION}")

# What code that includes the HDF5 headers of this folder, or codes its chunks, needs.
add_library(ctrecon_hdf5 INTERFACE)
target_include_directories(ctrecon_hdf5 SYSTEM INTERFACE ${HDF5_INCLUDE_DIRS} ${LIBDEFLATE_INCLUDE_DIR})
target_compile_definitions(ctrecon_hdf5 INTERFACE ${HDF5_DEFINITIONS})
target_link_libraries(ctrecon_hdf5 INTERFACE ${HDF5_C_LIBRARIES} ${LIBDEFLATE_LIBRARY})

target_link_libraries(ctrecon PRIVATE ctrecon_hdf5 PNG::PNG pugixml::pugixml TIFF::TIFF ZLIB::ZLIB)
