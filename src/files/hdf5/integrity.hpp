#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/box.hpp"
#include "files/hdf5/reader.hpp"

namespace ctrecon::hdf5 {

/// Describes where and how a dataset of any rank stores its values.
struct Placement {
  struct Filter {
    int id;
    std::string name;
  };
  /// A file that holds some of the values as raw bytes, which HDF5 calls external storage.
  struct RawFile {
    std::filesystem::path path;
    Index end;  ///< the least size that the file must have, in bytes
  };

  explicit Placement(const Dataset& dataset);

  std::filesystem::path file;  ///< holds the dataset, possibly behind an external link
  bool is_virtual = false;
  std::vector<Index> chunk;  ///< the shape of a chunk; empty if the dataset is not chunked
  std::vector<Filter> filters;
  std::vector<RawFile> raw_files;
};

/// Returns the number of chunks that cover the dataset, whether or not they were written.
hsize_t count_chunks(const Dataset& dataset, const std::vector<Index>& chunk);

/// The sources of a virtual dataset.
struct Sources {
  std::vector<std::filesystem::path> files{};
  /// The placement of the first source that is chunked.
  std::optional<Placement> chunked{};
};

/// Throws InputError if values of the dataset were never written, lie in a missing file, or need a filter that is
/// not installed. HDF5 itself would read unwritten and missing values as zeros, without an error. `used` limits the
/// check to a range of the first axis.
Sources check_written(const Dataset& dataset, std::optional<Range> used = {});

}  // namespace ctrecon::hdf5
