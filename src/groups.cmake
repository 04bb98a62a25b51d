# Divides the library's files into groups, each of which is compiled as one file. The names in the anonymous namespaces
# of a group must therefore differ. A file belongs to the first group that matches it.

# A square root that may set errno, or a comparison that may trap, keeps a loop from being vectorized.
set(vectorize -fno-math-errno -fno-trapping-math)
set(kernel_options ${vectorize})
if(CTRECON_SANITIZE)
  # Without optimization, the CPU kernels would take most of a short run under a sanitizer.
  list(APPEND kernel_options -O1)
  if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-O0")
    # The short run never calls the projectors' kernels, so it compiles them for one instruction set. For FDK's
    # kernels it adds AVX2, which it runs.
    set(projector_targets -DHWY_COMPILE_ONLY_STATIC)
    set(fdk_targets "-DHWY_DISABLED_TARGETS=(HWY_SSSE3+HWY_SSE4+HWY_AVX3+HWY_AVX3_DL)")
  endif()
endif()

# Highway includes each of these files once for every instruction set, so they cannot join a group.
ctrecon_compile_together(ctrecon fdk_simd APART FILES src/cpu/backproject.cpp src/cpu/convolver.cpp
                         OPTIONS ${kernel_options} ${fdk_targets})
ctrecon_compile_together(ctrecon projector_simd APART FILES src/cpu/footprint_kernels.cpp src/cpu/joseph_kernels.cpp
                         OPTIONS ${kernel_options} ${projector_targets})

# The stages must give the same bits on every CPU, whether or not it can fuse a multiplication and an addition.
ctrecon_compile_together(ctrecon stages APART FILES src/corrections/stages/host_stages.cpp
                         OPTIONS ${kernel_options} -ffp-contract=off)

# The innermost loops are a small group, because GCC stops inlining once a large file has grown by a certain share.
ctrecon_compile_together(ctrecon kernels OPTIONS ${kernel_options} FILES
  src/cpu/
  src/phantom/line_integrals.cpp
  src/vectors/solver_steps.cpp
  src/volumes/display_window.cpp
  src/volumes/value_sample.cpp
  src/volumes/voxel_encoding.cpp)

# These files of formats/ and jobs/ loop over samples or voxels. hdf5_scan.cpp does not, but it has a local name that
# jobs/ takes from scan/.
set(streaming_files src/formats/hdf5_scan.cpp src/formats/zeiss_file.cpp src/jobs/binned_region.cpp
                    src/jobs/metal_sink.cpp src/jobs/stream_region.cpp)

# This group describes scans and jobs, and has no loop over samples or voxels. The headers of wxBase define many
# macros, so src/files/text_file.cpp comes last.
ctrecon_compile_together(ctrecon descriptions OPTIONS ${CTRECON_LIGHT_OPTIMIZATION} FILES
  src/options/
  src/batch/
  src/devices/describe_devices.cpp
  src/devices/machine_file.cpp
  src/formats/
  src/jobs/
  src/phantom/phantom_file.cpp
  src/plan/explain
  src/files/text_file.cpp
  EXCEPT ${streaming_files})

# This group plans jobs, and moves samples and voxels between files, memory and devices.
ctrecon_compile_together(ctrecon streaming OPTIONS ${vectorize} ${CTRECON_USUAL_OPTIMIZATION} FILES
  src/base/
  src/devices/
  src/engine/
  src/files/
  src/plan/
  ${streaming_files}
  src/output/
  src/volumes/
  src/vectors/)

ctrecon_compile_together(ctrecon estimates OPTIONS ${CTRECON_USUAL_OPTIMIZATION} FILES src/calibration/ src/scan/)

# The public headers come first. A forward declaration before them would hide Geometry and Grid, whose members this
# group defines, from users of the shared library.
ctrecon_compile_together(ctrecon numerics OPTIONS ${CTRECON_USUAL_OPTIMIZATION} -include ctrecon/ctrecon.hpp FILES src/)

# The compiler needs up to 3.3 GB for a group, so Ninja compiles no more of them at once than the memory allows.
cmake_host_system_information(RESULT mebibytes QUERY TOTAL_PHYSICAL_MEMORY)
math(EXPR jobs "1 + ${mebibytes} / 4000")
set_property(GLOBAL APPEND PROPERTY JOB_POOLS ctrecon_groups=${jobs})
set_property(TARGET ctrecon PROPERTY JOB_POOL_COMPILE ctrecon_groups)
