// Walks the table of options, so that a new row is tested as soon as it is added.

#include <fmt/core.h>

#include <fstream>
#include <map>
#include <set>

#include "ctrecon/ctrecon.hpp"
#include "files/hdf5/writer.hpp"
#include "jobs/backproject_job.hpp"
#include "jobs/convert_job.hpp"
#include "jobs/convert_volume_job.hpp"
#include "jobs/fdk_job.hpp"
#include "jobs/iterate_job.hpp"
#include "jobs/project_job.hpp"
#include "options/parsers.hpp"
#include "support/scratch_folder.hpp"

namespace ctrecon {
namespace {

/// Pairs of a keyword and the text of its flag.
using OptionTexts = std::vector<std::pair<std::string, std::string>>;

/// Values that differ from an option's default and from each other, and the other options that they need.
struct OptionExample {
  std::vector<std::string> values;
  OptionTexts context{};
};

/// Each row that is not a switch needs an entry. The files are those that OptionTable writes.
const std::map<std::string_view, OptionExample> kOptionExamples = {
    {"beam", {{"parallel"}}},
    {"source_to_axis", {{"90", "91"}}},
    {"source_to_detector", {{"210", "211"}}},
    {"pixel_width", {{"1.9", "1.8"}}},
    {"pixel_height", {{"1.9", "1.8"}}},
    {"center_column", {{"11", "12"}}},
    {"find_axis", {{"auto"}}},
    {"center_row", {{"11", "12"}}},
    {"roll", {{"1", "2"}}},
    {"start_angle", {{"10", "20"}}},
    {"angle_step", {{"14", "-15"}}},
    {"arc", {{"350", "-360"}}},
    {"feed", {{"1", "-1"}}},
    {"axis_tilt", {{"5", "-5"}}},
    {"detector_yaw", {{"1", "2"}}},
    {"detector_tilt", {{"1", "2"}}},
    {"detector_shape", {{"cylinder"}}},
    {"shifts", {{"shifts.txt"}}},
    {"find_motion", {{"auto"}}},
    {"stack_step", {{"3", "-3"}, {{"stack_step", "5"}}}},
    {"find_stack_step", {{"auto"}}},
    {"flats", {{"other.h5:/exchange/data_white", "scan.h5:/exchange/data"}}},
    {"darks", {{"dim.h5:/exchange/data_white"}}},
    {"open_beam", {{"2100", "2200"}}},
    {"find_open_beam", {{"auto"}}},
    {"values", {{"transmission", "line-integrals"}}},
    {"angles", {{"angles.txt"}}},
    {"angle_lines", {{"2:25", "3:26"}, {{"angles", "more-angles.txt"}, {"angle_lines", "1:24"}}}},
    {"angle_column", {{"2"}, {{"angles", "two-columns.txt"}, {"angle_column", "1"}}}},
    {"angle_units", {{"rad"}}},
    {"geometry", {{"vectors.txt"}}},
    {"crop", {{"2:22", "2:22,1:23"}}},
    {"bin_columns", {{"2", "3"}}},
    {"bin_rows", {{"2", "3"}}},
    {"views", {{"1:", "::2", "1::2"}}},
    {"dropped_views", {{"3", "3,9"}}},
    {"sub_scan", {{"0"}}},
    {"image_keys", {{"keys.h5:/keys"}}},
    {"raw",
     {{"24,24,uint16be", "24,24,int16"},
      {{"raw", "24,24,uint16"},
       {"source_to_axis", "100"},
       {"source_to_detector", "200"},
       {"pixel_width", "2"},
       {"pixel_height", "2"},
       {"arc", "360"},
       {"open_beam", "30000"}}}},
    {"open_beam_region", {{"0:2", "0:2,0:8"}}},
    {"outliers", {{"0.02", "0.04"}}},
    {"rings", {{"1", "2"}}},
    {"beam_hardening", {{"1,0.1", "1,0.2"}}},
    {"find_outliers", {{"auto"}}},
    {"find_rings", {{"auto"}}},
    {"find_beam_hardening", {{"auto"}}},
    {"scatter", {{"0.1,8", "0.2,8", "0.1,12"}}},
    {"paganin", {{"2e5", "3e5"}, {{"energy", "1"}}}},
    {"energy", {{"1", "2"}, {{"paganin", "2e5"}, {"energy", "10"}}}},
    {"propagation",
     {{"200", "300"}, {{"beam", "parallel"}, {"paganin", "2e5"}, {"energy", "1"}, {"propagation", "50"}}}},
    {"metal", {{"0.15", "0.2"}}},
    {"find_metal", {{"auto"}}},
    {"shape", {{"10", "10,10,12"}}},
    {"voxel_size", {{"1.5", "1.5,1.5,2"}}},
    {"center", {{"1,0,0", "0,0,1"}}},
    {"find_shape", {{"auto"}}},
    {"rotation", {{"10,0,0", "0,0,10"}}},
    {"slices", {{"2:6", "3:7"}}},
    {"filter", {{"shepp-logan", "cosine", "hamming", "hann"}}},
    {"hounsfield", {{"0.02", "0.03"}}},
    {"cutoff", {{"0.5", "0.6"}}},
    {"filter_gains", {{"1,0", "1,1,0"}}},
    {"mask", {{"none"}, {{"mask", "fov"}}}},
    {"model", {{"siddon", "footprint"}}},
    {"auto_model", {{"auto"}}},
    {"unmatched", {{"unmatched"}}},
    {"start", {{"fdk"}}},
    {"method", {{"sirt", "os-sart", "fista-tv", "pwls"}}},
    {"iterations", {{"2", "3"}}},
    {"non_negative", {{""}, {{"method", "sirt"}}}},
    {"subsets", {{"2", "3"}, {{"method", "os-sart"}}}},
    {"tv_weight", {{"0.01", "0.02"}, {{"method", "fista-tv"}}}},
    {"smoothness", {{"0.1", "0.2"}, {{"method", "pwls"}}}},
    {"lower_bound", {{"-0.001", "0.001"}, {{"method", "sirt"}}}},
    {"upper_bound", {{"0.01", "0.02"}, {{"method", "sirt"}}}},
    {"precision", {{"exact"}}},
    {"devices", {{"cpu,cpu"}}},
    {"host_memory", {{"1GiB"}}},
    {"checkpoint_seconds", {{"0"}}},
    {"type", {{"uint16", "uint8"}}},
    {"window", {{"0,1", "0,2", "0,2%", "0%,2%"}, {{"type", "uint16"}}}},
    {"zarr_version", {{"0.5"}}},
    {"region", {{"2:22,:,:", ":,2:22,:", ":,:,2:22"}}},
    {"bin", {{"2", "3"}}},
    {"preview", {{"preview.png"}}},
    {"preview_window", {{"0,0.05", "5%,95%"}, {{"preview", "preview.png"}}}},
    {"shard", {{"0/1"}}},
};

/// The step of a stack is not a correction that a scan may lack. tests/scan/test_stacks.py has scans that show one.
bool needs_a_real_stack(const Option& option) { return option.keyword == "find_stack_step"; }

OptionExample example_for(const Option& option) {
  const auto found = kOptionExamples.find(option.keyword);
  if (found != kOptionExamples.end()) return found->second;
  if (!option.is_boolean() || !option.words.empty()) ADD_FAILURE() << "add an example for " << option.keyword;
  return {{""}};
}

enum class TestedCommand { fdk, iterate, backproject, project, convert, convert_volume };

/// One command with its options set from texts, as the program would set them.
class CommandLine {
 public:
  CommandLine(TestedCommand command, const OptionTexts& texts) : command_(command) {
    fdk_.devices = iterate_.projector.devices = backproject_.projector.devices = "cpu";
    fdk_.on_notice = iterate_.projector.on_notice = scan_.on_notice = [](std::string_view /*notice*/) {};
    iterate_.solver.iterations = 1;
    const OptionList all = rows();
    for (const auto& [keyword, text] : texts)
      set_from_text(*std::ranges::find(all, keyword, &Option::keyword), text);
    if (scan_.stack_step) scan_.stacked_scans = {"other.h5"};
    // A conversion checks at once that its output's format takes the options.
    if (output_.voxels.zarr_version != ZarrVersion{}) output_.path = "result.ome.zarr";
  }

  OptionList rows() {
    OptionList all = options_of(scan_);
    const auto add = [&](auto&... options) {
      (std::ranges::move(options_of(options), std::back_inserter(all)), ...);
    };
    switch (command_) {
      case TestedCommand::fdk: add(volume_, output_, fdk_); break;
      case TestedCommand::iterate: add(volume_, output_, iterate_); break;
      case TestedCommand::backproject: add(volume_, output_, backproject_); break;
      case TestedCommand::project: add(project_.projector); break;
      case TestedCommand::convert: break;
      case TestedCommand::convert_volume:
        all.clear();
        add(output_, conversion_);
        break;
    }
    return all;
  }

  /// Returns the record that the output would store.
  Json record() const {
    const Scan scan = open_scan(scan_.raw.empty() ? "scan.h5" : "samples.bin", scan_);
    const Grid grid = volume_.grid_for(default_geometry());
    switch (command_) {
      case TestedCommand::fdk: return FdkJob(scan, grid, output_, fdk_).record().json();
      case TestedCommand::iterate: return IterateJob(scan, grid, output_, iterate_).record().json();
      case TestedCommand::backproject: return BackprojectJob(scan, grid, output_, backproject_).record().json();
      case TestedCommand::project: return ProjectJob("volume.h5", scan, output_, project_).record().json();
      case TestedCommand::convert: return ConvertJob(scan, output_).record().json();
      case TestedCommand::convert_volume: return ConvertVolumeJob("volume.h5", output_, conversion_).record();
    }
    return {};
  }
  std::string job_id() const { return record().at("job_id"); }

  /// Runs `fdk` or `iterate`, and returns the volume in its file.
  Array volume() const {
    for (const std::filesystem::path& path : {output_.path, output_.preview}) std::filesystem::remove(path);
    const Scan scan = open_scan("scan.h5", scan_);
    const Grid grid = volume_.grid_for(default_geometry());
    if (command_ == TestedCommand::fdk) {
      fdk_to_file(scan, grid, output_, fdk_);
    } else {
      iterate_to_file(scan, grid, output_, iterate_);
    }
    return read_volume(output_.path).values;
  }

  /// Returns the FDK of the line integrals that a solver would get.
  Array volume_from_line_integrals() const {
    const Scan scan = open_scan("scan.h5", scan_);
    const Array line_integrals = read_line_integrals(scan, scan_.on_notice);
    return fdk(Scan(scan.geometry(), line_integrals), volume_.grid_for(default_geometry()), fdk_);
  }

  /// Returns the FDK, without any option of the scan, of the file that `convert` writes.
  Array volume_from_converted_scan() const {
    convert_scan(open_scan("scan.h5", scan_), {.path = "converted.h5", .overwrite = true, .sync = false},
                 {scan_.on_notice});
    return fdk(open_scan("converted.h5"), volume_.grid_for(default_geometry()), fdk_);
  }

  static CircularOrbit orbit() { return {100, 200, 24, 24, 2, 2, {}, {}, 0, even_angles(24)}; }
  /// The grid does not follow the options of the scan, so that each of those must change the identity by itself.
  static Geometry default_geometry() { return Geometry(orbit()); }

 private:
  TestedCommand command_;
  ScanOptions scan_;
  VolumeOptions volume_;
  Output output_{.path = "result.h5"};
  FdkOptions fdk_;
  IterateOptions iterate_;
  BackprojectOptions backproject_;
  ProjectOptions project_;
  ConvertVolumeOptions conversion_;
};

/// Returns a command line for the example's context alone, and then one for each of its values.
std::vector<CommandLine> variants_of(TestedCommand command, const Option& option) {
  const OptionExample example = example_for(option);
  std::vector<CommandLine> variants{{command, example.context}};
  for (const std::string& value : example.values) {
    OptionTexts texts = example.context;
    texts.emplace_back(option.keyword, value);
    variants.emplace_back(command, texts);
  }
  return variants;
}

/// Returns the largest difference between two volumes, relative to the largest value of the second.
float relative_difference(const Array& one, const Array& other) {
  float difference = 0;
  float largest = 0;
  for (Index i = 0; i < other.size(); ++i) {
    difference = std::max(difference, std::abs(one.data()[i] - other.data()[i]));
    largest = std::max(largest, std::abs(other.data()[i]));
  }
  return difference / largest;
}

/// Makes a scratch folder the current one, and writes a noisy scan and the other files that the examples name.
class OptionTable : public ScratchFolder {
 protected:
  OptionTable() {
    std::filesystem::current_path(folder);
    const Geometry geometry = CommandLine::default_geometry();
    const Phantom ball{{{.center = {2, 1, 0}, .semi_axes = {6, 5, 7}, .attenuation = 0.05}}};
    simulate_to_file(ball, CommandLine::orbit(), {.path = "scan.h5", .sync = false}, {Exposure{2000, true, 1}});
    simulate_to_file(ball, CommandLine::orbit(), {.path = "other.h5", .sync = false}, {Exposure{2500, true, 2}});
    simulate_to_file(ball, CommandLine::orbit(), {.path = "dim.h5", .sync = false}, {Exposure{150, true, 3}});
    const Grid grid = field_of_view(geometry);
    write_volume(grid, Array(grid.shape()), {.path = "volume.h5", .sync = false});

    // Both bytes of a sample are equal, so that it has the same value in each type of the example.
    std::ofstream samples("samples.bin");
    for (int i = 0; i < 24 * 24 * 24; ++i) samples << std::string(2, static_cast<char>(90 + i * i % 17));

    std::ofstream angles("angles.txt");
    std::ofstream more_angles("more-angles.txt");
    std::ofstream two_columns("two-columns.txt");
    std::ofstream vectors("vectors.txt");
    std::ofstream shifts("shifts.txt");
    for (int view = 0; view < 26; ++view) more_angles << 15 * view << "\n";
    for (int view = 0; view < 24; ++view) {
      angles << 15 * view + view % 2 << "\n";
      shifts << view % 3 << " " << view % 2 << "\n";
      two_columns << 15 * view << " " << -15 * view << "\n";
      const View& placed = geometry.views()[view];
      for (const Eigen::Vector3d& vector :
           {placed.source, placed.detector_middle, placed.column_step, placed.row_step})
        vectors << fmt::format("{:.6f} {:.6f} {:.6f} ", vector.x(), vector.y(), vector.z());
      vectors << "\n";
    }
    std::vector<double> keys(24);
    keys.back() = 3;
    PendingFile file({.path = "keys.h5", .sync = false});
    {
      hdf5::Writer writer(file, 1024);
      writer.numbers("/keys", keys, "");
      writer.finish();
    }
    file.commit();
  }
  ~OptionTable() override { std::filesystem::current_path(previous_folder_); }

 private:
  const std::filesystem::path previous_folder_ = std::filesystem::current_path();
};

TEST_F(OptionTable, AnOptionChangesTheIdentityOfEveryCommandExactlyIfItChangesTheResult) {
  using enum TestedCommand;
  for (const TestedCommand command : {fdk, iterate, backproject, project, convert, convert_volume}) {
    CommandLine plain(command, {});
    for (const Option& option : plain.rows()) {
      if (option.effect == Effect::estimate) continue;
      SCOPED_TRACE(fmt::format("{} of command {}", option.keyword, static_cast<int>(command)));
      const std::vector<CommandLine> variants = variants_of(command, option);
      std::set<std::string> ids;
      for (const CommandLine& variant : variants) ids.insert(variant.job_id());
      EXPECT_EQ(ids.size(), option.effect == Effect::none ? 1 : variants.size());
    }
  }
}

TEST_F(OptionTable, AnOptionThatTheIdentityLeavesOutDoesNotChangeTheVolume) {
  for (const TestedCommand command : {TestedCommand::fdk, TestedCommand::iterate}) {
    CommandLine plain(command, {});
    const Array expected = plain.volume();
    for (const Option& option : plain.rows()) {
      if (option.effect != Effect::none) continue;
      for (const CommandLine& variant : variants_of(command, option))
        EXPECT_LT(relative_difference(variant.volume(), expected), 1e-5) << option.keyword;
    }
  }
}

TEST_F(OptionTable, EveryCorrectionChangesTheVolumeOfFdkAndOfASolver) {
  int corrections = 0;
  for (const TestedCommand command : {TestedCommand::fdk, TestedCommand::iterate}) {
    CommandLine plain(command, {});
    for (const Option& option : plain.rows()) {
      const bool corrects = option.effect == Effect::correction || option.group == OptionGroup::corrections ||
                            option.group == OptionGroup::normalization;
      if (!corrects || option.effect == Effect::estimate) continue;
      ++corrections;
      const std::vector<CommandLine> variants = variants_of(command, option);
      EXPECT_GT(relative_difference(variants[1].volume(), variants[0].volume()), 1e-4) << option.keyword;
    }
  }
  EXPECT_GE(corrections, 2 * 13);
}

// A correction whose row had another effect would be skipped by FDK, but applied for the solvers.
TEST_F(OptionTable, FdkSeesTheSameLineIntegralsAsASolverWithEveryOptionOfTheFrames) {
  ScanOptions options;
  for (const Option& option : options_of(options)) {
    if (option.group == OptionGroup::geometry || option.group == OptionGroup::files || needs_a_real_stack(option))
      continue;
    const CommandLine variant = variants_of(TestedCommand::fdk, option)[1];
    EXPECT_LT(relative_difference(variant.volume(), variant.volume_from_line_integrals()), 2e-5) << option.keyword;
  }
}

TEST_F(OptionTable, ConvertKeepsTheEffectOfEveryOptionOfTheFrames) {
  ScanOptions options;
  for (const Option& option : options_of(options)) {
    if (option.group == OptionGroup::geometry || option.group == OptionGroup::files || needs_a_real_stack(option))
      continue;
    const CommandLine variant = variants_of(TestedCommand::fdk, option)[1];
    EXPECT_LT(relative_difference(variant.volume_from_converted_scan(), variant.volume()), 2e-5) << option.keyword;
  }
}

TEST_F(OptionTable, TheRecordHoldsEachOptionThatIsStoredAsGiven) {
  using enum TestedCommand;
  for (const TestedCommand command : {fdk, iterate, backproject}) {
    CommandLine plain(command, {});
    for (const Option& option : plain.rows()) {
      // The volume file itself shows its type, its window and its compression.
      if (option.effect == Effect::none || option.recording == Recording::resolved ||
          option.group == OptionGroup::volume_file || needs_a_real_stack(option))
        continue;
      const Json record = variants_of(command, option)[1].record();
      const bool is_correction = option.effect == Effect::estimate && option.keyword != "find_motion";
      const std::string_view name = is_correction ? "estimates" : option.stored_name;
      EXPECT_TRUE(record.contains(name) || record["scan"].contains(name)) << option.keyword;
    }
  }
}

// The scan shows nothing to estimate. The tests in tests/corrections have scans that do.
TEST_F(OptionTable, AnEstimateThatFindsNothingLeavesTheVolumeAsItIs) {
  CommandLine plain(TestedCommand::fdk, {});
  for (const Option& option : plain.rows()) {
    if (option.effect != Effect::estimate || option.keyword == "auto" || needs_a_real_stack(option)) continue;
    EXPECT_LT(relative_difference(variants_of(TestedCommand::fdk, option)[1].volume(), plain.volume()), 1e-6)
        << option.keyword;
  }
}

TEST_F(OptionTable, TwoWaysToWriteOneSelectionAreOneJob) {
  const auto id = [](const OptionTexts& texts) { return CommandLine(TestedCommand::fdk, texts).job_id(); };
  EXPECT_EQ(id({{"crop", "0:24,:"}, {"views", "0:24:1"}, {"bin_rows", "1"}}), id({}));
  EXPECT_EQ(id({{"crop", "2:"}, {"views", "3:"}}), id({{"crop", "2:24,0:24"}, {"views", "3:24:1"}}));
}

}  // namespace
}  // namespace ctrecon
