target_sources(ctrecon PRIVATE
  base/array.cpp
  base/box.cpp
  base/thread_pool.cpp
  base/units.cpp
  cpu/backproject.cpp
  cpu/convolver.cpp
  cpu/cpu_backend.cpp
  cpu/filter.cpp
  devices/array_streams.cpp
  devices/describe_devices.cpp
  devices/device_list.cpp
  devices/device_set.cpp
  devices/host.cpp
  devices/machine_file.cpp
  engine/engine.cpp
  engine/frame_cache.cpp
  engine/scheduler.cpp
  engine/transfers.cpp
  engine/worker.cpp
  fdk/batch.cpp
  fdk/fdk.cpp
  fdk/orbit.cpp
  fdk/ramp.cpp
  fdk/reconstruction.cpp
  fdk/tables.cpp
  geometry/fan.cpp
  geometry/geometry.cpp
  geometry/grid.cpp
  geometry/rays.cpp
  plan/budgets.cpp
  plan/buffers.cpp
  plan/cost.cpp
  plan/decoding.cpp
  plan/explain.cpp
  plan/fitness.cpp
  plan/job.cpp
  plan/plan.cpp
  plan/shares.cpp
  plan/tiling.cpp)
target_link_libraries(ctrecon PRIVATE hwy::hwy)

# Without these, each square root and each complex product carries a check that keeps its loop scalar.
set_source_files_properties(cpu/filter.cpp TARGET_DIRECTORY ctrecon
                            PROPERTIES COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
set_source_files_properties(cpu/convolver.cpp TARGET_DIRECTORY ctrecon PROPERTIES COMPILE_OPTIONS -ffinite-math-only)

add_subdirectory(io)
add_subdirectory(phantom)
