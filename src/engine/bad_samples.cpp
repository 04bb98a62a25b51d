#include "engine/bad_samples.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/notice.hpp"

namespace ctrecon {

void notify_of_bad_samples(const NoticeCallback& on_notice, std::span<const BadSamples> rows,
                           Index samples_per_row) {
  // The streaks of fewer bad samples than one in this many are lost in the noise of a slice that has any.
  constexpr Index kSamplesPerHarmless = 10000;
  BadSamples bad;
  for (const BadSamples& row : rows) bad += row;
  const auto count = [&](BadSample kind, std::string_view description) {
    if (bad[kind] > 0) notify(on_notice, fmt::format("samples that were {}: {}", description, bad[kind]));
  };
  count(BadSample::non_finite, "NaN or infinite, and were repaired from their neighbours");
  count(BadSample::dropout, "at or below the dark among bright neighbours, and were repaired from them");
  count(BadSample::hole, "in blocks of zeros, and were repaired from their neighbours");
  count(BadSample::starved, "starved of photons, and were raised to a floor of about half a count");
  count(BadSample::lost, "NaN or infinite, and had no good neighbour");
  count(BadSample::saturated, "saturated");

  if (bad[BadSample::lost] > 0)
    warn(on_notice, "blocks of NaN or infinity were too large to repair, and were taken as air; expect streaks");
  const auto is_common = [&](BadSample kind) {
    return std::ranges::any_of(
        rows, [&](const BadSamples& row) { return row[kind] * kSamplesPerHarmless > samples_per_row; });
  };
  if (is_common(BadSample::hole))
    warn(on_notice,
         "blocks of zeros could only be filled from the pixels around them; expect streaks or rings, and check the "
         "detector");
  if (is_common(BadSample::starved)) {
    warn(on_notice,
         "some rays have no signal above the dark, so dense parts will be too low and streaked; if they are "
         "starved of photons, scan with more voltage or exposure, and otherwise check the darks and the detector");
  }
}

}  // namespace ctrecon
