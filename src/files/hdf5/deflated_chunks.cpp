#include "files/hdf5/deflated_chunks.hpp"

#include <libdeflate.h>

namespace ctrecon::hdf5 {
namespace {

/// A shuffled chunk holds byte 0 of all its samples, then byte 1, and so on.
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

/// HDF5 finds a chunk's address by going through all chunks, which pays only if they are few and large. Some of its
/// releases leave out the user block, or mix up the axes if a later one can grow.
bool addresses_serve(const Dataset& dataset, const Placement& placement, Index chunk_bytes) {
  constexpr Index kBytesCopiedInOneLook = 256;
  if (static_cast<Index>(count_chunks(dataset, placement.chunk)) > chunk_bytes / kBytesCopiedInOneLook)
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

}  // namespace

bool DeflatedChunks::decodes(const Placement& placement) {
  const std::vector<Placement::Filter>& filters = placement.filters;
  return (filters.size() == 1 || (filters.size() == 2 && filters.front().id == H5Z_FILTER_SHUFFLE)) &&
         filters.back().id == H5Z_FILTER_DEFLATE;
}

DeflatedChunks::DeflatedChunks(const Dataset& dataset, const Placement& placement, const Shape& chunk,
                               Index sample_bytes, std::optional<PosixFile> file)
    : chunk_(chunk),
      sample_bytes_(sample_bytes),
      shuffled_(placement.filters.size() == 2 && sample_bytes > 1),
      file_(addresses_serve(dataset, placement, chunk_bytes()) ? std::move(file) : std::nullopt) {}

std::unique_ptr<std::byte[]> DeflatedChunks::read_stored(const Dataset& dataset, const Box& held,
                                                         hsize_t& bytes) const {
  const std::array corner{static_cast<hsize_t>(held.z.begin), static_cast<hsize_t>(held.y.begin),
                          static_cast<hsize_t>(held.x.begin)};
  const hsize_t* const own_axes = &corner[corner.size() - dataset.extents().size()];
  // Deflate adds far less than this to data that it cannot compress.
  const hsize_t most = static_cast<hsize_t>(chunk_bytes()) / 8 * 9 + 1024;
  std::optional<Lock> lock(std::in_place);
  if (H5Dget_chunk_storage_size(dataset.id(), own_axes, &bytes) < 0 || bytes == 0 || bytes > most) return {};
  auto stored = std::make_unique_for_overwrite<std::byte[]>(bytes);
  unsigned skipped_filters = 0;
  haddr_t address = HADDR_UNDEF;
  hsize_t bytes_there = 0;
  if (file_ && H5Dget_chunk_info_by_coord(dataset.id(), own_axes, &skipped_filters, &address, &bytes_there) >= 0 &&
      bytes_there == bytes && address <= static_cast<haddr_t>(file_->size())) {
    lock.reset();
    file_->read(static_cast<Index>(address), static_cast<Index>(bytes), stored.get());
  } else if (H5Dread_chunk(dataset.id(), H5P_DEFAULT, own_axes, &skipped_filters, stored.get()) < 0) {
    return {};
  }
  return skipped_filters == 0 ? std::move(stored) : nullptr;
}

bool DeflatedChunks::inflate(const Dataset& dataset, const Box& held, std::byte* decoded) const {
  hsize_t bytes = 0;
  const std::unique_ptr<std::byte[]> stored = read_stored(dataset, held, bytes);
  if (!stored) return false;
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  // It checks the checksum, and that the result has exactly this size.
  return libdeflate_zlib_decompress(decompressor.get(), stored.get(), bytes, decoded, chunk_bytes(), nullptr) ==
         LIBDEFLATE_SUCCESS;
}

bool DeflatedChunks::read(const Dataset& dataset, const Box& piece, void* samples, const Box& box) const {
  const auto around = [](Range range, Index side) {
    return Range{range.begin / side * side, range.begin / side * side + side};
  };
  const Box held{around(piece.x, chunk_[2]), around(piece.y, chunk_[1]), around(piece.z, chunk_[0])};
  auto* const to = static_cast<std::byte*>(samples);
  if (!shuffled_ && piece == held && held.x == box.x && held.y == box.y) {
    return inflate(dataset, held, to + box.offset(held) * sample_bytes_);
  }
  const auto decoded = std::make_unique_for_overwrite<std::byte[]>(chunk_bytes());
  if (!inflate(dataset, held, decoded.get())) return false;
  if (shuffled_) {
    const auto for_size = sample_bytes_ == 2 ? unshuffle<2> : (sample_bytes_ == 4 ? unshuffle<4> : unshuffle<8>);
    for_size(piece, decoded.get(), held, to, box);
  } else {
    copy_region(piece, sample_bytes_, decoded.get(), held, samples, box);
  }
  return true;
}

}  // namespace ctrecon::hdf5
