#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon::hdf5 {

/// Compresses chunks into the form that HDF5's shuffle and deflate filters read, without HDF5 or its lock. It uses
/// the deflate encoder of ISA-L, which on noisy voxels is about eight times as fast as level 1 of zlib, and gives
/// a file that is at most a tenth larger. Only one thread at a time may use an object.
class ChunkCompressor {
 public:
  /// A chunk has `samples` samples, each of 1, 2 or 4 bytes.
  ChunkCompressor(Index samples, Index sample_bytes);

  /// Returns the stored bytes of a chunk that starts with these `count` samples, and has zeros after them. The
  /// bytes are valid until the next call.
  std::span<const std::uint8_t> compress(const void* samples, Index count);

 private:
  Index samples_;
  Index sample_bytes_;
  std::vector<std::uint8_t> shuffled_;
  std::vector<std::uint8_t> workspace_;
  std::vector<std::uint8_t> deflated_;
};

}  // namespace ctrecon::hdf5
