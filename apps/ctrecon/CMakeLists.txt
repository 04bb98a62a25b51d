find_package(CLI11 2 REQUIRED)
# Its headers alone, so that the program needs no further library to run.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

add_executable(ctrecon_program
  backproject.cpp
  batch/batch.cpp
  batch/batch_file.cpp
  batch/batch_report.cpp
  batch/job_logs.cpp
  batch/job_places.cpp
  batch/job_server.cpp
  batch/name_patterns.cpp
  batch/supervisor.cpp
  batch/worker_process.cpp
  calibrate.cpp
  calibrate_beads.cpp
  calibrate_settings.cpp
  calibrate_sweep.cpp
  completion.cpp
  convert.cpp
  devices.cpp
  fdk.cpp
  flags.cpp
  info.cpp
  iterate.cpp
  main.cpp
  parser.cpp
  plan.cpp
  preview_flags.cpp
  progress.cpp
  project.cpp
  settings_file.cpp
  shared_flags.cpp
  simulate.cpp
  summary.cpp
  toml_file.cpp
  view.cpp)
set_target_properties(ctrecon_program PROPERTIES OUTPUT_NAME ctrecon)
target_include_directories(ctrecon_program SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_include_directories(ctrecon_program PRIVATE .)
target_link_libraries(ctrecon_program PRIVATE ctrecon ctrecon_internals ctrecon_viewer CLI11::CLI11)
# Parsing takes no time, and optimizing CLI11 and toml++ takes much.
ctrecon_compile_together(ctrecon_program parsers FILES apps/ctrecon/parser apps/ctrecon/toml_file
                         OPTIONS -O0 -DCTRECON_ARCHITECTURES="${CTRECON_ARCHITECTURES}")
ctrecon_compile_together(ctrecon_program commands OPTIONS ${CTRECON_LIGHT_OPTIMIZATION})
