set(head_file ${PROJECT_SOURCE_DIR}/data/phantoms/head.json)
file(READ ${head_file} CTRECON_HEAD_JSON)
configure_file(head_json.hpp.in generated/phantom/head_json.hpp @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${head_file})

target_sources(ctrecon PRIVATE
  line_integrals.cpp
  phantom_file.cpp
  poisson.cpp
  simulate.cpp)
set_source_files_properties(phantom_file.cpp TARGET_DIRECTORY ctrecon
                            PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
# A square root that may set errno, or a comparison that may trap, keeps a loop from being vectorized.
set_source_files_properties(line_integrals.cpp TARGET_DIRECTORY ctrecon
                            PROPERTIES COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
