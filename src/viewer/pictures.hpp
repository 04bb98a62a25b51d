#pragma once

// Reads the requests for pictures, and makes their replies. A picture is an array of little-endian float32.

#include "ctrecon/resident_scan.hpp"
#include "viewer/http_server.hpp"
#include "viewer/work_queue.hpp"

namespace ctrecon::viewer {

/// The parameters of a request. Each function throws InputError, which names the parameter, for a wrong value.
class Query {
 public:
  explicit Query(const Request& request) : parameters_(request.query) {}

  /// Returns the position of a parameter's word. If the parameter is absent, it returns 0.
  std::size_t choice(const std::string& name, const std::vector<std::string_view>& words) const;
  /// Returns a required index of an axis with so many.
  Index index(const std::string& name, Index count) const;
  /// Returns a range such as "3:40" of an axis with so many indices, which is by default all of them.
  IndexRange range(const std::string& name, Index count) const;
  Index step() const;
  WorkQueue::Channel pane() const;

 private:
  /// Returns what `parse` makes of the parameter's text, or of `otherwise` if the parameter is absent.
  template <class Parse>
  auto parsed(const std::string& name, const std::string& otherwise, Parse parse) const;

  const std::multimap<std::string, std::string>& parameters_;
};

/// Returns the voxels that a request for a plane asks for. Throws InputError if they are too many for a picture.
VoxelRegion region_of_plane(const Query& query, const Grid& grid);
/// Returns the pixels that a request for a frame or a sinogram asks for, with the same limit.
FrameRegion region_of_frames(const Query& query, const Shape& scan, bool is_sinogram);

Reply picture_reply(const Array& values, Index revision);

}  // namespace ctrecon::viewer
