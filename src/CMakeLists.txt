target_sources(ctrecon PRIVATE
  base/array.cpp
  base/box.cpp
  base/tasks.cpp
  base/thread_pool.cpp
  base/units.cpp
  calibration/calibrate.cpp
  calibration/opposite_rays.cpp
  calibration/remarks.cpp
  calibration/sinograms.cpp
  calibration/sweep.cpp
  corrections/corrected_source.cpp
  corrections/flat_field.cpp
  corrections/framing.cpp
  corrections/open_beam.cpp
  corrections/outliers.cpp
  corrections/preparation.cpp
  corrections/rings.cpp
  cpu/backproject.cpp
  cpu/convolver.cpp
  cpu/cpu_backend.cpp
  cpu/filter.cpp
  cpu/projectors.cpp
  cpu/voxel_backprojection.cpp
  devices/array_streams.cpp
  devices/describe_devices.cpp
  devices/device_list.cpp
  devices/device_set.cpp
  devices/host.cpp
  devices/machine_file.cpp
  devices/runner.cpp
  engine/engine.cpp
  engine/frame_cache.cpp
  engine/scheduler.cpp
  engine/transfers.cpp
  engine/worker.cpp
  fdk/batch.cpp
  fdk/fdk.cpp
  fdk/orbit.cpp
  fdk/ramp.cpp
  fdk/tables.cpp
  geometry/coverage.cpp
  geometry/fan.cpp
  geometry/geometry.cpp
  geometry/grid.cpp
  geometry/perspective.cpp
  geometry/regularity.cpp
  geometry/tracing.cpp
  plan/budgets.cpp
  plan/buffers.cpp
  plan/cost.cpp
  plan/decoding.cpp
  plan/explain.cpp
  plan/fitness.cpp
  plan/job.cpp
  plan/kernel.cpp
  plan/plan.cpp
  plan/shares.cpp
  plan/steps.cpp
  plan/tiling.cpp
  projectors/operator.cpp
  projectors/projector.cpp
  projectors/unmatched.cpp
  solvers/cgls.cpp
  solvers/fista_tv.cpp
  solvers/os_sart.cpp
  solvers/problem.cpp
  solvers/sirt.cpp
  solvers/solve.cpp
  vectors/vector.cpp)
target_link_libraries(ctrecon PRIVATE hwy::hwy)

# Without these, each square root carries a check that keeps its loop scalar.
set_source_files_properties(corrections/corrected_source.cpp cpu/filter.cpp cpu/projectors.cpp TARGET_DIRECTORY ctrecon
                            PROPERTIES COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")

add_subdirectory(io)
add_subdirectory(phantom)
