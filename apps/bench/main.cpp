#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "bench.hpp"
#include "ctrecon/errors.hpp"
#include "fdk/kernel.hpp"
#include "files/pending_file.hpp"
#include "options/choices.hpp"
#include "projector_bench.hpp"
#include "report.hpp"

namespace ctrecon::bench {
namespace {

struct Request {
  std::vector<std::string> cases;
  std::vector<std::string> device_lists{""};
  Model model = Model::interpolated;
  Precision precision = Precision::fast;
  Kernel kernel_limit = Kernel::quarter_turns;
  std::string host_memory = "0";
  int repeats = 3;
  std::string folder = std::filesystem::temp_directory_path();
  std::string json;
};

const std::map<std::string, ScanForm>& places_in_files() {
  static const std::map<std::string, ScanForm> places{
      {"file", ScanForm::hdf5}, {"gzip", ScanForm::gzip}, {"tiff", ScanForm::tiff_folder}};
  return places;
}

struct Case {
  explicit Case(const std::string& text)
      : name(text),
        workload(workload_named(text.substr(0, text.find(':')))),
        place(text.substr(text.find(':') + 1)) {
    if (const std::size_t colon = place.find(':'); colon != std::string::npos) {
      task = place.substr(colon + 1);
      place.resize(colon);
      if (!is_on_arrays() || std::ranges::count(projector_tasks(), task) == 0) {
        throw InputError(fmt::format("in the case '{}', the task must follow :device or :host, and be one of {}",
                                     text, fmt::join(projector_tasks(), ", ")));
      }
    }
    if (!is_on_arrays() && !places_in_files().contains(place)) {
      throw InputError("the case '" + text + "' must end in :device, :host, :file, :gzip or :tiff");
    }
  }

  bool is_on_arrays() const { return place == "device" || place == "host"; }

  std::string name;
  Workload workload;
  std::string place;
  std::string task;  ///< empty for FDK
};

/// Picks voxels to check from every planned part. More are spread along all of z, because parts are cut again when
/// one device takes over work from another.
reference::Spots spots_of(const Bench& bench, const Workload& workload, const FdkOptions& options) {
  const Grid& grid = workload.grid;
  // The reference resamples ten rows of every view for each voxel of a helix.
  reference::Spots spots{reference::spots_in(whole(grid.shape()), workload.is_helix() ? 24 : 200), {}};
  const auto plan = nlohmann::json::parse(ctrecon::plan(bench.scan(), grid, options, {.format = Format::json}));
  for (const nlohmann::json& part : plan["parts"]) {
    const auto range = [&](const char* axis) { return Range{part[axis][0], part[axis][1]}; };
    std::ranges::copy(reference::spots_in({range("x"), range("y"), range("z")}, 2),
                      std::back_inserter(spots.voxels));
  }
  for (const reference::Voxel& voxel : spots.voxels) spots.values.push_back(bench.value_at(voxel));
  return spots;
}

Measurement time_fdk(Bench& bench, const Workload& workload, const FdkOptions& options, int repeats) {
  const std::vector<Timing> timings = bench.run(options, repeats);
  const reference::Spots spots = spots_of(bench, workload, options);
  reference::Deviation deviation(spots, workload.geometry, workload.grid, bench.line_integrals(), options);
  if (const double rounding = bench.rounding_error(); rounding > 0) {
    const auto values = Eigen::ArrayXf::Map(spots.values.data(), std::ssize(spots.values));
    deviation.allowed += rounding / std::sqrt(values.cast<double>().square().mean());
  }
  return {timings, workload.updates(), std::ssize(spots.voxels), deviation, bench.kernel(), bench.time_stages()};
}

void measure(const Case& test, const Request& request, std::vector<Result>& results) {
  const Workload& workload = test.workload;
  FdkOptions options{.mask = Mask::none,
                     .precision = request.precision,
                     .host_memory = request.host_memory == "0" ? 0 : parse_size(request.host_memory)};
  const Place place = test.place == "host" ? Place{} : Place{0};
  std::unique_ptr<Bench> bench;
  if (test.task.empty()) {
    bench = test.is_on_arrays() ? array_bench(workload, place, request.kernel_limit)
                                : file_bench(workload, request.folder, places_in_files().at(test.place));
  }
  for (const std::string& devices : request.device_lists) {
    options.devices = devices;
    results.push_back({test.name, bench ? "" : std::string(name_of(request.model)), options,
                       bench ? time_fdk(*bench, workload, options, request.repeats)
                             : time_projector(test.task, workload, place,
                                              {request.model, options.precision, devices, options.host_memory},
                                              request.repeats)});
    std::cout << table_row(results.back()) << std::flush;
  }
}

/// Adds a flag that takes the name of one value of a public enum.
template <class Enumeration>
void add_choice(CLI::App& app, const std::string& flag, Enumeration& value, const std::string& help) {
  const std::vector<std::string_view> all = names_of_all<Enumeration>();
  const std::vector<std::string> names(all.begin(), all.end());
  const auto choose = [&value, names](const std::string& name) {
    value = static_cast<Enumeration>(std::ranges::find(names, name) - names.begin());
  };
  app.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember(names));
}

int run(const Request& request) {
  const std::vector<Case> cases(request.cases.begin(), request.cases.end());
  std::optional<PendingFile> json_file;
  if (!request.json.empty()) json_file.emplace(Output{.path = request.json, .overwrite = true});
  std::vector<Result> results;
  std::cout << table_heading() << std::flush;
  for (const Case& test : cases) measure(test, request, results);
  if (json_file) {
    const std::string json = as_json(results);
    json_file->file().write(0, std::ssize(json), json.data());
    json_file->commit();
  }
  return std::ranges::all_of(results, [](const Result& result) { return result.measured.deviation.acceptable(); })
             ? 0
             : 1;
}

}  // namespace
}  // namespace ctrecon::bench

int main(int argc, char** argv) try {
  ctrecon::bench::Request request;
  CLI::App app(
      "Times FDK without a mask, or a projector, and checks samples of each result against the float64 reference.");
  app.footer("Example: ctrecon_bench L:device L:host L:file L:device:adjoint --json results.json");
  app.add_option(
         "CASE", request.cases,
         "a workload (XS, S, L, XL, R, LAB, V, H, P, T), then :device, :host, :file, :gzip or :tiff, then nothing\n"
         "for FDK, or :forward, :adjoint or :unmatched, each with -1 or -60 for that many views a call, or :cgls\n"
         "for one iteration")
      ->required();
  ctrecon::bench::add_choice(app, "--projector", request.model, "interpolated by default");
  app.add_option("--devices", request.device_lists, "a device list; repeat the flag to compare several")
      ->allow_extra_args(false);
  ctrecon::bench::add_choice(app, "--precision", request.precision, "fast by default");
  std::map<std::string, ctrecon::Kernel> kernels;
  for (const ctrecon::Kernel kernel :
       {ctrecon::Kernel::plain, ctrecon::Kernel::shared_memory, ctrecon::Kernel::quarter_turns})
    kernels[name_of(kernel)] = kernel;
  app.add_option_function<std::string>(
         "--kernel", [&](const std::string& name) { request.kernel_limit = kernels.at(name); },
         "the fastest that FDK on arrays may choose")
      ->check(CLI::IsMember(kernels));
  app.add_option("--host-memory", request.host_memory, "as for ctrecon fdk, such as 8GiB");
  app.add_option("--repeats", request.repeats, "timed runs, 3 by default")->check(CLI::PositiveNumber);
  app.add_option("--folder", request.folder, "for the files of :file, :gzip and :tiff cases")
      ->check(CLI::ExistingDirectory);
  app.add_option("--json", request.json, "writes or replaces this file, with the results and the machine");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return ctrecon::bench::run(request);
} catch (const std::exception& error) {
  std::cerr << "ctrecon_bench: " << error.what() << '\n';
  return dynamic_cast<const ctrecon::InputError*>(&error) != nullptr ? 2 : 1;
}
