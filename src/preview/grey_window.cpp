#include "preview/grey_window.hpp"

#include <fmt/core.h>

#include "base/notice.hpp"

namespace ctrecon {

GreyWindow::GreyWindow(std::vector<float> values, float air, const VoxelEncoding& wanted,
                       const NoticeCallback& on_notice)
    : low(air), high(air + 1) {
  std::erase_if(values, [air](float value) { return !std::isnormal(value - air); });
  const Index last = std::ssize(values) - 1;
  const auto value_at_rank = [&](Index rank) -> double {
    if (values.empty()) return air;
    std::nth_element(values.begin(), values.begin() + rank, values.end());
    return values[rank];
  };
  if (!values.empty()) {
    const Index outliers = std::ssize(values) / 200;
    low = std::min<double>(value_at_rank(outliers), air);
    high = std::max<double>(value_at_rank(last - outliers), air);
  }
  if (!wanted.window) return;

  const auto in_values = [&](double end, bool is_percentile) {
    if (!is_percentile) return end;
    const double rank = end / 100 * static_cast<double>(last);
    const auto below = static_cast<Index>(rank);
    return std::lerp(value_at_rank(below), value_at_rank(std::min(below + 1, last)), rank - std::floor(rank));
  };
  const double wanted_low = in_values(wanted.window->low, wanted.low_is_percentile);
  const double wanted_high = in_values(wanted.window->high, wanted.high_is_percentile);
  if (static_cast<float>(wanted_low) < static_cast<float>(wanted_high)) {
    low = wanted_low;
    high = wanted_high;
    return;
  }
  notify(on_notice, fmt::format("the picture's window comes out as {:.6g},{:.6g}, which does not rise, so the "
                                "default one is used; each percentile needs its own %",
                                wanted_low, wanted_high));
}

}  // namespace ctrecon
