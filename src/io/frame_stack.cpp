#include "io/frame_stack.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {
namespace {

using hdf5::Handle;

constexpr Index kMaxCacheBytes = 256 * kMiB;
constexpr Index kMaxCachedChunks = Index{1} << 16;

Index chunk_bytes(const FrameLayout& layout) { return whole(*layout.chunk).count() * layout.stored_bytes; }

bool is_encoded(const FrameLayout& layout) { return layout.chunk && !layout.filters.empty(); }

/// The chunks that one frame touches. With them in the cache, reading frame after frame decodes each chunk once.
Index cached_chunks(const FrameLayout& layout) {
  const Shape& chunk = *layout.chunk;
  const Index a_frame = ceil_div(layout.shape[1], chunk[1]) * ceil_div(layout.shape[2], chunk[2]);
  return std::clamp<Index>(kMaxCacheBytes / chunk_bytes(layout), 1, std::min(a_frame, kMaxCachedChunks));
}

/// HDF5 evicts a chunk whenever another takes its slot. It packs a chunk's coordinates into bit fields, which
/// leaves the chunks of one frame less than 4 times their number apart.
Index cache_slots(const FrameLayout& layout) { return 4 * cached_chunks(layout) + 1; }

Handle dataset_access(const FrameLayout& layout) {
  const hdf5::Lock lock;
  Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  if (!layout.raw_files.empty()) H5Pset_efile_prefix(access, "${ORIGIN}");
  if (is_encoded(layout)) {
    H5Pset_chunk_cache(access, cache_slots(layout), cached_chunks(layout) * chunk_bytes(layout),
                       H5D_CHUNK_CACHE_W0_DEFAULT);
  }
  return access;
}

/// A copy of HDF5's own descriptor, which is the right file whatever link led to it. Negative if there is none.
int duplicate_descriptor(const hdf5::Dataset& dataset) {
  const hdf5::Lock lock;
  const Handle file(H5Iget_file_id(dataset.id()));
  const Handle access(H5Fget_access_plist(file));
  void* descriptor = nullptr;
  if (H5Pget_driver(access) != H5FD_SEC2 || H5Fget_vfd_handle(file, access, &descriptor) < 0) return -1;
  return ::fcntl(*static_cast<int*>(descriptor), F_DUPFD_CLOEXEC, 0);
}

}  // namespace

// The dataset is opened twice, as the size of its cache is fixed on opening and depends on its layout.
FrameStack::FrameStack(const hdf5::Reader& file, const std::string& name)
    : layout_(file.open(name)), dataset_(file.open(name, dataset_access(layout_))) {
  if (!layout_.offset) return;
  if (const int descriptor = duplicate_descriptor(dataset_); descriptor >= 0) {
    plain_file_.emplace(descriptor, layout_.file);
  }
}

void FrameStack::check_complete() const {
  layout_.check_complete(dataset_);
  if (plain_file_ && plain_file_->size() - *layout_.offset < whole(layout_.shape).count() * layout_.stored_bytes) {
    throw InputError(
        fmt::format("{} is truncated: the file ends before the last frame; copy it again", dataset_.label()));
  }
}

Storage FrameStack::storage() const {
  Storage storage{.type = layout_.type, .parallel = plain_file_.has_value()};
  if (is_encoded(layout_)) {
    storage.decoded_chunk = layout_.chunk;
    // Beside the cache, a filter holds its input and its output.
    storage.host_bytes =
        (cached_chunks(layout_) + 2) * chunk_bytes(layout_) + cache_slots(layout_) * Index{sizeof(void*)};
  }
  return storage;
}

void FrameStack::read(const Box& box, void* samples) const {
  if (box.count() == 0) return;
  if (plain_file_) {
    RawArray{*layout_.offset, layout_.shape, layout_.stored_bytes}.read(*plain_file_, box, samples);
    return;
  }
  const auto extents = [](Index z, Index y, Index x) {
    return std::array{static_cast<hsize_t>(z), static_cast<hsize_t>(y), static_cast<hsize_t>(x)};
  };
  const auto start = extents(box.z.begin, box.y.begin, box.x.begin);
  const auto count = extents(box.z.size(), box.y.size(), box.x.size());
  const auto rank = static_cast<int>(dataset_.extents().size());
  const int first = 3 - rank;

  const hdf5::Lock lock;
  const Handle in_file(H5Dget_space(dataset_.id()));
  const Handle in_memory(H5Screate_simple(rank, &count[first], nullptr));
  if (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start[first], nullptr, &count[first], nullptr) < 0 ||
      H5Dread(dataset_.id(), hdf5::native_type(layout_.type), in_memory, in_file, H5P_DEFAULT, samples) < 0) {
    throw InputError(fmt::format("{} is damaged within frames {} to {} ({}); copy it again", dataset_.label(),
                                 box.z.begin, box.z.end - 1, hdf5::last_error()));
  }
}

}  // namespace ctrecon
