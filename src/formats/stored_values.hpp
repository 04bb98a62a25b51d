#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ctrecon/errors.hpp"
#include "geometry/shifts.hpp"

namespace ctrecon {

/// One value as a file gives it: present, absent or invalid. An invalid value is not yet an error, because an
/// option may override it.
template <class Value>
struct Stored {
  /// Calls `read` for the value. If that throws InputError, its message is stored as the problem.
  template <class Read>
  static Stored from(std::string source, Read read) {
    try {
      return {read(), std::move(source)};
    } catch (const InputError& error) {
      return {std::nullopt, std::move(source), error.what()};
    }
  }
  /// `message` says what is missing, such as "scan.h5 has no dataset /exchange/theta".
  static Stored absent(std::string message) { return {std::nullopt, std::move(message)}; }

  bool is_absent() const { return !value && problem.empty(); }
  /// Returns the value. Throws InputError if it is absent or invalid.
  const Value& get() const {
    if (value) return *value;
    throw InputError(problem.empty() ? source : problem);
  }

  std::optional<Value> value{};
  /// The value's place in the file or, for an absent value, the message that says so.
  std::string source{};
  /// Why the value is invalid. It is empty for a valid or absent value.
  std::string problem{};
};

struct StoredAngles {
  std::vector<double> numbers;
  /// The units as the file spells them, or empty if it names none.
  std::string units{};
  /// See NumberTable::passed_over.
  std::string passed_over{};
};

/// The members of a CircularOrbit, in mm, pixels and degrees, and the shift of each view's center.
struct StoredOrbit {
  Stored<double> source_to_axis{};
  Stored<double> source_to_detector{};
  Stored<double> pixel_width{};
  Stored<double> pixel_height{};
  Stored<double> center_column{};
  Stored<double> center_row{};
  Stored<double> roll{};
  Stored<StoredAngles> angles{};
  Stored<Shifts> shifts{};
  Stored<double> detector_yaw{};
  Stored<double> detector_tilt{};
  Stored<DetectorShape> detector_shape{};
  Stored<double> axis_tilt{};
  Stored<double> feed{};
  Stored<double> level_angle{};
};

}  // namespace ctrecon
