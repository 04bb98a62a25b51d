#include "jobs/middle_planes.hpp"

#include "base/notice.hpp"
#include "jobs/metal_sink.hpp"
#include "operators/reconstruction.hpp"
#include "options/hounsfield.hpp"
#include "scan/coarse_voxels.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {
namespace {

/// Moves the boxes of a part of a grid to their places in the whole grid.
class PlacingSink final : public Sink {
 public:
  PlacingSink(const Box& part, Sink& next) : part_(part), next_(next) {}

  Storage storage() const override { return next_.storage(); }
  void write(const Box& box, const float* values) override { next_.write(shifted(box, part_), values); }

 private:
  Box part_;
  Sink& next_;
};

/// Returns the grid whose voxels are those of a box of another grid.
Grid grid_of_part(const Grid& grid, const Box& part) {
  const Eigen::Vector3d first = grid.position(part.x.begin, part.y.begin, part.z.begin);
  const Eigen::Vector3d last = grid.position(part.x.end - 1, part.y.end - 1, part.z.end - 1);
  return {{part.x.size(), part.y.size(), part.z.size()}, grid.voxel_size(), (first + last) / 2, grid.rotation()};
}

}  // namespace

RunReport reconstruct_middle_planes(const Scan& scan, const Grid& grid, const FdkOptions& options, Sink& sink) {
  const ScanContents& contents = ScanContents::of(scan);
  const Box all = whole(grid.shape());
  const auto middle = [](Range side) { return Range{side.end / 2, side.end / 2 + 1}; };
  const auto with_progress_between = [&](double begin, double end) {
    FdkOptions own = options;
    own.on_progress = [&options, begin, end](double fraction) {
      return !options.on_progress || options.on_progress(std::lerp(begin, end, fraction));
    };
    return own;
  };

  // The level plane is one slice of the whole job, which therefore checks the grid and gives its notices. That
  // slice needs few rows of the detector, so it counts for little of the progress.
  constexpr double kShareOfSlice = 0.1;
  std::optional<Reconstruction> fdk(std::in_place, scan.geometry(), grid, with_progress_between(0, kShareOfSlice));
  PreparedScan prepared(scan, PreparedScan::For::fdk,
                        {.on_notice = options.on_notice,
                         .stop = StopToken::at_start(options.on_progress),
                         .rows = fdk->rows(all.z),
                         .host_memory = options.host_memory,
                         .metal_return = MetalReturn::in_voxels});
  const Normalization normalization = prepared.take_normalization();
  check_voxels_use_the_pixels(contents, grid, options.on_notice);
  std::optional<MetalSink> with_metal;
  if (const std::shared_ptr<const MetalModel> metal = contents.metal())
    with_metal.emplace(sink, *metal, grid, fdk->mask(),
                       hounsfield_rescaling(options.hounsfield).value_or(Rescaling{}));
  Sink& voxels = with_metal ? *with_metal : sink;
  fdk->normalize_by(normalization);
  RunReport report = fdk->run(prepared.source(), voxels, {middle(all.z)});

  double done = kShareOfSlice;
  for (const Box& plane : {Box{all.x, middle(all.y), all.z}, Box{middle(all.x), all.y, all.z}}) {
    const double begin = std::exchange(done, std::min(done + (1 - kShareOfSlice) / 2, 1.0));
    FdkOptions quiet = with_progress_between(begin, done);
    quiet.on_notice = drop_notice;
    fdk.emplace(scan.geometry(), grid_of_part(grid, plane), quiet, normalization);
    PlacingSink placed(plane, voxels);
    const RunReport run = fdk->run(prepared.source(), placed);
    for (double RunReport::*time : {&RunReport::setup_seconds, &RunReport::read_seconds,
                                    &RunReport::compute_seconds, &RunReport::write_seconds})
      report.*time += run.*time;
    report.values += run.values;
  }
  prepared.notify_of_findings();
  return report;
}

}  // namespace ctrecon
