#include "io/frame_stack.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {
namespace {

using hdf5::Handle;

Handle dataset_access(const FrameLayout& layout) {
  const hdf5::Lock lock;
  Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  if (!layout.raw_files.empty()) H5Pset_efile_prefix(access, "${ORIGIN}");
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

// The dataset is opened twice, as the way to its raw files is fixed on opening and depends on its layout.
FrameStack::FrameStack(const hdf5::Reader& file, const std::string& name)
    : layout_(file.open(name)), dataset_(file.open(name, dataset_access(layout_))) {
  if (!layout_.offset) return;
  if (const int descriptor = duplicate_descriptor(dataset_); descriptor >= 0) {
    plain_file_.emplace(descriptor, layout_.file);
  }
}

std::vector<std::filesystem::path> FrameStack::files() const {
  std::vector<std::filesystem::path> paths{layout_.file};
  for (const FrameLayout::RawFile& raw : layout_.raw_files) paths.push_back(raw.path);
  return paths;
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
  if (!layout_.chunk) return storage;
  // HDF5 keeps a cache of 1 MiB, and a selection for each chunk that a read touches.
  constexpr Index kSelectionBytes = 8 * kKiB;
  const Shape& chunk = *layout_.chunk;
  storage.host_bytes =
      kMiB + ceil_div(layout_.shape[1], chunk[1]) * ceil_div(layout_.shape[2], chunk[2]) * kSelectionBytes;
  if (!layout_.filters.empty()) {
    storage.decoded_chunk = chunk;
    // A filter holds its input and its output, which it may grow to twice the size.
    storage.host_bytes += 3 * whole(chunk).count() * layout_.stored_bytes;
  }
  return storage;
}

void FrameStack::read(const Box& box, void* samples) const {
  if (box.count() == 0) return;
  if (plain_file_) {
    RawArray{*layout_.offset, layout_.shape, layout_.stored_bytes}.read(*plain_file_, box, samples);
    return;
  }
  const Index depth = (layout_.chunk ? *layout_.chunk : layout_.shape)[0];
  for (Box layer = box; layer.z.begin < box.z.end; layer.z.begin = layer.z.end) {
    layer.z.end = std::min(round_up(layer.z.begin + 1, depth), box.z.end);
    read_through_hdf5(layer, static_cast<std::byte*>(samples) + box.offset(layer) * size_of(layout_.type));
  }
}

void FrameStack::read_through_hdf5(const Box& box, void* samples) const {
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
