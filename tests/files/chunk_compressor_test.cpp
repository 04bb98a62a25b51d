#include "files/hdf5/chunk_compressor.hpp"

#include <gtest/gtest.h>
#include <libdeflate.h>

#include <memory>

#include "reference/noise.hpp"

namespace ctrecon {
namespace {

using ChunkBytes = std::vector<std::uint8_t>;

/// Inflates and unshuffles a chunk with another library than the one that compressed it.
ChunkBytes decompressed_chunk(std::span<const std::uint8_t> stored, Index samples, Index sample_bytes) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  ChunkBytes planes(samples * sample_bytes);
  EXPECT_EQ(libdeflate_zlib_decompress(decompressor.get(), stored.data(), stored.size(), planes.data(),
                                       planes.size(), nullptr),
            LIBDEFLATE_SUCCESS);
  ChunkBytes bytes(planes.size());
  for (Index i = 0; i < std::ssize(bytes); ++i) bytes[i] = planes[i % sample_bytes * samples + i / sample_bytes];
  return bytes;
}

TEST(ChunkCompressor, RestoresNoiseAndConstantRunsOfAnyLength) {
  Index draws = 0;
  const auto random_byte = [&] { return static_cast<std::uint8_t>(256 * (reference::noise(0, 0, draws++) - 0.5)); };
  for (const Index sample_bytes : {1, 2, 4}) {
    for (const Index samples : {1, 7, 4099, 70001}) {
      hdf5::ChunkCompressor compressor(samples, sample_bytes);
      ChunkBytes bytes(samples * sample_bytes);
      // The encoder has paths of its own for data that do not compress, and for a first run of 0 or of 255.
      for (const std::uint8_t constant : {0, 255, 90}) {
        for (const Index constant_bytes : {Index{0}, std::ssize(bytes) / 2, std::ssize(bytes)}) {
          std::ranges::generate(bytes, random_byte);
          std::fill_n(bytes.begin(), constant_bytes, constant);
          const std::span stored = compressor.compress(bytes.data(), samples);
          EXPECT_TRUE(decompressed_chunk(stored, samples, sample_bytes) == bytes);
          EXPECT_LT(std::ssize(stored), std::ssize(bytes) - constant_bytes * 3 / 4 + 256);
        }
      }
    }
  }
}

TEST(ChunkCompressor, PadsAShortChunkWithZeros) {
  hdf5::ChunkCompressor compressor(4, 2);
  const ChunkBytes bytes{1, 2, 3, 4, 5, 6, 7, 8};
  compressor.compress(bytes.data(), 4);
  EXPECT_EQ(decompressed_chunk(compressor.compress(bytes.data(), 3), 4, 2), (ChunkBytes{1, 2, 3, 4, 5, 6, 0, 0}));
}

}  // namespace
}  // namespace ctrecon
