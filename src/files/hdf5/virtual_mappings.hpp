#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "files/hdf5/reader.hpp"

namespace ctrecon::hdf5 {

/// One part of a virtual dataset.
struct Mapping {
  /// Whether a source of these extents has all that is taken from it.
  bool fits(const std::vector<Index>& extents) const;

  std::filesystem::path file;  ///< where HDF5 will find it
  std::string dataset;
  Index values = 0;
  /// The last index along each axis of the source. Empty if it is taken whole, or as far as it goes.
  std::vector<Index> last{};
};

/// `holder` is the file that the dataset lies in. Throws InputError if a source's file is missing, or if some of
/// the dataset has no source.
std::vector<Mapping> mappings_of(const Dataset& dataset, const std::filesystem::path& holder);

}  // namespace ctrecon::hdf5
