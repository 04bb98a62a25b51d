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

  # dpkg-shlibdeps misses cuFFT if its package has no shlibs file, so the dependency is added here. If this cuFFT
  # came from no package, the users' may not either, so NVIDIA's package is then only recommended.
  if(CTRECON_CUDA)
    file(REAL_PATH ${CUDA_cufft_LIBRARY} cufft)
    execute_process(COMMAND dpkg-query --search ${cufft} OUTPUT_VARIABLE owner ERROR_QUIET)
    if(owner MATCHES "^([^:]+):")
      string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${CMAKE_MATCH_1}")
    else()
      set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libcufft-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
    endif()
    string(APPEND CPACK_PACKAGE_DESCRIPTION "\nIt needs the cuFFT of CUDA ${CUDAToolkit_VERSION_MAJOR} to start.")
  endif()
endif()

include(CPack)
