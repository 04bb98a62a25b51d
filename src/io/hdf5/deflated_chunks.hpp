#pragma once

#include <cstddef>
#include <optional>

#include "io/hdf5/integrity.hpp"

namespace ctrecon::hdf5 {

/// Decodes gzip chunks, shuffled or not, outside HDF5's lock, so that any number of threads can do it at once.
class DeflatedChunks {
 public:
  /// None for any other storage. `chunk` is the placement's with three axes.
  static std::optional<DeflatedChunks> of(const Placement& placement, const Shape& chunk, Index sample_bytes);

  /// What one call of read() takes.
  Index host_bytes() const { return 2 * chunk_bytes(); }

  /// Copies `piece`, which lies in one chunk, into the dense array that holds `box`. False if that chunk is not as
  /// the filters say; then HDF5 must read it, or tell what is wrong with it.
  bool read(const Dataset& dataset, const Box& piece, void* samples, const Box& box) const;

 private:
  DeflatedChunks(const Shape& chunk, Index sample_bytes, bool shuffled)
      : chunk_(chunk), sample_bytes_(sample_bytes), shuffled_(shuffled) {}

  Index chunk_bytes() const { return whole(chunk_).count() * sample_bytes_; }
  bool inflate(const Dataset& dataset, const Box& held, std::byte* decoded) const;

  Shape chunk_;
  Index sample_bytes_;
  bool shuffled_;
};

}  // namespace ctrecon::hdf5
