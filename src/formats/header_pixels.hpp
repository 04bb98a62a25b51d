#pragma once

#include "ctrecon/scan.hpp"
#include "files/arrays/array_header.hpp"
#include "formats/stored_values.hpp"

namespace ctrecon {

/// Where the header of a MetaImage or an NRRD places the pixels in the detector's plane. RTK calls the coordinates
/// in that plane u and v. Its geometry places their origin and axes, and leaves the rest to the header.
class HeaderPixels {
 public:
  /// `name` is that of the header's file. The options say which axes of the array are the columns and the rows.
  HeaderPixels(const ArrayHeader& header, std::string name, const ScanOptions& options);

  /// Returns the pitch, and as the center column and row the pixel at u = v = 0, for use with an RTK geometry.
  const StoredOrbit& for_rtk() const { return orbit_; }
  /// Turns the unit steps of an RTK geometry's views from u and v to the header's columns and rows. Throws
  /// InputError if those leave the detector's plane.
  void turn_steps(std::vector<View>& views, std::vector<std::string>& warnings) const;

  /// Returns only the pitch, for use without an RTK geometry. A spacing of 1 then counts as absent, because ITK
  /// writes that when it knows nothing.
  StoredOrbit pitch_alone() const;
  /// Returns a warning if the header says more about the pixels' place than their pitch.
  std::optional<std::string> doubt_without_rtk() const;

 private:
  std::string name_;
  StoredOrbit orbit_;
  /// The columns of this matrix are the directions, in u and v, in which the column and the row index grow.
  Eigen::Matrix2d directions_;
  /// The middle of the frames, as a column and a row.
  Eigen::Vector2d middle_;
  bool is_in_plane_ = false;
  bool has_unit_spacing_ = false;
  /// The header's own frame turns the axes, as that of an NRRD in a right-anterior-superior space does.
  bool has_turned_space_ = false;
  bool center_is_given_ = false;
};

}  // namespace ctrecon
