// The rows of the table of options for FDK, the projectors and the solvers. No row may move; see row_shorthand.hpp.

#include "options/hounsfield.hpp"
#include "options/parsers.hpp"
#include "options/row_shorthand.hpp"
#include "options/table.hpp"

namespace ctrecon {
namespace {

/// FdkOptions and ProjectorOptions both have these fields.
template <class Options>
void add_device_rows(OptionList& table, Options& options) {
  add_rows(table, OptionGroup::devices,
           {{"precision", "--precision", &options.precision, kResult, kAlways, "",
             "As accurate as texture filtering (default), or float32"},
            devices_option(options.devices),
            host_memory_option(options.host_memory)});
}

Option model_row(Model& model, std::string_view help) {
  return Option{"model", "--projector", &model, kResult, kAlways, "", help}.stored_as("projector");
}

/// The flag is checked as it is parsed, so that a wrong value is refused before the scan is opened.
Option hounsfield_row(std::optional<double>& water) {
  return Option{"hounsfield",
                "--hounsfield",
                &water,
                kResult,
                kIfSet,
                "MU_WATER",
                "Write Hounsfield units, given the attenuation of water in 1/mm"}
      .parsed_by([&water](const std::string& text) { hounsfield_rescaling(water = parse_number(text)); });
}

constexpr std::string_view kModelHelp =
    "Bilinear samples along each ray (default), exact lengths in the voxels,\n"
    "or the overlap of each voxel's shadow with each pixel";

/// A model that is typed is never replaced by another.
std::vector<Option> solver_model_rows(IterateOptions& options) {
  Option model = model_row(options.projector.model,
                           "With auto (default), footprint for pwls and for voxels finer than the\n"
                           "rays' spacing, and otherwise interpolated")
                     .parsed_by([&options](const std::string& text) {
                       options.projector.model = static_cast<Model>(parse_choice(text, names_of_all<Model>()));
                       options.auto_model = false;
                     });
  model.value_name = "interpolated|siddon|footprint";
  return {
      model,
      Option{"auto_model", "--projector", &options.auto_model, kEstimate, kResolved}.by_words({"auto"}).parsed_by(
          [&options](const std::string& /*text*/) {
            options.projector.model = Model::interpolated;
            options.auto_model = true;
          })};
}

}  // namespace

OptionList options_of(FdkOptions& options) {
  OptionList table;
  add_rows(table, OptionGroup::method,
           {{"filter", "--filter", &options.filter, kResult, kAlways, "",
             "From the sharpest (default) to the smoothest"},
            {"cutoff", "--cutoff", &options.cutoff, kResult, kAlways, "FRACTION",
             "Of the detector's Nyquist frequency (default: 1)"},
            {"mask", "--mask", &options.mask, kResult, kAlways, "",
             "With fov (default), voxels that some views miss are 0; cylinder cuts by radius alone"},
            {"extend_rows", "--no-extension", &options.extend_rows, kResult, kAlways, "",
             "Do not continue rows that the object overfills"},
            hounsfield_row(options.hounsfield),
            {"limited_angle", "--limited-angle", &options.limited_angle, kResult, kIfSet, "",
             "Take any arc, or a tomosynthesis, with a warning"},
            {"filter_gains", "--filter-gains", &options.filter_gains, kResult, kIfSet, "G0,G1,...",
             "A window of your own: gains at even steps from frequency 0 to Nyquist"}});
  add_device_rows(table, options);
  return table;
}

OptionList options_of(ProjectorOptions& options) {
  OptionList table;
  add_rows(table, OptionGroup::method, {model_row(options.model, kModelHelp)});
  add_device_rows(table, options);
  return table;
}

OptionList options_of(BackprojectOptions& options) {
  OptionList table;
  add_rows(table, OptionGroup::method,
           {model_row(options.projector.model,
                      "Whose adjoint to apply (default: interpolated); unmatched is\n"
                      "voxel-driven and faster, but the adjoint of neither"),
            Option{"unmatched", "--projector", &options.unmatched, kResult, kIfSet}
                .by_words({"unmatched"})
                .stored_as("projector")});
  add_device_rows(table, options.projector);
  return table;
}

OptionList options_of(SolverOptions& options) {
  OptionList table;
  add_rows(table, OptionGroup::method,
           {{"method", "--method", &options.method, kResult, kAlways, "",
             "pwls is recommended, and needs no other flag (default: cgls)"},
            {"iterations", "--iterations", &options.iterations, kResult, kAlways, "N",
             "Default: 100 for sirt and fista-tv, 10 for os-sart, 20 for cgls;\npwls stops by itself"},
            {"non_negative", "--non-negative", &options.non_negative, kResult, kAlways, "",
             "Allow no attenuation below 0; not for cgls"}});
  add_rows(table, OptionGroup::method,
           {{"subsets", "--subsets", &options.subsets, kResult, kIfSet, "N",
             "For os-sart (default: one for every 4 views, at most 32) and pwls"},
            {"tv_weight", "--tv-weight", &options.tv_weight, kResult, kIfSet, "FRACTION",
             "For fista-tv, of the mean attenuation; more is smoother (default: 0.002)"},
            {"smoothness", "--smoothness", &options.smoothness, kResult, kIfSet, "S",
             "For pwls, without a unit; more is smoother (default: chosen from the data)"},
            {"lower_bound", "--lower-bound", &options.lower_bound, kResult, kIfSet, "MU",
             "Allow no attenuation below this, in 1/mm; not for cgls (default: 0 for pwls)"},
            {"upper_bound", "--upper-bound", &options.upper_bound, kResult, kIfSet, "MU",
             "Allow no attenuation above this, in 1/mm; not for cgls"}});
  return table;
}

OptionList options_of(IterateOptions& options) {
  OptionList table;
  add_rows(table, OptionGroup::method, solver_model_rows(options));
  add_rows(table, OptionGroup::method,
           {{"start", "--start", &options.start, kResult, kAlways, "",
             "The volume to begin with (default: auto, which is FDK for pwls and otherwise zero)"},
            {"mask", "--mask", &options.mask, kResult, kAlways, "",
             "With fov, the result is 0 outside the field of view; cylinder cuts by radius alone (default: none)"},
            hounsfield_row(options.hounsfield),
            {"surroundings", "--no-surroundings", &options.surroundings, kResult, kIfSet, "",
             "Take the volume to hold the whole object, and solve for nothing outside it"}});
  add_rows(table, OptionGroup::method, options_of(options.solver));
  add_device_rows(table, options.projector);
  add_rows(table, OptionGroup::resuming,
           {{"checkpoint_seconds", "--checkpoint-seconds", &options.checkpoint_seconds, kNoEffect, kIfSet,
             "SECONDS", "From one checkpoint to the next (default: 60, or more if they are slow)"}});
  return table;
}

}  // namespace ctrecon
