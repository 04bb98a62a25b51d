#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// A scanner's file of [sections] and key=value lines. Names are compared without regard to case or white space.
/// Lines of any other form are skipped, because logs also hold free text.
class Ini {
 public:
  struct Key {
    std::string section;
    std::string name;
  };

  /// `file` is the name that messages give the file.
  Ini(std::string_view text, std::string file);

  const std::string& file() const { return file_; }
  /// Returns a key's name for messages, such as "[Geometry] FOD in scan.pca".
  std::string label(const Key& key) const;
  /// Returns the keys of a section, spelt as in the file.
  std::vector<Key> keys(const std::string& section) const;

  // The functions below treat an empty value as a missing key. They throw InputError if a key occurs with two
  // different values.

  std::optional<std::string> text(const Key& key) const;
  /// Accepts a decimal point or a decimal comma.
  std::optional<double> number(const Key& key) const;
  /// required() and whole() also throw InputError if the key is missing.
  double required(const Key& key) const;
  Index whole(const Key& key, Index least, Index most) const;

 private:
  struct Entry {
    std::string name;
    std::string value;
    Index line = 0;
    Index contradicted_in = 0;  ///< a later line that gives the key another value, or 0
  };

  std::string file_;
  std::map<std::string, std::map<std::string, Entry>> sections_;
};

}  // namespace ctrecon
