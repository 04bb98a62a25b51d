#include "scan/closing_view.hpp"

#include <array>
#include <cmath>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "options/messages.hpp"
#include "scan/middle_rows.hpp"

namespace ctrecon {
namespace {

/// The frames are compared in square blocks of pixels, which lowers the noise.
Index block_side(Index columns) { return ceil_div(columns, 128); }

/// Returns the detail in the middle rows of a frame, as differences between blocks a few places apart. Such
/// differences hardly change when the beam flickers or drifts.
std::vector<double> detail_in(const Source& stack, const Box& frames, Index frame) {
  const std::vector<float> samples = middle_rows(stack, frames, frame, 128);
  const Index columns = frames.x.size();
  const Index side = block_side(columns);
  const Index lag = 4 * side;
  const Index blocks = std::max<Index>(columns - lag, 0) / side;
  const Index rows = std::ssize(samples) / columns;
  std::vector<double> detail(ceil_div(rows, side) * blocks);
  for (Index row = 0; row < rows; ++row) {
    const float* const values = &samples[row * columns];
    for (Index column = 0; column < blocks * side; ++column)
      detail[row / side * blocks + column / side] += values[column + lag] - values[column];
  }
  return detail;
}

/// Returns by how many standard errors the object turns less than half a step from the last view to the first. The
/// result is negative if it turns more, and 0 if the frames cannot tell. Each change between two views is
/// multiplied by the change across a wider span of other views, so that noise averages out, and so does drift that
/// is no rotation.
double evidence_of_repeat(const Source& stack, const Box& frames) {
  const Index views = frames.z.size();
  // Over this many views, the object moves by about one block.
  const Index span = 1 + views * block_side(frames.x.size()) / (2 * frames.x.size());
  if (views < 4 * (span + 2)) return 0;
  const std::array<Index, 3> from_end{0, span, span + 1};
  std::array<std::vector<double>, 3> first;
  std::array<std::vector<double>, 3> last;
  try {
    for (std::size_t i = 0; i < from_end.size(); ++i) {
      first[i] = detail_in(stack, frames, from_end[i]);
      last[i] = detail_in(stack, frames, views - 1 - from_end[i]);
    }
  } catch (const InputError&) {
    return 0;  // The job reports a broken frame itself, if it uses that frame.
  }
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < first[0].size(); ++i) {
    const double motion = first[2][i] - last[2][i];
    const double step = (first[1][i] - first[0][i] + last[0][i] - last[1][i]) / static_cast<double>(2 * span);
    const double shortfall = (step / 2 - (first[0][i] - last[0][i])) * motion;
    if (!std::isfinite(shortfall)) continue;
    sum += shortfall;
    squares += shortfall * shortfall;
  }
  return squares > 0 ? sum / std::sqrt(squares) : 0;
}

/// Returns whether an angular step, in degrees, is a number that an operator would type.
bool is_round(double step) { return std::abs(std::remainder(step, 1e-4)) < 1e-9; }

}  // namespace

void check_closing_view(const ScanContents& scan, const NoticeCallback& on_notice) {
  if (!scan.given_arc || std::remainder(*scan.given_arc, 180) != 0) return;
  const double arc = *scan.given_arc;
  const Index views = scan.watched_frames->shape()[0];
  const double step = arc / static_cast<double>(views - 1);
  // Half a turn or a helix does not end where it began, so only its number of views can tell.
  const bool is_helix = scan.orbit && scan.orbit->feed != 0;
  const Selection all = scan.selection.uncropped(views);
  const double evidence = std::remainder(arc, 360) == 0 && !is_helix
                              ? evidence_of_repeat(*selected(scan.watched_frames, all), whole(all.kept_shape()))
                              : 0;
  const bool is_seen = evidence > 4;
  const bool count_suggests_it = views > 90 && is_round(step) && !is_round(arc / static_cast<double>(views));
  if (!is_seen && !(count_suggests_it && evidence > -1)) return;
  warn(
      on_notice,
      format_message(
          "{0}, but `arc` ends one step after the last view, so the angles would be off by up to {1:.3g} "
          "degrees; give `angle_step={2:.10g}` instead",
          is_seen ? fmt::format("the last of the {} views repeats the first", views)
                  : fmt::format("{} views suggest that the last one closes the {:g} degrees", views, std::abs(arc)),
          std::abs(arc) / static_cast<double>(views), step));
}

}  // namespace ctrecon
