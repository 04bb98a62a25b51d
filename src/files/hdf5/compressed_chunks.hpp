#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "files/hdf5/integrity.hpp"
#include "files/posix_file.hpp"

namespace ctrecon::hdf5 {

/// Decodes gzip or LZF chunks, with or without the shuffle filter. The decoding happens outside the HDF5 lock, so
/// any number of threads can decode at once.
class CompressedChunks {
 public:
  /// Returns true if the dataset's filters are deflate or LZF, alone or after shuffle.
  static bool decodes(const Placement& placement);

  /// `chunk` is the dataset's chunk shape, padded to three axes. `file` is the file that holds the dataset, if that
  /// can be read directly.
  CompressedChunks(const Dataset& dataset, const Placement& placement, const Shape& chunk, Index sample_bytes,
                   std::optional<PosixFile> file);

  /// Returns the bytes of memory that one call of read() needs.
  Index host_bytes() const { return 2 * chunk_bytes(); }

  /// Decodes `piece`, which must lie within one chunk, into `samples`, a dense array that covers `box`. Returns
  /// false if the chunk is missing, damaged or stored without one of its filters. The caller must then read it
  /// through HDF5, which either succeeds or reports the cause.
  bool read(const Dataset& dataset, const Box& piece, void* samples, const Box& box) const;

 private:
  Index chunk_bytes() const { return whole(chunk_).count() * sample_bytes_; }
  /// Returns the compressed bytes of the chunk that covers `held`, and sets `bytes` to their number. Returns null
  /// if the chunk cannot be read, or was stored without one of its filters.
  std::unique_ptr<std::byte[]> read_stored(const Dataset& dataset, const Box& held, hsize_t& bytes) const;
  bool decode(const Dataset& dataset, const Box& held, std::byte* decoded) const;

  Shape chunk_;
  Index sample_bytes_;
  bool is_lzf_;
  bool shuffled_;
  /// If set, the compressed bytes are also read outside the lock, directly from this file.
  std::optional<PosixFile> file_;
};

}  // namespace ctrecon::hdf5
