#pragma once

#include <filesystem>
#include <string>

namespace ctrecon {

/// A path as the user gives it, which may name an object within an HDF5 file as FILE.h5:/path.
struct Location {
  explicit Location(const std::filesystem::path& given);

  std::filesystem::path file;
  /// The path within the HDF5 file. It is empty if the user named the whole file.
  std::string inside;
};

}  // namespace ctrecon
