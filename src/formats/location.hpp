#pragma once

#include <filesystem>
#include <string>

namespace ctrecon {

/// A name as the user gives it, which may be FILE.h5:/path.
struct Location {
  explicit Location(const std::filesystem::path& given);

  std::filesystem::path file;
  /// Empty for the whole file.
  std::string inside;
};

}  // namespace ctrecon
