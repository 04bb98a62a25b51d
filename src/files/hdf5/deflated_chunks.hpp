#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "files/hdf5/integrity.hpp"
#include "files/posix_file.hpp"

namespace ctrecon::hdf5 {

/// Decodes gzip chunks, shuffled or not, outside HDF5's lock, so that any number of threads can do it at once.
class DeflatedChunks {
 public:
  static bool decodes(const Placement& placement);

  /// `chunk` is the placement's with three axes. `file` is the one that holds the dataset, if it is a plain one.
  DeflatedChunks(const Dataset& dataset, const Placement& placement, const Shape& chunk, Index sample_bytes,
                 std::optional<PosixFile> file);

  /// What one call of read() takes.
  Index host_bytes() const { return 2 * chunk_bytes(); }

  /// Copies `piece`, which lies in one chunk, into the dense array that holds `box`. False if that chunk is not as
  /// the filters say; then HDF5 must read it, or tell what is wrong with it.
  bool read(const Dataset& dataset, const Box& piece, void* samples, const Box& box) const;

 private:
  Index chunk_bytes() const { return whole(chunk_).count() * sample_bytes_; }
  /// Null if it cannot be had, or has skipped a filter.
  std::unique_ptr<std::byte[]> read_stored(const Dataset& dataset, const Box& held, hsize_t& bytes) const;
  bool inflate(const Dataset& dataset, const Box& held, std::byte* decoded) const;

  Shape chunk_;
  Index sample_bytes_;
  bool shuffled_;
  /// If set, chunks are read from it outside the lock too.
  std::optional<PosixFile> file_;
};

}  // namespace ctrecon::hdf5
