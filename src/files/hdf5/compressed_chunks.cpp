#include "files/hdf5/compressed_chunks.hpp"

#include <libdeflate.h>

#include "files/hdf5/lzf_filter.hpp"

namespace ctrecon::hdf5 {
namespace {

/// Undoes HDF5's shuffle filter for `piece`. A shuffled chunk holds byte 0 of all its samples, then byte 1, and so
/// on. `planes` covers `held`, and `samples` covers `box`.
template <Index kBytes>
void unshuffle(const Box& piece, const std::byte* planes, const Box& held, std::byte* samples, const Box& box) {
  const Index plane = held.count();
  const Index length = piece.x.size();
  for (Index z = piece.z.begin; z < piece.z.end; ++z) {
    for (Index y = piece.y.begin; y < piece.y.end; ++y) {
      const std::byte* const from = planes + held.offset(piece.x.begin, y, z);
      std::byte* const to = samples + box.offset(piece.x.begin, y, z) * kBytes;
#pragma omp simd
      for (Index i = 0; i < length; ++i) {
        for (Index byte = 0; byte < kBytes; ++byte) to[i * kBytes + byte] = from[byte * plane + i];
      }
    }
  }
}

/// Returns true if chunks should be read by their file addresses. HDF5 finds an address by visiting all chunks, so
/// that pays only if they are few and large. Some HDF5 releases also return wrong addresses if the file has a user
/// block, or if an axis other than the first can grow.
bool can_read_by_address(const Dataset& dataset, const Placement& placement, Index chunk_bytes) {
  // Visiting one chunk's index entry takes about as long as copying this many bytes.
  constexpr Index kBytesCopiedPerChunkVisit = 256;
  if (static_cast<Index>(count_chunks(dataset, placement.chunk)) > chunk_bytes / kBytesCopiedPerChunkVisit)
    return false;
  const Lock lock;
  const Handle space(H5Dget_space(dataset.id()));
  std::array<hsize_t, 3> sides{};
  std::array<hsize_t, 3> most{};
  hsize_t user_block = 0;
  return H5Sget_simple_extent_dims(space, sides.data(), most.data()) >= 0 && sides[1] == most[1] &&
         sides[2] == most[2] &&
         H5Pget_userblock(Handle(H5Fget_create_plist(Handle(H5Iget_file_id(dataset.id())))), &user_block) >= 0 &&
         user_block == 0;
}

herr_t read_chunk(const Dataset& dataset, const hsize_t* corner, unsigned& skipped_filters, void* to,
                  [[maybe_unused]] std::size_t bytes) {
#if H5_VERSION_GE(2, 0, 0)
  return H5Dread_chunk2(dataset.id(), H5P_DEFAULT, corner, &skipped_filters, to, &bytes);
#else
  return H5Dread_chunk(dataset.id(), H5P_DEFAULT, corner, &skipped_filters, to);
#endif
}

}  // namespace

bool CompressedChunks::decodes(const Placement& placement) {
  const std::vector<Placement::Filter>& filters = placement.filters;
  return (filters.size() == 1 || (filters.size() == 2 && filters.front().id == H5Z_FILTER_SHUFFLE)) &&
         (filters.back().id == H5Z_FILTER_DEFLATE || filters.back().id == kLzfFilter);
}

CompressedChunks::CompressedChunks(const Dataset& dataset, const Placement& placement, const Shape& chunk,
                                   Index sample_bytes, std::optional<PosixFile> file)
    : chunk_(chunk),
      sample_bytes_(sample_bytes),
      is_lzf_(placement.filters.back().id == kLzfFilter),
      shuffled_(placement.filters.size() == 2 && sample_bytes > 1),
      file_(can_read_by_address(dataset, placement, chunk_bytes()) ? std::move(file) : std::nullopt) {}

std::unique_ptr<std::byte[]> CompressedChunks::read_stored(const Dataset& dataset, const Box& held,
                                                           hsize_t& bytes) const {
  const std::array corner{static_cast<hsize_t>(held.z.begin), static_cast<hsize_t>(held.y.begin),
                          static_cast<hsize_t>(held.x.begin)};
  const hsize_t* const chunk_start = &corner[corner.size() - dataset.extents().size()];
  // Even incompressible data stay far below this size after compression, so a larger chunk is damaged.
  const hsize_t most = static_cast<hsize_t>(chunk_bytes()) / 8 * 9 + 1024;
  std::optional<Lock> lock(std::in_place);
  if (H5Dget_chunk_storage_size(dataset.id(), chunk_start, &bytes) < 0 || bytes == 0 || bytes > most) return {};
  auto stored = std::make_unique_for_overwrite<std::byte[]>(bytes);
  unsigned skipped_filters = 0;
  haddr_t address = HADDR_UNDEF;
  hsize_t bytes_there = 0;
  if (file_ &&
      H5Dget_chunk_info_by_coord(dataset.id(), chunk_start, &skipped_filters, &address, &bytes_there) >= 0 &&
      bytes_there == bytes && address <= static_cast<haddr_t>(file_->size())) {
    lock.reset();
    file_->read(static_cast<Index>(address), static_cast<Index>(bytes), stored.get());
  } else if (read_chunk(dataset, chunk_start, skipped_filters, stored.get(), bytes) < 0) {
    return {};
  }
  return skipped_filters == 0 ? std::move(stored) : nullptr;
}

bool CompressedChunks::decode(const Dataset& dataset, const Box& held, std::byte* decoded) const {
  hsize_t bytes = 0;
  const std::unique_ptr<std::byte[]> stored = read_stored(dataset, held, bytes);
  if (!stored) return false;
  if (is_lzf_)
    return decode_lzf(stored.get(), bytes, decoded, chunk_bytes()) == static_cast<std::size_t>(chunk_bytes());
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  // libdeflate verifies the checksum, and that the result has exactly the chunk's size.
  return libdeflate_zlib_decompress(decompressor.get(), stored.get(), bytes, decoded, chunk_bytes(), nullptr) ==
         LIBDEFLATE_SUCCESS;
}

bool CompressedChunks::read(const Dataset& dataset, const Box& piece, void* samples, const Box& box) const {
  const auto enclosing_chunk = [](Range range, Index side) {
    return Range{range.begin / side * side, range.begin / side * side + side};
  };
  const Box held{enclosing_chunk(piece.x, chunk_[2]), enclosing_chunk(piece.y, chunk_[1]),
                 enclosing_chunk(piece.z, chunk_[0])};
  auto* const to = static_cast<std::byte*>(samples);
  if (!shuffled_ && piece == held && held.x == box.x && held.y == box.y) {
    return decode(dataset, held, to + box.offset(held) * sample_bytes_);
  }
  const auto decoded = std::make_unique_for_overwrite<std::byte[]>(chunk_bytes());
  if (!decode(dataset, held, decoded.get())) return false;
  if (shuffled_) {
    const auto unshuffle_samples =
        sample_bytes_ == 2 ? unshuffle<2> : (sample_bytes_ == 4 ? unshuffle<4> : unshuffle<8>);
    unshuffle_samples(piece, decoded.get(), held, to, box);
  } else {
    copy_region(piece, sample_bytes_, decoded.get(), held, samples, box);
  }
  return true;
}

}  // namespace ctrecon::hdf5
