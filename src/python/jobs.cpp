// Binds what the commands iterate, backproject and project do.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"

namespace ctrecon::python {
namespace {

OptionList without_keyword(OptionList rows, std::string_view keyword) {
  std::erase_if(rows, [&](const Option& row) { return row.keyword == keyword; });
  return rows;
}

/// Takes the keywords of `iterate`. A model that is given is never replaced by another.
IterateOptions iterate_options(Keywords& keywords, bool has_checkpoints) {
  IterateOptions options{.projector = {.on_notice = log_notice}, .auto_model = !keywords.has("model")};
  const OptionList rows = without_keyword(options_of(options), "auto_model");
  nb::handle on_iteration = nb::none();
  nb::handle on_progress = nb::none();
  keywords.take(has_checkpoints ? rows : without_keyword(rows, "checkpoint_seconds"))
      .take("on_iteration", on_iteration)
      .take("on_progress", on_progress);
  options.solver.on_iteration = iteration_callback(on_iteration);
  options.solver.on_progress = progress_callback(on_progress);
  return options;
}

nb::tuple iterate_into_memory(const BoundScan& bound, nb::handle given_grid, const nb::dict& given) {
  const Grid grid = grid_of(given_grid);
  Keywords keywords(given);
  const IterateOptions options = iterate_options(keywords, /*has_checkpoints=*/false);
  keywords.refuse_others();
  IteratedVolume result = without_gil([&] { return iterate(bound.scan, grid, options); });
  return nb::make_tuple(to_numpy(std::move(result.values)), result.residuals);
}

std::vector<double> iterate_into_file(const BoundScan& bound, nb::handle given_grid, nb::handle path,
                                      const nb::dict& given) {
  const Grid grid = grid_of(given_grid);
  Keywords keywords(given);
  const IterateOptions options = iterate_options(keywords, /*has_checkpoints=*/true);
  Output output = volume_output(path, keywords);
  keywords.take("resume", output.resume).refuse_others();
  return without_gil([&] { return iterate_to_file(bound.scan, grid, output, options); });
}

std::string plan_of_iterate(const BoundScan& bound, nb::handle given_grid, const nb::dict& given) {
  const Grid grid = grid_of(given_grid);
  Keywords keywords(given);
  const IterateOptions options = iterate_options(keywords, /*has_checkpoints=*/false);
  PlanOptions plan;
  keywords.take(options_of(plan)).refuse_others();
  return without_gil([&] { return plan_iterate(bound.scan, grid, options, plan); });
}

BackprojectOptions backproject_options(Keywords& keywords) {
  BackprojectOptions options{.projector = {.on_notice = log_notice}};
  nb::handle on_progress = nb::none();
  keywords.take(options_of(options)).take("on_progress", on_progress);
  options.on_progress = progress_callback(on_progress);
  return options;
}

nb::object backproject_into_memory(const BoundScan& bound, nb::handle given_grid, const nb::dict& given) {
  const Grid grid = grid_of(given_grid);
  Keywords keywords(given);
  const BackprojectOptions options = backproject_options(keywords);
  keywords.refuse_others();
  return to_numpy(without_gil([&] { return backproject(bound.scan, grid, options); }));
}

void backproject_into_file(const BoundScan& bound, nb::handle given_grid, nb::handle path, const nb::dict& given) {
  const Grid grid = grid_of(given_grid);
  Keywords keywords(given);
  const BackprojectOptions options = backproject_options(keywords);
  const Output output = volume_output(path, keywords);
  keywords.refuse_others();
  run_without_gil([&] { backproject_to_file(bound.scan, grid, output, options); });
}

void project_into_file(nb::handle given_volume, const BoundScan& like, nb::handle path, const nb::dict& given) {
  const std::filesystem::path volume = path_of("volume", given_volume);
  Keywords keywords(given);
  ProjectOptions options{.projector = {.on_notice = log_notice}};
  const Output output = any_output(path, keywords);
  nb::handle on_progress = nb::none();
  keywords.take(options_of(options.projector)).take("on_progress", on_progress).refuse_others();
  options.on_progress = progress_callback(on_progress);
  run_without_gil([&] { project_to_file(volume, like.scan, output, options); });
}

}  // namespace

void bind_jobs(nb::module_& module) {
  module.def("iterate", iterate_into_memory);
  module.def("iterate_to_file", iterate_into_file);
  module.def("plan_iterate", plan_of_iterate);
  module.def("backproject", backproject_into_memory);
  module.def("backproject_to_file", backproject_into_file);
  module.def("project_to_file", project_into_file);
}

}  // namespace ctrecon::python
