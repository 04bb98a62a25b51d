#include "engine/bad_samples.hpp"

#include <fmt/core.h>

#include "base/notice.hpp"

namespace ctrecon {

void notify_of_bad_samples(const NoticeCallback& on_notice, const BadSamples& bad, Index samples_read) {
  // The streaks of fewer starved samples than this fraction are lost in the noise of a scan that has any.
  constexpr double kHarmlessStarvation = 1e-5;
  const auto count = [&](BadSample kind, std::string_view description) {
    if (bad[kind] > 0) notify(on_notice, fmt::format("samples that were {}: {}", description, bad[kind]));
  };
  count(BadSample::non_finite, "NaN or infinite, and were repaired from their neighbours");
  count(BadSample::dropout, "at or below the dark among bright neighbours, and were repaired from them");
  count(BadSample::starved, "starved of photons, and were raised to a floor of about half a count");
  count(BadSample::saturated, "saturated");

  if (bad[BadSample::lost] > 0) {
    warn(on_notice, fmt::format("{} samples were NaN or infinite and had no good neighbour, so they were taken as "
                                "air; expect streaks",
                                bad[BadSample::lost]));
  }
  const double starved = static_cast<double>(bad[BadSample::starved]) / static_cast<double>(samples_read);
  if (starved > kHarmlessStarvation) {
    warn(on_notice, fmt::format("{:.2g}% of the samples are starved of photons, so dense parts will be too low and "
                                "streaked; scan with more voltage or exposure, or check the darks",
                                100 * starved));
  }
}

}  // namespace ctrecon
