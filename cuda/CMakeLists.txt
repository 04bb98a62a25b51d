if(NOT CTRECON_CUDA)
  target_sources(ctrecon PRIVATE absent.cpp)
  return()
endif()

# The kernels are a target of their own, so that nvcc meets none of the other libraries' headers or flags.
add_library(ctrecon_kernels OBJECT
  adjoint_kernels.cu
  backproject_plain.cu
  backproject_quarter_turns.cu
  backproject_shared.cu
  backproject_unpacked.cu
  fdk_adjoint_kernels.cu
  filter_kernels.cu
  footprint_adjoint.cu
  footprint_forward.cu
  forward_bundles.cu
  forward_kernels.cu
  mask_kernels.cu
  pack_kernels.cu
  planar_kernels.cu
  stage_kernels.cu
  sum_views.cu
  vector_kernels.cu)
target_include_directories(ctrecon_kernels PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
# As in the C++ files, a switch that misses a value of its enum is an error. The host compiler checks it.
target_compile_options(ctrecon_kernels PRIVATE -lineinfo -Xcompiler=-Werror=switch
                                               $<$<BOOL:${CTRECON_WERROR}>:-Werror=all-warnings>)
# Weights need no correctly rounded quotients and roots; these are within two units in the last place.
set_source_files_properties(filter_kernels.cu PROPERTIES COMPILE_OPTIONS "-prec-div=false;-prec-sqrt=false")

target_sources(ctrecon PRIVATE
  $<TARGET_OBJECTS:ctrecon_kernels>
  adjoint.cpp
  backprojector.cpp
  caller_memory.cpp
  card_copies.cpp
  check.cpp
  context.cpp
  copy.cpp
  copy_lanes.cpp
  driver.cpp
  executor.cpp
  fdk_adjoint.cpp
  fft_library.cpp
  filter.cpp
  filtering.cpp
  footprint.cpp
  forward.cpp
  gpu_arrays.cpp
  gpu_stages.cpp
  gpus.cpp
  green_contexts.cpp
  layered_texture.cpp
  planar.cpp
  ring.cpp
  transfers.cpp
  vectors.cpp
  voxel_backprojection.cpp)
# The static runtime loads the driver when it is first needed, so the program also starts without one.
# Only the files of this folder see CUDA's headers, so that turning CUDA on or off compiles no other file again.
target_link_libraries(ctrecon PRIVATE $<LINK_ONLY:CUDA::cudart_static>)
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE cuda_includes)
# cuFFT is not linked but loaded when a GPU is first used. One of the places to look is where it is now.
cmake_path(GET CUDA_cufft_LIBRARY PARENT_PATH cufft_folder)
ctrecon_compile_together(ctrecon cuda FILES cuda/ OPTIONS ${cuda_includes} -DCTRECON_CUFFT_FOLDER="${cufft_folder}")
