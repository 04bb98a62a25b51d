#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "bindings.hpp"

namespace ctrecon::python {
namespace {

nb::object fdk_into_memory(const BoundScan& bound, nb::handle given_grid, const nb::dict& given) {
  const Grid grid = grid_of(given_grid);
  Keywords keywords(given);
  const FdkOptions options = fdk_options(keywords);
  keywords.refuse_others();
  return to_numpy(without_gil([&] { return fdk(bound.scan, grid, options); }));
}

std::string fdk_into_file(const BoundScan& bound, nb::handle given_grid, nb::handle path, const nb::dict& given) {
  const Grid grid = grid_of(given_grid);
  Keywords keywords(given);
  const FdkOptions options = fdk_options(keywords);
  const Output output = resumable_output(path, keywords);
  keywords.refuse_others();
  return word_for(without_gil([&] { return fdk_to_file(bound.scan, grid, output, options).outcome; }));
}

std::string plan_of(const BoundScan& bound, nb::handle given_grid, const nb::dict& given) {
  const Grid grid = grid_of(given_grid);
  Keywords keywords(given);
  const FdkOptions options = fdk_options(keywords);
  PlanOptions plan;
  keywords.take(options_of(plan)).refuse_others();
  return without_gil([&] { return ctrecon::plan(bound.scan, grid, options, plan); });
}

std::string description_of_devices(nb::handle given_format) {
  Format format{};
  read("format", given_format, format);
  return without_gil([&] { return describe_devices(format); });
}

/// The caller must keep `given` alive for as long as it uses the result.
Fdk make_fdk(nb::handle given_geometry, nb::handle given_grid, const nb::dict& given) {
  const Geometry geometry = geometry_of(given_geometry);
  const Grid grid = grid_of(given_grid);
  Keywords keywords(given);
  const FdkOptions options = fdk_options(keywords);
  keywords.refuse_others();
  return without_gil([&] { return Fdk(geometry, grid, options); });
}

void call_fdk(Fdk& fdk, nb::handle given_input, nb::handle given_output, Index batch) {
  const auto input = InputArray::reshaped(given_input, "line_integrals");
  const auto output = OutputArray::reshaped(given_output, "out");
  run_without_gil([&] { fdk(input.view(), output.view(), batch); });
}

void call_fdk_adjoint(Fdk& fdk, nb::handle given_input, nb::handle given_output, Index batch) {
  const auto input = InputArray::reshaped(given_input, "volume");
  const auto output = OutputArray::reshaped(given_output, "out");
  run_without_gil([&] { fdk.adjoint(input.view(), output.view(), batch); });
}

Projector make_projector(nb::handle given_grid, nb::handle given_geometry, const nb::dict& given) {
  const Grid grid = grid_of(given_grid);
  const Geometry geometry = geometry_of(given_geometry);
  Keywords keywords(given);
  ProjectorOptions options{.on_notice = log_notice};
  keywords.take(options_of(options)).refuse_others();
  return without_gil([&] { return Projector(grid, geometry, options); });
}

/// Calls one operation of a projector. With a `stream`, the call may return as soon as its work is enqueued.
/// Without one it waits for the result, and can be stopped.
template <void (Projector::*kOperation)(ConstArrayView, ArrayView, const CallOptions&)>
void call_projector(Projector& projector, nb::handle given_input, nb::handle given_output, Index batch,
                    std::vector<Index> views, bool accumulate, std::optional<std::uintptr_t> stream,
                    nb::handle on_progress) {
  const auto input = InputArray::reshaped(given_input, "the input");
  const auto output = OutputArray::reshaped(given_output, "out");
  CallOptions options{.views = std::move(views), .accumulate = accumulate, .batch = batch};
  if (stream) {
    options.stream = std::bit_cast<void*>(*stream);
  } else {
    options.on_progress = progress_callback(on_progress);
  }
  run_without_gil([&] { (projector.*kOperation)(input.view(), output.view(), options); });
}

std::vector<double> solve_with(Projector& projector, nb::handle given_b, nb::handle given_x,
                               const nb::dict& given) {
  SolverOptions options;
  nb::handle weights = nb::none();
  nb::handle support = nb::none();
  nb::handle proximal_step = nb::none();
  nb::handle on_volume = nb::none();
  nb::handle on_iteration = nb::none();
  nb::handle on_progress = nb::none();
  Keywords(given)
      .take(options_of(options))
      .take("weights", weights)
      .take("support", support)
      .take("proximal_step", proximal_step)
      .take("on_volume", on_volume)
      .take("on_iteration", on_iteration)
      .take("on_progress", on_progress)
      .refuse_others();
  const auto b = InputArray::reshaped(given_b, "b");
  const auto x = OutputArray::reshaped(given_x, "x");
  std::optional<InputArray> weight_array;
  std::optional<InputArray> support_array;
  if (!weights.is_none()) options.weights = weight_array.emplace(InputArray::reshaped(weights, "weights")).view();
  if (!support.is_none()) options.support = support_array.emplace(InputArray::reshaped(support, "support")).view();
  options.proximal_step = proximal_callback(proximal_step);
  options.on_volume = volume_callback(on_volume);
  options.on_iteration = iteration_callback(on_iteration);
  options.on_progress = progress_callback(on_progress);
  return without_gil([&] { return solve(projector, b.view(), x.view(), options); });
}

}  // namespace

FdkOptions fdk_options(Keywords& keywords) {
  FdkOptions options{.on_notice = log_notice};
  nb::handle on_progress = nb::none();
  keywords.take(options_of(options)).take("on_progress", on_progress);
  options.on_progress = progress_callback(on_progress);
  return options;
}

void bind_operators(nb::module_& module) {
  module.def("fdk", fdk_into_memory);
  module.def("fdk_to_file", fdk_into_file);
  module.def("plan", plan_of);
  module.def("describe_devices", description_of_devices);
  nb::class_<Fdk>(module, "Fdk").def("run", call_fdk).def("adjoint", call_fdk_adjoint);
  module.def("make_fdk", make_fdk);

  nb::class_<Projector> projector(module, "Projector");
  for (const auto& [name, call] :
       {std::pair("forward", &call_projector<&Projector::forward>),
        std::pair("adjoint", &call_projector<&Projector::adjoint>),
        std::pair("unmatched_backproject", &call_projector<&Projector::unmatched_backproject>)}) {
    projector.def(name, call, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
                  nb::arg().none());
  }
  projector.def("solve", solve_with);
  module.def("make_projector", make_projector);
}

}  // namespace ctrecon::python
