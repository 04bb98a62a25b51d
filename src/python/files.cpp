#include <nanobind/stl/string.h>

#include "bindings.hpp"

namespace ctrecon::python {
namespace {

Images images_of(nb::handle array) {
  const auto stack = nb::cast<nb::ndarray<nb::ro, nb::ndim<3>, nb::c_contig, nb::device::cpu>>(array, false);
  const Shape shape{stack.shape_ptr()[0], stack.shape_ptr()[1], stack.shape_ptr()[2]};
  if (stack.dtype() == nb::dtype<std::uint16_t>()) return {static_cast<const std::uint16_t*>(stack.data()), shape};
  return InputArray(array, "the images").view();
}

ScanInMemory arrays_of(nb::handle source) {
  const auto optional_images = [](const nb::object& array) {
    return array.is_none() ? std::nullopt : std::optional(images_of(array));
  };
  return {geometry_of(nb::object(source[0])), images_of(nb::object(source[1])), optional_images(source[2]),
          optional_images(source[3])};
}

BoundScan scan_in_memory(const nb::list& sources, const nb::dict& given) {
  std::vector<ScanInMemory> scans;
  for (const nb::handle source : sources) scans.push_back(arrays_of(source));
  Keywords keywords(given);
  const ScanOptions options = scan_options(keywords);
  keywords.refuse_others();
  return {std::nullopt, without_gil([&] { return open_stack(scans, options); })};
}

BoundScan scan_of_file(nb::handle given_path, const nb::list& stacked_scans, const nb::dict& given) {
  const std::filesystem::path path = path_of("path", given_path);
  Keywords keywords(given);
  ScanOptions options = scan_options(keywords);
  for (const nb::handle other : stacked_scans) options.stacked_scans.push_back(path_of("path", other));
  keywords.refuse_others();
  return {std::nullopt, without_gil([&] { return open_scan(path, options); })};
}

BoundScan scan_of_array(nb::handle geometry, nb::handle exported) {
  const InputArray line_integrals(exported, "line_integrals");
  const ConstArrayView view = line_integrals.view();
  const Scan scan(geometry_of(geometry), view);
  if (view.memory == Memory::gpu) {
    // Copying one value waits for the default stream. Not every reader of a scan waits for that stream itself.
    float first = 0;
    run_without_gil([&] { assign({&first, {1, 1, 1}}, {view.data, {1, 1, 1}, Memory::gpu}); });
  }
  return {line_integrals, scan};
}

nb::object line_integrals_of(const BoundScan& bound) {
  const ProgressCallback on_progress = progress_callback();
  return to_numpy(without_gil([&] { return read_line_integrals(bound.scan, log_notice, on_progress); }));
}

void write_scan(const BoundScan& bound, nb::handle path, const nb::dict& given) {
  Keywords keywords(given);
  const Output output = any_output(path, keywords);
  ConvertOptions options{log_notice, progress_callback()};
  keywords.take({host_memory_option(options.host_memory)}).refuse_others();
  run_without_gil([&] { convert_scan(bound.scan, output, options); });
}

std::string description_of_file(nb::handle given_path, const nb::dict& given) {
  const std::filesystem::path path = path_of("path", given_path);
  Keywords keywords(given);
  const ScanOptions options = scan_options(keywords);
  Format format = Format::text;
  keywords.take("format", format).refuse_others();
  return without_gil([&] { return describe_file(path, options, format); });
}

nb::tuple volume_of_file(nb::handle given_path) {
  const std::filesystem::path path = path_of("path", given_path);
  Volume volume = without_gil([&] { return read_volume(path); });
  return nb::make_tuple(to_python(volume.grid), to_numpy(std::move(volume.values)));
}

void write_volume_file(nb::handle given_grid, nb::handle exported, nb::handle path, const nb::dict& given) {
  const Grid grid = grid_of(given_grid);
  const InputArray values(exported, "values");
  Keywords keywords(given);
  const Output output = volume_output(path, keywords);
  keywords.refuse_others();
  run_without_gil([&] { write_volume(grid, values.view(), output, log_notice); });
}

std::string convert_volume_file(nb::handle given_volume, nb::handle path, const nb::dict& given) {
  const std::filesystem::path volume = path_of("volume", given_volume);
  Keywords keywords(given);
  const Output output = resumable_output(path, keywords);
  ConvertVolumeOptions options{.keep_type = !keywords.has("type"), .on_notice = log_notice};
  nb::handle on_progress = nb::none();
  keywords.take(options_of(options)).take("on_progress", on_progress).refuse_others();
  options.on_progress = progress_callback(on_progress);
  return word_for(without_gil([&] { return convert_volume(volume, output, options); }));
}

}  // namespace

std::filesystem::path path_of(const char* name, nb::handle value) {
  std::filesystem::path path;
  read(name, value, path);
  return path;
}

ScanOptions scan_options(Keywords& keywords) {
  ScanOptions options{.on_notice = log_notice, .on_progress = progress_callback()};
  keywords.take(options_of(options));
  keywords.take({host_memory_option(options.host_memory)});
  return options;
}

ScanSource source_of(nb::handle source) {
  if (nb::isinstance<nb::tuple>(source)) return arrays_of(source);
  return path_of("path", source);
}

Output any_output(nb::handle path, Keywords& keywords) {
  Output output{path_of("output", path)};
  keywords.take(in_group(options_of(output), OptionGroup::output));
  return output;
}

Output volume_output(nb::handle path, Keywords& keywords) {
  Output output = any_output(path, keywords);
  keywords.take(in_group(options_of(output), OptionGroup::volume_file));
  return output;
}

Output resumable_output(nb::handle path, Keywords& keywords) {
  Output output = volume_output(path, keywords);
  keywords.take(in_group(options_of(output), OptionGroup::resuming));
  output.resume = output.resume || keywords.has("shard");  // A single shard resumes as several do.
  return output;
}

const char* word_for(Outcome outcome) {
  switch (outcome) {
    case Outcome::done: return "done";
    case Outcome::already_done: return "already-done";
    case Outcome::shard_done: return "shard-done";
  }
  return "";
}

void bind_files(nb::module_& module) {
  nb::class_<BoundScan>(module, "Scan").def("geometry", [](const BoundScan& bound) {
    return to_python(bound.scan.geometry());
  });
  module.def("open_scan", scan_of_file);
  module.def("open_arrays", scan_in_memory);
  module.def("scan_of_array", scan_of_array);
  module.def("read_line_integrals", line_integrals_of);
  module.def("convert_scan", write_scan);
  module.def("describe_file", description_of_file);
  module.def("read_volume", volume_of_file);
  module.def("write_volume", write_volume_file);
  module.def("convert_volume", convert_volume_file);
}

}  // namespace ctrecon::python
