#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ctrecon/errors.hpp"

namespace ctrecon {

/// What a file says about one value. A broken value is no error yet, as a flag may stand in for it.
template <class Value>
struct Stored {
  /// `read` returns the value, or throws InputError.
  template <class Read>
  static Stored from(std::string source, Read read) {
    try {
      return {read(), std::move(source)};
    } catch (const InputError& error) {
      return {std::nullopt, std::move(source), error.what()};
    }
  }
  /// `lack` is such as "scan.h5 has no dataset /exchange/theta".
  static Stored absent(std::string lack) { return {std::nullopt, std::move(lack)}; }

  bool is_absent() const { return !value && problem.empty(); }
  /// Throws InputError if it is absent or broken.
  const Value& get() const {
    if (value) return *value;
    throw InputError(problem.empty() ? source : problem);
  }

  std::optional<Value> value{};
  /// Where it stands, or that it does not.
  std::string source{};
  std::string problem{};
};

struct StoredAngles {
  std::vector<double> numbers;
  /// As the file spells them. Empty if it names none.
  std::string units{};
  /// As in NumberTable.
  std::string passed_over{};
};

/// The members of a CircularOrbit, in mm, pixels and degrees.
struct StoredOrbit {
  Stored<double> source_to_axis{};
  Stored<double> source_to_detector{};
  Stored<double> pixel_width{};
  Stored<double> pixel_height{};
  Stored<double> center_column{};
  Stored<double> center_row{};
  Stored<double> roll{};
  Stored<StoredAngles> angles{};
};

}  // namespace ctrecon
