#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/hdf5_reader.hpp"

namespace ctrecon {

/// How an HDF5 dataset stores one image or a stack of them. Finding this out reads no pixels.
struct FrameLayout {
  struct Filter {
    int id;
    std::string name;
  };
  /// A stretch of a file outside HDF5 that holds pixels.
  struct RawFile {
    std::filesystem::path path;
    Index end;  ///< bytes that the file must have
  };

  /// Throws InputError for a dataset that does not hold frames, or that would be misread.
  explicit FrameLayout(const hdf5::Dataset& dataset);

  /// Throws InputError if pixels were never written, or cannot be reached or decoded.
  void check_complete(const hdf5::Dataset& dataset) const;
  /// Such as "chunks of 1 x 256 x 256, deflate".
  std::string text() const;

  Shape shape{};
  SampleType type = SampleType::float32;  ///< of the samples as they are handed out
  Index stored_bytes = 0;                 ///< of one sample in the file
  bool is_integer = false;
  std::filesystem::path file;   ///< differs from the opened file behind an external link
  std::optional<Index> offset;  ///< in `file`, if the samples lie there densely and need no conversion
  std::optional<Shape> chunk;
  std::vector<Filter> filters;
  std::vector<RawFile> raw_files;
};

}  // namespace ctrecon
