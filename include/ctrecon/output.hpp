#pragma once

#include <filesystem>

namespace ctrecon {

/// A file to write. It appears under its name only when complete; until then it is `path`.partial.
struct Output {
  std::filesystem::path path{};
  bool overwrite = false;
  bool sync = true;  ///< wait until the file is on the disk
};

}  // namespace ctrecon
