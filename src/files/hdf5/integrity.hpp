#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/box.hpp"
#include "files/hdf5/reader.hpp"

namespace ctrecon::hdf5 {

/// Where and how a dataset of any rank keeps its values.
struct Placement {
  struct Filter {
    int id;
    std::string name;
  };
  /// A stretch of a file outside HDF5.
  struct RawFile {
    std::filesystem::path path;
    Index end;  ///< bytes that the file must have
  };

  explicit Placement(const Dataset& dataset);

  std::filesystem::path file;  ///< differs from the opened file behind an external link
  bool is_virtual = false;
  std::vector<Index> chunk;  ///< empty unless it is chunked
  std::vector<Filter> filters;
  std::vector<RawFile> raw_files;
};

/// Those that cover it, written or not.
hsize_t count_chunks(const Dataset& dataset, const std::vector<Index>& chunk);

/// What a virtual dataset is drawn from.
struct Sources {
  std::vector<std::filesystem::path> files{};
  /// Of the first that is chunked.
  std::optional<Placement> chunked{};
};

/// Throws InputError if values were never written, or cannot be reached or decoded. HDF5 itself reads all of those
/// but the last as zeros, without an error. `used` is the part of its first axis that matters.
Sources check_written(const Dataset& dataset, std::optional<Range> used = {});

}  // namespace ctrecon::hdf5
