#include "calibration/motion_copies.hpp"

#include <cmath>

#include "base/units.hpp"
#include "calibration/too_large.hpp"
#include "corrections/sampled_pass.hpp"
#include "engine/arrays.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// The finest level takes at most this many voxel updates to project the subset, and has at most this many voxels.
constexpr double kMostMotionUpdates = 1e9;
constexpr Index kMostMotionVoxels = 30'000'000;
/// Each level has half the columns of the next, down to this many. A shift is found if it is within about two
/// pixels of the coarsest level.
constexpr Index kLeastMotionColumns = 32;

/// Returns the number of turns that the views make about z, from one view to the next.
double turns_along(const std::vector<double>& angles) {
  double sum = 0;
  for (std::size_t view = 1; view < angles.size(); ++view)
    sum += std::abs(std::remainder(angles[view] - angles[view - 1], radians(360)));
  return sum / radians(360);
}

Array reduced_array(const CorrectedSource& source, const Reduction& reduction, const StopToken& stop) {
  const std::vector<float> values = std::move(sampled_pass(source, {&reduction, 1}, stop).front());
  Array array(reduction.shape(source.shape()[2]));
  std::ranges::copy(values, array.data());
  return array;
}

}  // namespace

MotionCopies::MotionCopies(const Geometry& geometry, const CorrectedSource& frames, StopToken stop)
    : frames_(frames),
      stop_(std::move(stop)),
      coverage_(for_a_motion_model([&] { return Coverage(geometry); })),
      is_truncated_(object_reaches_the_sides(geometry)),
      levels_{finest_level(geometry)} {
  for (Reduction level = levels_.front(); geometry.columns() / level.bin_columns >= 2 * kLeastMotionColumns;) {
    level.bin_columns *= 2;
    if (geometry.rows() / level.bin_rows >= kLeastMotionColumns) level.bin_rows *= 2;
    levels_.insert(levels_.begin(), level);
  }
  share_memory(geometry);
}

bool MotionCopies::object_reaches_the_sides(const Geometry& geometry) const {
  const Array profiles = reduced_array(frames_,
                                       {spread_views(geometry.shape()[0], 16),
                                        {0, geometry.rows()},
                                        geometry.rows(),
                                        std::max<Index>(geometry.columns() / 128, 1)},
                                       stop_);
  // In a full circle, the narrow side of a half fan may well end within the object.
  const bool is_one_sided =
      !is_short() && helix_travel(geometry) == 0 && coverage_.fan.narrow < 0.8 * coverage_.fan.wide;
  Index covered = 0;
  for (Index view = 0; view < profiles.shape()[0]; ++view) {
    const auto profile = Eigen::ArrayXf::Map(profiles.slab(view).data, profiles.shape()[2]);
    const float first = profile[0];
    const float last = profile[profile.size() - 1];
    const float edge = !is_one_sided ? std::max(first, last) : (coverage_.fan.wide_at_last_column ? last : first);
    covered += edge > 0.15F * profile.maxCoeff() ? 1 : 0;
  }
  return 8 * covered > profiles.shape()[0];
}

Reduction MotionCopies::finest_level(const Geometry& geometry) const {
  const auto views = static_cast<double>(geometry.views().size());
  const double all_turns = turns_along(coverage_.angles);
  for (Index bin = 1;; ++bin) {
    Reduction level{spread_views(geometry.shape()[0], geometry.shape()[0]),
                    {0, geometry.rows()},
                    std::min(bin, geometry.rows()),
                    bin};
    const MotionGrid layout(level.geometry(geometry), is_truncated_);
    // Turns that do not rise add nothing to the model. Nor do views that are stored out of order make more turns.
    const double turns = std::clamp(all_turns, 1.0, 4 * layout.lengths - 3);
    const double wanted = turns * std::max(1.25 * static_cast<double>(layout.columns), 180.0);
    const double count = views < 1.5 * wanted ? views : wanted;
    const bool fits = layout.voxels_per_view() * count <= kMostMotionUpdates &&
                      whole(layout.grid.shape()).count() <= kMostMotionVoxels;
    if (!fits && layout.columns > 2 * kLeastMotionColumns) continue;
    level.views = spread_views(geometry.shape()[0], std::lround(count));
    return level;
  }
}

void MotionCopies::share_memory(const Geometry& geometry) {
  constexpr Index kImagesPerMatch = 14;
  const Index views = std::ssize(subset());
  const MotionGrid finest(levels_.back().geometry(geometry), is_truncated_);
  const Index view_bytes = finest.rows * finest.columns * kFloatBytes;
  // The coarser levels add up to a third of the finest, or to all of it if they keep their rows. A round on the
  // finest level also holds two sets of projections.
  const Storage storage = frames_.storage();
  const Index needed = storage.host_bytes + storage.thread_bytes + bytes_of_copies(levels_, geometry.columns()) +
                       2 * views * view_bytes + kImagesPerMatch * view_bytes + finest.host_bytes(views) +
                       whole(finest.grid.shape()).count() * kFloatBytes / 3;
  const Index allowed = frames_.host_memory();
  if (needed > allowed) {
    throw CalibrationTooLarge(format_message(
        "finding the motion needs {} of host memory, but may use {}; raise `host_memory`, or give `shifts`",
        format_bytes(round_up(needed, kMiB)), format_bytes(allowed)));
  }
  matching_threads_ = 1 + (allowed - needed + finest.host_bytes(views) / 2) / (kImagesPerMatch * view_bytes);
}

std::vector<Array> MotionCopies::read(const std::vector<Index>& views) const {
  Reduction finest = levels_.back();
  finest.views = views;
  std::vector<Array> pyramid;
  pyramid.push_back(reduced_array(frames_, finest, stop_));
  for (std::size_t level = levels_.size() - 1; level > 0; --level) {
    const Array& finer = pyramid.front();
    const HostArraySource values(finer.data(), finer.shape());
    const Reduction halving{spread_views(finer.shape()[0], finer.shape()[0]),
                            {0, finer.shape()[1]},
                            levels_[level - 1].bin_rows / levels_[level].bin_rows,
                            2};
    Array coarser = reduced_array(CorrectedSource(values, finer.shape()), halving, stop_);
    pyramid.insert(pyramid.begin(), std::move(coarser));
  }
  return pyramid;
}

}  // namespace ctrecon
