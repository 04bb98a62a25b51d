#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// A scanner's file of [sections] and key=value lines. Names match whole, in any case and with any spacing. Lines
/// of another form are passed over, as logs hold free text.
class Ini {
 public:
  struct Key {
    std::string section;
    std::string name;
  };

  /// `file` is for messages.
  Ini(std::string_view text, std::string file);

  const std::string& file() const { return file_; }
  /// Such as "[Geometry] FOD in scan.pca".
  std::string label(const Key& key) const;
  /// Those of a section, as they are spelt.
  std::vector<Key> keys(const std::string& section) const;

  // An empty value counts as none. Each throws InputError for a key that has two different values.

  std::optional<std::string> text(const Key& key) const;
  /// With a decimal point or comma.
  std::optional<double> number(const Key& key) const;
  /// These also throw InputError if the key is missing.
  double required(const Key& key) const;
  Index whole(const Key& key, Index least, Index most) const;

 private:
  struct Entry {
    std::string name;
    std::string value;
    Index line = 0;
    Index contradicted_in = 0;  ///< a line, or 0
  };

  std::string file_;
  std::map<std::string, std::map<std::string, Entry>> sections_;
};

}  // namespace ctrecon
