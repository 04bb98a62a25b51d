#include "files/hdf5/chunk_compressor.hpp"

#include <fmt/core.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>

#include "ctrecon/errors.hpp"

namespace ctrecon::hdf5 {
namespace {

/// Applies HDF5's shuffle filter, which stores byte 0 of all samples, then byte 1, and so on. Each of these planes
/// has `plane` bytes, of which those after the first `count` are set to zero.
template <Index kBytes>
void shuffle(const std::uint8_t* samples, Index count, std::uint8_t* planes, Index plane) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    for (Index byte = 0; byte < kBytes; ++byte) planes[byte * plane + i] = samples[i * kBytes + byte];
  }
  for (Index byte = 0; byte < kBytes; ++byte) std::fill_n(planes + byte * plane + count, plane - count, 0);
}

}  // namespace

// Data that do not compress are stored as they are, with 5 bytes for each block of 64 KiB and a few for the stream.
ChunkCompressor::ChunkCompressor(Index samples, Index sample_bytes)
    : samples_(samples),
      sample_bytes_(sample_bytes),
      shuffled_(samples * sample_bytes),
      workspace_(ISAL_DEF_LVL1_DEFAULT),
      deflated_(shuffled_.size() + shuffled_.size() / 1024 + 1024) {}

std::span<const std::uint8_t> ChunkCompressor::compress(const void* samples, Index count) {
  const auto shuffle_samples = sample_bytes_ == 1 ? shuffle<1> : (sample_bytes_ == 2 ? shuffle<2> : shuffle<4>);
  shuffle_samples(static_cast<const std::uint8_t*>(samples), count, shuffled_.data(), samples_);

  isal_zstream stream{};
  isal_deflate_stateless_init(&stream);
  // Level 0 has fixed Huffman codes, which do not suit voxels. The higher levels gain under 2% on them.
  stream.level = 1;
  stream.level_buf = workspace_.data();
  stream.level_buf_size = static_cast<std::uint32_t>(workspace_.size());
  stream.gzip_flag = IGZIP_ZLIB;
  stream.end_of_stream = 1;
  stream.next_in = shuffled_.data();
  stream.avail_in = static_cast<std::uint32_t>(shuffled_.size());
  stream.next_out = deflated_.data();
  stream.avail_out = static_cast<std::uint32_t>(deflated_.size());
  if (const int status = isal_deflate_stateless(&stream); status != COMP_OK)
    throw Error(fmt::format("cannot compress a chunk (ISA-L's error {})", status));
  return {deflated_.data(), stream.total_out};
}

}  // namespace ctrecon::hdf5
