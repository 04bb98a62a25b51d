#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "base/thread_pool.hpp"
#include "bench.hpp"
#include "ctrecon/errors.hpp"
#include "devices/device_list.hpp"
#include "devices/host.hpp"
#include "io/hdf5/frame_stack.hpp"
#include "io/scan_writer.hpp"
#include "reference/noise.hpp"
#include "watched_process.hpp"

namespace ctrecon::bench {
namespace {

namespace fs = std::filesystem;

std::uint16_t scaled_noise(float scale, Index view, Index row, Index column) {
  return static_cast<std::uint16_t>(scale * reference::noise(view, row, column));
}
std::uint16_t count(Index view, Index row, Index column) { return scaled_noise(12000, view, row, column); }
std::uint16_t flat(Index /*view*/, Index row, Index column) {
  return 50000 + scaled_noise(4000, 1 << 20, row, column);
}
std::uint16_t dark(Index /*view*/, Index row, Index column) { return scaled_noise(100, 1 << 19, row, column); }

void write_images(const PendingFile& file, const RawArray& array, std::uint16_t (*pixel)(Index, Index, Index)) {
  const Box all = whole(array.shape);
  ThreadPool(host_device().processors).for_each(all.z.size(), [&](Index view) {
    const Box frame{all.x, all.y, {view, view + 1}};
    std::vector<std::uint16_t> values(frame.count());
    for (Index row = 0; row < all.y.size(); ++row) {
      for (Index column = 0; column < all.x.size(); ++column) {
        values[frame.offset(column, row, view)] = pixel(view, row, column);
      }
    }
    array.write(file.file(), frame, values.data());
  });
}

class FileBench final : public Bench {
 public:
  FileBench(const Workload& workload, const fs::path& folder)
      : workload_(workload),
        scan_(folder / fmt::format("ctrecon-bench-{}-scan.h5", ::getpid())),
        volume_(folder / fmt::format("ctrecon-bench-{}-volume.h5", ::getpid())) {
    if (!workload.orbit) throw InputError("workload " + workload.name + " has no file; use :device or :host");
    // Synced, so that no timed job shares the disk with its writing.
    PendingFile file({.path = scan_, .sync = true});
    const ScanArrays arrays = lay_out_scan(file, workload.geometry, workload.orbit, ScanImages::counts(4));
    write_images(file, arrays.frames, count);
    write_images(file, *arrays.flats, flat);
    write_images(file, *arrays.darks, dark);
    file.commit();
  }

  ~FileBench() override {
    std::error_code ignored;
    for (const fs::path& path : {scan_, volume_}) fs::remove(path, ignored);
  }

  Scan scan() const override { return open_scan(scan_); }

  reference::LineIntegrals line_integrals() const override {
    return [](Index view, Index row, Index column) {
      const double offset = dark(0, row, column);
      return -std::log((count(view, row, column) - offset) / (flat(0, row, column) - offset));
    };
  }

  float value_at(const reference::Voxel& voxel) const override {
    float value = 0;
    result_->read({{voxel.x, voxel.x + 1}, {voxel.y, voxel.y + 1}, {voxel.z, voxel.z + 1}}, &value);
    return value;
  }

  std::vector<Timing> run(const FdkOptions& options, int repeats) override {
    std::vector<std::string> command{
        fs::read_symlink("/proc/self/exe").replace_filename("ctrecon"),
        "fdk",
        scan_,
        "--output=" + volume_.string(),
        fmt::format("--size={}", workload_.grid.size().x()),
        "--voxel-size=1",
        "--mask=none",
        "--no-sync",
        options.precision == Precision::fast ? "--precision=fast" : "--precision=exact"};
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
  const Workload& workload_;
  fs::path scan_;
  fs::path volume_;
  std::optional<FrameStack> result_;
};

}  // namespace

std::unique_ptr<Bench> file_bench(const Workload& workload, const fs::path& folder) {
  return std::make_unique<FileBench>(workload, fs::absolute(folder));
}

}  // namespace ctrecon::bench
