#include "volumes/zarr_chunks.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <atomic>
#include <bit>
#include <span>

#include "base/thread_pool.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "plan/storage.hpp"

namespace ctrecon {
namespace {

static_assert(std::endian::native == std::endian::little, "voxels and indices are stored as they lie in memory");

/// The index of a file has this offset and size for a chunk that lies outside the level.
constexpr std::uint64_t kAbsentZarrChunk = ~std::uint64_t{0};

/// Returns the CRC-32C that follows the index of a file. An index is so short that a table would gain nothing.
std::uint32_t zarr_index_checksum(const std::vector<std::uint64_t>& index) {
  constexpr std::uint32_t kCastagnoliPolynomial = 0x82F63B78;
  std::uint32_t crc = ~std::uint32_t{0};
  for (const std::byte byte : std::as_bytes(std::span(index))) {
    crc ^= std::to_integer<std::uint32_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? kCastagnoliPolynomial : 0);
  }
  return ~crc;
}

Index zarr_index_length(const ZarrArray& array) {
  return 2 * whole(array.file).count() / whole(array.chunk).count();
}

/// Returns where the chunk's offset stands in the index of its file. The chunk's size follows it.
Index place_in_zarr_index(const ZarrArray& array, const Box& chunk) {
  const Index row = chunk.y.begin % array.file[1] / array.chunk[1];
  const Index column = chunk.x.begin % array.file[2] / array.chunk[2];
  return 2 * (row * (array.file[2] / array.chunk[2]) + column);
}

/// Returns the box of `sides` that starts where `first` does. Zarr stores the chunks at the edges in full.
Box padded_to(const Shape& sides, const Box& first) {
  return {{first.x.begin, first.x.begin + sides[2]},
          {first.y.begin, first.y.begin + sides[1]},
          {first.z.begin, first.z.begin + sides[0]}};
}

class ZarrCompressor {
 public:
  ZarrCompressor() {
    if (!context_) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kZarrZstdLevel);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  /// The result is valid until the next call.
  std::span<const std::byte> compress(const ZarrArray& array, const Box& chunk, const void* voxels) {
    if (const Box full = padded_to(array.chunk, chunk); full != chunk) {
      padded_.assign(array.chunk_bytes(), std::byte{0});
      copy_region(chunk, array.element_bytes(), voxels, chunk, padded_.data(), full);
      voxels = padded_.data();
    }
    compressed_.resize(std::max(compressed_.size(), ZSTD_compressBound(array.chunk_bytes())));
    const std::size_t size =
        ZSTD_compress2(context_.get(), compressed_.data(), compressed_.size(), voxels, array.chunk_bytes());
    if (ZSTD_isError(size) != 0) throw Error(fmt::format("cannot compress a chunk: {}", ZSTD_getErrorName(size)));
    return {compressed_.data(), size};
  }

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::vector<std::byte> padded_;
  std::vector<std::byte> compressed_;
};

[[noreturn]] void throw_damaged_zarr_file(const PosixFile& file, std::string_view reason) {
  throw InputError(
      fmt::format("{} is truncated or damaged ({}); copy the volume again", file.name().string(), reason));
}

/// Returns the bytes of the file that hold the chunk.
Range find_zarr_chunk(const PosixFile& file, const ZarrArray& array, const Box& chunk) {
  if (array.version == ZarrVersion::v0_4) return {0, file.size()};
  std::vector<std::uint64_t> index(zarr_index_length(array));
  std::uint32_t checksum = 0;
  const auto index_bytes = static_cast<Index>(std::span(index).size_bytes());
  const Index index_offset = file.size() - index_bytes - Index{sizeof checksum};
  if (index_offset < 0) throw_damaged_zarr_file(file, "it has no index");
  file.read(index_offset, index_bytes, index.data());
  file.read(index_offset + index_bytes, sizeof checksum, &checksum);
  if (checksum != zarr_index_checksum(index)) throw_damaged_zarr_file(file, "its index fails its checksum");
  const std::uint64_t offset = index[place_in_zarr_index(array, chunk)];
  const std::uint64_t bytes = index[place_in_zarr_index(array, chunk) + 1];
  if (std::max(offset, bytes) > static_cast<std::uint64_t>(index_offset))
    throw_damaged_zarr_file(file, "it lacks a chunk");
  return {static_cast<Index>(offset), static_cast<Index>(offset + bytes)};
}

Index size_of_zarr_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (!error && bytes > 0) return static_cast<Index>(bytes);
  throw InputError(fmt::format("the volume is incomplete, as {} is {}; copy the volume again", path.string(),
                               error ? "missing" : "empty"));
}

}  // namespace

Index zarr_thread_bytes(const ZarrArray& array) {
  // A chunk is held as it is, padded and compressed, beside its block means and the state of zstd.
  return 3 * array.chunk_bytes() + array.chunk_bytes() / 2 + std::min(kMiB, 4 * array.chunk_bytes());
}

void read_zarr_box(const std::filesystem::path& folder, const ZarrArray& array, const Box& box, void* voxels) {
  std::vector<std::byte> compressed;
  std::vector<std::byte> decoded(array.chunk_bytes());
  array.for_each_chunk(box, [&](const Box& chunk) {
    const PosixFile file = open_input(folder / array.file_name(chunk));
    const Range place = find_zarr_chunk(file, array, chunk);
    if (place.size() > static_cast<Index>(ZSTD_compressBound(decoded.size())))
      throw_damaged_zarr_file(file, "a chunk is too long");
    compressed.resize(place.size());
    file.read(place.begin, place.size(), compressed.data());
    const std::size_t size = ZSTD_decompress(decoded.data(), decoded.size(), compressed.data(), compressed.size());
    if (size != decoded.size())
      throw_damaged_zarr_file(file, ZSTD_isError(size) != 0 ? ZSTD_getErrorName(size) : "a chunk is too short");
    copy_region(intersection(box, chunk), array.element_bytes(), decoded.data(), padded_to(array.chunk, chunk),
                voxels, box);
  });
}

Index zarr_stored_bytes(const std::filesystem::path& folder, const ZarrArray& array, Range slices) {
  // On a network file system each file costs a round trip, so threads share the rows of a wide level.
  const Index rows = ceil_div(array.shape[1], array.file[1]);
  const Index threads = rows < 8 ? 1 : std::min(rows, kTransferThreads);
  const std::vector<Range> bands = cut({0, array.shape[1]}, ceil_div(rows, threads) * array.file[1]);
  std::atomic<Index> total = 0;
  ThreadPool(std::ssize(bands) - 1).for_each(std::ssize(bands), [&](Index band) {
    array.for_each_file({{0, array.shape[2]}, bands[band], slices},
                        [&](const Box& box) { total += size_of_zarr_file(folder / array.file_name(box)); });
  });
  return total;
}

std::optional<std::filesystem::path> ZarrChunkWriter::write(const Box& chunk, const void* voxels) {
  thread_local ZarrCompressor compressor;
  const std::span<const std::byte> bytes = compressor.compress(array_, chunk, voxels);
  std::filesystem::path name = array_.file_name(chunk);
  const Index offset = reserve(name, chunk, std::ssize(bytes));
  const PosixFile file = array_.file == array_.chunk ? folder_.open(name) : folder_.reopen(name);
  file.write(offset, std::ssize(bytes), bytes.data());
  file.check_written();
  const std::optional<OpenFile> complete = count_written(name);
  if (!complete) return std::nullopt;

  Index end = complete->end;
  if (array_.version == ZarrVersion::v0_5) {
    const std::uint32_t checksum = zarr_index_checksum(complete->index);
    const auto index_bytes = static_cast<Index>(std::span(complete->index).size_bytes());
    file.write(end, index_bytes, complete->index.data());
    file.write(end + index_bytes, sizeof checksum, &checksum);
    file.check_written();
    end += index_bytes + Index{sizeof checksum};
  }
  if (file.size() > end) file.resize(end);
  return name;
}

Index ZarrChunkWriter::reserve(const std::filesystem::path& name, const Box& chunk, Index bytes) {
  const std::lock_guard lock(mutex_);
  OpenFile& file = open_files_[name];
  if (file.index.empty()) {
    // A file of several chunks is created only once, so that it cannot lose the first ones unnoticed.
    if (array_.file != array_.chunk) folder_.open(name);
    file.index.assign(zarr_index_length(array_), kAbsentZarrChunk);
    array_.for_each_file(
        chunk, [&](const Box& all) { array_.for_each_chunk(all, [&](const Box&) { ++file.chunks_missing; }); });
  }
  file.index[place_in_zarr_index(array_, chunk)] = file.end;
  file.index[place_in_zarr_index(array_, chunk) + 1] = bytes;
  file.end += bytes;
  return file.end - bytes;
}

std::optional<ZarrChunkWriter::OpenFile> ZarrChunkWriter::count_written(const std::filesystem::path& name) {
  const std::lock_guard lock(mutex_);
  if (--open_files_.at(name).chunks_missing > 0) return std::nullopt;
  return std::move(open_files_.extract(name).mapped());
}

}  // namespace ctrecon
