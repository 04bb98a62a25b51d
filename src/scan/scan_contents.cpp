#include "scan/scan_contents.hpp"

#include <algorithm>

#include "base/host_limits.hpp"
#include "ctrecon/errors.hpp"
#include "devices/array_streams.hpp"
#include "geometry/axis_column.hpp"
#include "options/option_values.hpp"
#include "scan/correction_options.hpp"

namespace ctrecon {

Scan::Scan(const Geometry& geometry, ConstArrayView line_integrals)
    : Scan(ScanContents::wrap({.frames = array_source(line_integrals, geometry.shape()),
                               .selection = {{}, geometry.shape()},
                               .geometry = geometry})) {}

Scan::Scan(const Geometry& geometry, Array&& line_integrals) {
  const auto owned = std::make_shared<const Array>(std::move(line_integrals));
  ScanContents contents = ScanContents::of(Scan(geometry, *owned));
  // The source of the frames shares the ownership of the array, because a job may keep that source alone.
  const auto both =
      std::make_shared<const std::pair<decltype(owned), decltype(contents.frames)>>(owned, contents.frames);
  contents.frames = {both, both->second.get()};
  *this = ScanContents::wrap(std::move(contents));
}

const Geometry& Scan::geometry() const { return contents_->geometry.value(); }

bool ScanContents::is_corrected() const {
  // Line integrals have no gain that could take up the level of the open beam, so a stage subtracts it.
  if (corrections.open_beam_region && values.kind == Values::line_integrals) return true;
  if (estimates ? !estimates->rings.offsets.empty() || estimates->metal : WantedEstimates(corrections).any())
    return true;
  return std::ranges::any_of(
      values_of(ScanOptions{.framing = selection.framing, .corrections = corrections}),
      [](const OptionValue& option) { return option.is_set && option.effect == Effect::correction; });
}

Index ScanContents::memory_for_passes(Index cap_of_job) const {
  const Index cap = cap_of_job > 0 ? cap_of_job : host_memory;
  return cap > 0 ? cap : host_memory_bytes() / 2;
}

double ScanContents::stated_center_column() const {
  if (orbit) return orbit->center_column.value();
  return center_of_vectors ? selection.binned_column(*center_of_vectors) : axis_column(geometry.value());
}

const CircularOrbit& ScanContents::orbit_to_calibrate() const {
  if (!orbit) throw InputError("this scan is given as vectors, which have no center column or roll to find");
  return *orbit;
}

}  // namespace ctrecon
