#pragma once

// The JSON text that goes with the frames which ctrecon writes as TIFF. It holds their geometry, so that they need
// no options, and the record of the job that wrote them.

#include "base/json.hpp"
#include "formats/stored_scan.hpp"

namespace ctrecon {

/// Describes frames of line integrals. The geometry is stored as `orbit` if that is given, and as vectors
/// otherwise. An orbit that is no plain circle is stored in both ways.
Json describe_frames(const Geometry& geometry, const std::optional<CircularOrbit>& orbit, const Json& record);

/// A description as it was read.
struct FramesDescription {
  Shape shape{};
  Stored<Beam> beam{};
  StoredOrbit orbit{};
  Stored<std::vector<View>> vectors{};
  Stored<double> detector_radius{};
  /// The job's record as JSON text, and the warnings in it.
  std::string record{};
  std::vector<std::string> warnings{};
};

/// Returns nothing unless the text is JSON that describe_frames() made. Throws InputError, which names the file as
/// `name`, if the shape in it is invalid. Any other invalid value is marked as such.
std::optional<FramesDescription> parse_frames_description(std::string_view text, const std::string& name);

}  // namespace ctrecon
