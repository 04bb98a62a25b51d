#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "files/hdf5/reader.hpp"

namespace ctrecon::hdf5 {

/// One part of a virtual dataset, and the source dataset that supplies it.
struct Mapping {
  /// Returns true if a source with these extents contains every value that the mapping takes from it.
  bool fits(const std::vector<Index>& extents) const;

  std::filesystem::path file;  ///< the source file, at the place where HDF5 will find it
  std::string dataset;
  Index values = 0;
  /// The last index that is taken along each axis of the source. It is empty if the mapping takes the whole source,
  /// or is unlimited.
  std::vector<Index> last{};
};

/// Returns the mappings of a virtual dataset that lies in the file `holder`. Throws InputError if a source file is
/// missing, or if part of the dataset has no source.
std::vector<Mapping> mappings_of(const Dataset& dataset, const std::filesystem::path& holder);

}  // namespace ctrecon::hdf5
