#include "scan/closing_view.hpp"

#include <array>
#include <cmath>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "options/messages.hpp"
#include "scan/middle_rows.hpp"

namespace ctrecon {
namespace {

/// What the pixels say about the last view.
enum class LastView { repeats_the_first, lies_a_step_before, unknown };

/// Returns the differences between neighbouring blocks of pixels along the middle rows of a frame. The blocks lower
/// the noise, and their differences hardly change when the beam flickers.
std::vector<double> edges_in(const Source& stack, const Box& frames, Index frame) {
  const std::vector<float> samples = middle_rows(stack, frames, frame, 64);
  const Index columns = frames.x.size();
  const Index side = ceil_div(columns, 256);
  const Index blocks = columns / side;
  std::vector<double> edges(ceil_div(std::ssize(samples) / columns, side) * (blocks - 1));
  for (Index i = 0; i < std::ssize(samples); ++i) {
    const Index column = i % columns;
    if (column / side < blocks - 1)
      edges[i / columns / side * (blocks - 1) + column / side] += samples[i + side] - samples[i];
  }
  return edges;
}

/// The mean of some values, and its standard error.
class Mean {
 public:
  void add(double value) {
    if (!std::isfinite(value)) return;
    sum_ += value;
    squares_ += value * value;
    ++count_;
  }
  /// Returns whether the mean lies more than three standard errors above 0.
  bool is_positive() const {
    return count_ >= 16 && sum_ > 3 * std::sqrt(std::max(squares_ - sum_ * sum_ / count_, 0.0));
  }

 private:
  double sum_ = 0;
  double squares_ = 0;
  double count_ = 0;
};

/// Measures whether the object turns by more or by less than half a step from the last view to the first. Each
/// change between two views is multiplied by the change across a wider span of other views, so that noise averages
/// out, and so does any drift that is no rotation.
LastView compare_ends(const Source& stack, const Box& frames) {
  constexpr Index kEach = 3;
  if (frames.z.size() < 4 * kEach) return LastView::unknown;
  std::array<std::vector<double>, kEach> first;
  std::array<std::vector<double>, kEach> last;
  try {
    for (Index i = 0; i < kEach; ++i) {
      first[i] = edges_in(stack, frames, i);
      last[i] = edges_in(stack, frames, frames.z.end - 1 - i);
    }
  } catch (const InputError&) {
    return LastView::unknown;  // The job reports a broken frame itself, if it uses that frame.
  }
  Mean shortfall;
  Mean excess;
  for (std::size_t i = 0; i < first[0].size(); ++i) {
    const double motion = first[2][i] - last[2][i];
    const double step = (first[1][i] - first[0][i] + last[0][i] - last[1][i]) / 2;
    const double beyond_half_a_step = (first[0][i] - last[0][i] - step / 2) * motion;
    shortfall.add(-beyond_half_a_step);
    excess.add(beyond_half_a_step);
  }
  if (shortfall.is_positive()) return LastView::repeats_the_first;
  return excess.is_positive() ? LastView::lies_a_step_before : LastView::unknown;
}

/// Returns whether an angular step, in degrees, is a number that an operator would type.
bool is_round(double step) { return std::abs(std::remainder(step, 1e-4)) < 1e-9; }

}  // namespace

void check_closing_view(const ScanContents& scan, const NoticeCallback& on_notice) {
  if (!scan.given_arc || std::remainder(*scan.given_arc, 180) != 0) return;
  const double arc = *scan.given_arc;
  const Index views = scan.watched_frames->shape()[0];
  const double step = arc / static_cast<double>(views - 1);
  // Half a turn does not end where it began, so only its number of views can tell.
  const Selection all = scan.selection.uncropped(views);
  const LastView last = std::remainder(arc, 360) == 0
                            ? compare_ends(*selected(scan.watched_frames, all), whole(all.kept_shape()))
                            : LastView::unknown;
  const bool count_suggests_it = views > 90 && is_round(step) && !is_round(arc / static_cast<double>(views));
  if (last == LastView::lies_a_step_before || (last == LastView::unknown && !count_suggests_it)) return;
  warn(on_notice,
       format_message(
           "{0}, but `arc` ends one step after the last view, so the angles would be off by up to {1:.3g} "
           "degrees; give `angle_step={2:.10g}` instead",
           last == LastView::repeats_the_first
               ? fmt::format("the last of the {} views repeats the first", views)
               : fmt::format("{} views suggest that the last one closes the {:g} degrees", views, std::abs(arc)),
           std::abs(arc) / static_cast<double>(views), step));
}

}  // namespace ctrecon
