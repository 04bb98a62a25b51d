find_package(CLI11 2 REQUIRED)
# Its headers alone, so that the program needs no further library to run.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)
set_property(SOURCE parser.cpp PROPERTY COMPILE_DEFINITIONS CTRECON_ARCHITECTURES="${CTRECON_ARCHITECTURES}")

add_executable(ctrecon_program
  backproject.cpp
  calibrate.cpp
  completion.cpp
  convert.cpp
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
  scan_flags.cpp
  settings_file.cpp
  shared_flags.cpp
  simulate.cpp
  summary.cpp)
set_target_properties(ctrecon_program PROPERTIES OUTPUT_NAME ctrecon)
target_include_directories(ctrecon_program SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_link_libraries(ctrecon_program PRIVATE ctrecon CLI11::CLI11 fmt::fmt)
# Parsing takes no time, and optimizing CLI11 and toml++ takes much.
set_source_files_properties(parser.cpp settings_file.cpp PROPERTIES COMPILE_OPTIONS -O0)
