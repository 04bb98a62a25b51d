find_package(CLI11 2 REQUIRED)

add_executable(ctrecon_program
  backproject.cpp
  devices.cpp
  fdk.cpp
  flag_values.cpp
  info.cpp
  iterate.cpp
  main.cpp
  parser.cpp
  plan.cpp
  progress.cpp
  project.cpp
  shared_flags.cpp
  simulate.cpp
  summary.cpp)
set_target_properties(ctrecon_program PROPERTIES OUTPUT_NAME ctrecon)
target_link_libraries(ctrecon_program PRIVATE ctrecon CLI11::CLI11 fmt::fmt)
# Parsing takes no time, and optimizing CLI11 takes much.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
