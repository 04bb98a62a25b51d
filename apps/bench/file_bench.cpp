#include <fmt/core.h>
#include <unistd.h>

#include "base/stopwatch.hpp"
#include "base/tasks.hpp"
#include "base/units.hpp"
#include "bench.hpp"
#include "bench_scan.hpp"
#include "ctrecon/errors.hpp"
#include "devices/device_list.hpp"
#include "files/bulk_writer.hpp"
#include "files/hdf5/frame_stack.hpp"
#include "files/pending_file.hpp"
#include "formats/formats.hpp"
#include "options/choices.hpp"
#include "volumes/voxel_encoding.hpp"
#include "watched_process.hpp"

namespace ctrecon::bench {
namespace {

namespace fs = std::filesystem;

/// A new folder, which is removed with all its files when this object is destroyed.
struct WorkFolder {
  explicit WorkFolder(const fs::path& parent) : path(parent / fmt::format("ctrecon-bench-{}", ::getpid())) {
    if (!fs::create_directory(path)) throw InputError(path.string() + " exists; remove it");
  }
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  const fs::path path;
};

std::vector<std::string> geometry_flags(const ScanOptions& options) {
  std::vector<std::string> flags;
  for (const auto& [flag, value] : {std::pair{"sod", options.source_to_axis},
                                    {"sdd", options.source_to_detector},
                                    {"pixel-size", options.pixel_width},
                                    {"center-column", options.center_column},
                                    {"center-row", options.center_row},
                                    {"roll", options.roll},
                                    {"start-angle", options.start_angle},
                                    {"arc", options.arc}}) {
    if (value) flags.push_back(fmt::format("--{}={}", flag, *value));
  }
  return flags;
}

class FileBench final : public Bench {
 public:
  FileBench(const Workload& workload, const fs::path& folder, ScanForm form)
      : workload_(workload),
        scan_options_(options_for_scan(workload, form)),
        type_(form == ScanForm::tiff_folder ? VoxelType::uint16 : VoxelType::float32),
        folder_(folder),
        scan_(folder_.path / (form == ScanForm::tiff_folder ? "scan" : "scan.h5")),
        volume_(folder_.path / "volume.h5") {
    write_scan(scan_, workload, form);
  }

  Scan scan() const override { return open_scan(scan_, scan_options_); }

  reference::LineIntegrals line_integrals() const override { return line_integral_in_scan; }

  std::vector<Stage> time_stages() override {
    // The disk need not hold the volume and a second file of its size.
    remove_volume();
    return {{"read", time_reading()}, {"write", time_writing()}};
  }

  float value_at(const reference::Voxel& voxel) const override {
    const Box box{{voxel.x, voxel.x + 1}, {voxel.y, voxel.y + 1}, {voxel.z, voxel.z + 1}};
    float value = 0;
    if (std::uint16_t level = 0; needs_window(type_)) {
      result_.value().read(box, &level);
      decode(&level, 1, window(), type_, &value);
    } else {
      result_.value().read(box, &value);
    }
    return value;
  }

  double rounding_error() const override { return needs_window(type_) ? step_of(window(), type_) / 2 : 0; }

  std::vector<Timing> run(const FdkOptions& options, int repeats) override {
    std::vector<std::string> command{fs::read_symlink("/proc/self/exe").replace_filename("ctrecon"),
                                     "fdk",
                                     scan_,
                                     "--output=" + volume_.string(),
                                     fmt::format("--size={}", workload_.grid.size().x()),
                                     "--voxel-size=1",
                                     "--mask=none",
                                     "--no-sync",
                                     fmt::format("--precision={}", name_of(options.precision)),
                                     fmt::format("--type={}", name_of(type_))};
    std::ranges::copy(geometry_flags(scan_options_), std::back_inserter(command));
    if (!options.devices.empty()) command.push_back("--devices=" + options.devices);
    if (options.host_memory > 0) command.push_back(fmt::format("--host-memory={}", options.host_memory));
    std::vector<Timing> timings(repeats);
    for (Timing& timing : timings) {
      remove_volume();
      timing = run_watched(command, may_name_a_gpu(options.devices));
    }
    result_.emplace(hdf5::Reader(volume_), "/volume/data");
    return timings;
  }

 private:
  void remove_volume() {
    result_.reset();
    fs::remove(volume_);
  }

  VoxelWindow window() const {
    const std::vector<double> ends = result_.value().dataset().number_attribute("window", 2);
    return {ends.at(0), ends.at(1)};
  }

  /// Times reading every frame once, on all cores.
  double time_reading() const {
    const SharedFrames frames = read_stored_scan(scan_, scan_options_).frames;
    const Box all = whole(workload_.geometry.shape());
    const Stopwatch stopwatch;
    run_tasks(all.z.size(), kUnlimited, {}, [&](Index view) {
      thread_local std::vector<std::uint16_t> frame;
      frame.resize(all.x.size() * all.y.size());
      frames->read({all.x, all.y, {view, view + 1}}, frame.data());
    });
    return stopwatch.seconds();
  }

  /// Times writing the volume's number of bytes into the page cache, from a buffer larger than the CPU's caches.
  double time_writing() const {
    PendingFile file({.path = fs::path(volume_).replace_extension(".raw")});
    const RawArray array{0, workload_.grid.shape(), voxel_bytes(type_)};
    const Box all = whole(array.shape);
    const std::vector<Box> slabs = contiguous_pieces(all, 256 * kMiB / kFloatBytes);
    const std::vector<float> values(slabs.front().count(), 1);
    file.claim_space(all.count() * voxel_bytes(type_));
    BulkWriter writer(file.file());
    const Stopwatch stopwatch;
    for (const Box& slab : slabs) writer.write(array, slab, values.data());
    return stopwatch.seconds();
  }

  const Workload& workload_;
  const ScanOptions scan_options_;
  const VoxelType type_;
  const WorkFolder folder_;
  const fs::path scan_;
  const fs::path volume_;
  std::optional<FrameStack> result_;
};

}  // namespace

std::unique_ptr<Bench> file_bench(const Workload& workload, const fs::path& folder, ScanForm form) {
  return std::make_unique<FileBench>(workload, fs::absolute(folder), form);
}

}  // namespace ctrecon::bench
