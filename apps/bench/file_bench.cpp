#include <fmt/core.h>
#include <unistd.h>

#include "base/stopwatch.hpp"
#include "base/tasks.hpp"
#include "base/units.hpp"
#include "bench.hpp"
#include "bench_scan.hpp"
#include "devices/device_list.hpp"
#include "files/bulk_writer.hpp"
#include "files/hdf5/frame_stack.hpp"
#include "files/pending_file.hpp"
#include "formats/scan_paths.hpp"
#include "options/choices.hpp"
#include "watched_process.hpp"

namespace ctrecon::bench {
namespace {

namespace fs = std::filesystem;

class FileBench final : public Bench {
 public:
  FileBench(const Workload& workload, const fs::path& folder, bool gzip)
      : workload_(workload),
        scan_(folder / fmt::format("ctrecon-bench-{}-scan.h5", ::getpid())),
        volume_(folder / fmt::format("ctrecon-bench-{}-volume.h5", ::getpid())) {
    write_scan(scan_, workload, gzip);
  }

  ~FileBench() override {
    std::error_code ignored;
    for (const fs::path& path : {scan_, volume_}) fs::remove(path, ignored);
  }

  Scan scan() const override { return open_scan(scan_); }

  reference::LineIntegrals line_integrals() const override { return line_integral_in_scan; }

  std::vector<Stage> time_stages() const override { return {{"read", time_reading()}, {"write", time_writing()}}; }

  float value_at(const reference::Voxel& voxel) const override {
    float value = 0;
    result_->read({{voxel.x, voxel.x + 1}, {voxel.y, voxel.y + 1}, {voxel.z, voxel.z + 1}}, &value);
    return value;
  }

  std::vector<Timing> run(const FdkOptions& options, int repeats) override {
    std::vector<std::string> command{fs::read_symlink("/proc/self/exe").replace_filename("ctrecon"),
                                     "fdk",
                                     scan_,
                                     "--output=" + volume_.string(),
                                     fmt::format("--size={}", workload_.grid.size().x()),
                                     "--voxel-size=1",
                                     "--mask=none",
                                     "--no-sync",
                                     fmt::format("--precision={}", name_of(options.precision))};
    if (!options.devices.empty()) command.push_back("--devices=" + options.devices);
    if (options.host_memory > 0) command.push_back(fmt::format("--host-memory={}", options.host_memory));
    result_.reset();
    std::vector<Timing> timings(repeats);
    for (Timing& timing : timings) {
      fs::remove(volume_);
      timing = run_watched(command, may_name_a_gpu(options.devices));
    }
    result_.emplace(hdf5::Reader(volume_), "/volume/data");
    return timings;
  }

 private:
  /// Times reading every frame once, on all cores.
  double time_reading() const {
    const FrameStack frames(hdf5::Reader(scan_), scan_paths::kFrames);
    const Box all = whole(frames.shape());
    const Stopwatch stopwatch;
    run_tasks(all.z.size(), kUnlimited, {}, [&](Index view) {
      thread_local std::vector<std::uint16_t> frame;
      frame.resize(all.x.size() * all.y.size());
      frames.read({all.x, all.y, {view, view + 1}}, frame.data());
    });
    return stopwatch.seconds();
  }

  /// Times writing the volume's number of bytes into the page cache, from a buffer larger than the CPU's caches.
  double time_writing() const {
    PendingFile file({.path = fs::path(volume_).replace_extension(".raw")});
    const RawArray array{0, workload_.grid.shape(), kFloatBytes};
    const Box all = whole(array.shape);
    const std::vector<Box> slabs = contiguous_pieces(all, 256 * kMiB / kFloatBytes);
    const std::vector<float> values(slabs.front().count(), 1);
    file.claim_space(all.count() * kFloatBytes);
    BulkWriter writer(file.file());
    const Stopwatch stopwatch;
    for (const Box& slab : slabs) writer.write(array, slab, values.data());
    return stopwatch.seconds();
  }

  const Workload& workload_;
  fs::path scan_;
  fs::path volume_;
  std::optional<FrameStack> result_;
};

}  // namespace

std::unique_ptr<Bench> file_bench(const Workload& workload, const fs::path& folder, bool gzip) {
  return std::make_unique<FileBench>(workload, fs::absolute(folder), gzip);
}

}  // namespace ctrecon::bench
