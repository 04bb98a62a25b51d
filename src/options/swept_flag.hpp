#pragma once

#include <string>
#include <vector>

#include "ctrecon/fdk.hpp"
#include "ctrecon/scan.hpp"

namespace ctrecon {

/// A numeric flag of the scan or of FDK, and the values that a sweep gives it.
struct SweptFlag {
  /// Returns the text of the flag for one of the values.
  std::string text_for(double value) const;
  /// Sets the flag as if it were typed last, so it also replaces an "auto". Throws InputError if the flag does not
  /// take that value.
  void set(double value, ScanOptions& scan, FdkOptions& method) const;

  /// The flag's name, such as "--roll".
  std::string name;
  std::vector<double> values{};
  /// If the flag takes a list, these are its texts before and after the swept number, with their commas.
  std::string before{};
  std::string after{};
  /// True if the flag belongs to FDK, so that the scan need not be opened again for each value.
  bool is_of_method = false;
};

/// Parses "FLAG=FIRST:LAST[:STEP]", in which the range may be one item of a list, as in "scatter=0:0.2,8". Throws
/// InputError unless the table of options has such a flag, and the flag takes each of the values.
SweptFlag parse_swept_flag(const std::string& text);

}  // namespace ctrecon
