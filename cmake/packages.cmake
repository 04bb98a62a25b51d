set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_FILE_NAME ctrecon-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The ctrecon authors")
set(CPACK_PACKAGE_DESCRIPTION "A command and a C++ library for NVIDIA GPUs and CPUs, which stream from disk to disk.")

find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libeigen3-dev (>= 3.4)")  # the headers include it

  # cuFFT is loaded only when a GPU is used, so its package is merely recommended. If this cuFFT came from no package,
  # NVIDIA's is named.
  if(CTRECON_CUDA)
    file(REAL_PATH ${CUDA_cufft_LIBRARY} cufft)
    execute_process(COMMAND dpkg-query --search ${cufft} OUTPUT_VARIABLE owner ERROR_QUIET)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libcufft-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
    if(owner MATCHES "^([^:]+):")
      set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ${CMAKE_MATCH_1})
    endif()
    string(APPEND CPACK_PACKAGE_DESCRIPTION "\nTo use a GPU, it needs the cuFFT of CUDA ${CUDAToolkit_VERSION_MAJOR}.")
  endif()
endif()

include(CPack)
