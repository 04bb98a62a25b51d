#include "files/hdf5/frame_stack.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/if_readable.hpp"
#include "base/tasks.hpp"
#include "base/units.hpp"

namespace ctrecon {
namespace {

using hdf5::Handle;

Handle dataset_access(const hdf5::Placement& placement) {
  const hdf5::Lock lock;
  Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  if (!placement.raw_files.empty()) H5Pset_efile_prefix(access, "${ORIGIN}");
  return access;
}

/// Pads up to three extents with leading ones.
Shape padded(const std::vector<Index>& extents) {
  Shape shape{1, 1, 1};
  std::copy_backward(extents.begin(), extents.end(), shape.end());
  return shape;
}

Shape shape_of(const hdf5::Dataset& dataset) {
  if (dataset.extents().size() != 2 && dataset.extents().size() != 3) {
    throw InputError(
        fmt::format("{} is {}, but must be frames: [frame, row, column]", dataset.label(), dataset.extents_text()));
  }
  check_shape(padded(dataset.extents()), dataset.label());
  return padded(dataset.extents());
}

/// Returns the narrowest sample type that holds the stored type. Integers wider than 32 bits become float32.
SampleType sample_type_for(hid_t stored) {
  const std::size_t bytes = H5Tget_size(stored);
  if (H5Tget_class(stored) == H5T_FLOAT) return bytes == 8 ? SampleType::float64 : SampleType::float32;
  if (bytes > 4) return SampleType::float32;
  if (H5Tget_sign(stored) != H5T_SGN_NONE) return bytes <= 2 ? SampleType::int16 : SampleType::int32;
  if (bytes == 1) return SampleType::uint8;
  return bytes == 2 ? SampleType::uint16 : SampleType::uint32;
}

std::string text_of(const hdf5::Placement& placement) {
  std::string text = placement.raw_files.empty() ? "contiguous" : "in external files";
  if (placement.is_virtual) text = "virtual";
  if (!placement.chunk.empty()) text = fmt::format("chunks of {}", fmt::join(placement.chunk, " x "));
  for (const hdf5::Placement::Filter& filter : placement.filters) text += ", " + filter.name;
  return text;
}

/// Duplicates HDF5's own descriptor of the file that holds the dataset, so external links need not be resolved
/// again. Returns nothing if HDF5 does not use a plain descriptor for that file.
std::optional<PosixFile> file_of(const hdf5::Dataset& dataset, const std::filesystem::path& name) {
  const hdf5::Lock lock;
  const Handle file(H5Iget_file_id(dataset.id()));
  const Handle access(H5Fget_access_plist(file));
  void* descriptor = nullptr;
  if (H5Pget_driver(access) != H5FD_SEC2 || H5Fget_vfd_handle(file, access, &descriptor) < 0) return std::nullopt;
  const int copy = ::fcntl(*static_cast<int*>(descriptor), F_DUPFD_CLOEXEC, 0);
  return copy < 0 ? std::nullopt : std::optional(PosixFile(copy, name));
}

}  // namespace

// The dataset is opened twice. HDF5 fixes the search path for external raw files on opening, and only an open
// dataset tells whether it has such files.
FrameStack::FrameStack(const hdf5::Reader& file, const std::string& name)
    : placement_(file.open(name)), dataset_(file.open(name, dataset_access(placement_))) {
  const hdf5::Lock lock;
  const Handle stored(H5Dget_type(dataset_.id()));
  info_ = {shape_of(dataset_), H5Tget_class(stored) == H5T_INTEGER, dataset_.label(), dataset_.type_text(),
           text_of(placement_)};
  if (!info_.is_integer && H5Tget_class(stored) != H5T_FLOAT) {
    throw InputError(fmt::format("{} does not hold numbers; store it as integers or floats", label()));
  }
  H5Pget_fill_value(Handle(H5Dget_create_plist(dataset_.id())), H5T_NATIVE_DOUBLE, &info_.fill);
  type_ = sample_type_for(stored);
  stored_bytes_ = static_cast<Index>(H5Tget_size(stored));

  hdf5::Placement chunked = placement_;
  if (placement_.is_virtual) {
    // Problems with the sources are ignored here, because check_complete() reports them.
    const hdf5::Sources sources =
        if_readable([&] { return hdf5::check_written(dataset_); }).value_or(hdf5::Sources());
    sources_ = sources.files;
    if (sources.chunked && sources.chunked->chunk.size() <= 3) chunked = *sources.chunked;
  }
  if (!chunked.chunk.empty()) chunk_ = padded(chunked.chunk);
  is_compressed_ = !chunked.filters.empty();

  if (placement_.is_virtual || H5Tequal(stored, hdf5::native_type(type_)) <= 0) return;
  if (chunk_ && hdf5::CompressedChunks::decodes(placement_)) {
    decoder_.emplace(dataset_, placement_, *chunk_, stored_bytes_, file_of(dataset_, placement_.file));
  }
  if (chunk_ || !placement_.raw_files.empty() || H5Dget_storage_size(dataset_.id()) == 0) return;
  // The address counts from the start of the file, a user block included.
  offset_ = static_cast<Index>(H5Dget_offset(dataset_.id()));
  if (offset_ < 0) return;
  if (std::optional<PosixFile> own = file_of(dataset_, placement_.file)) plain_file_.emplace(*std::move(own));
}

std::optional<Index> FrameStack::compressed_bytes(Index frame) const {
  const auto compresses = [](const hdf5::Placement::Filter& filter) {
    return filter.id != H5Z_FILTER_SHUFFLE && filter.id != H5Z_FILTER_FLETCHER32 && filter.id != H5Z_FILTER_NBIT;
  };
  if (!chunk_ || (*chunk_)[0] != 1 || std::ranges::none_of(placement_.filters, compresses)) return std::nullopt;
  const Shape& chunk = *chunk_;
  // Looking up a chunk takes some microseconds, which is no longer cheap if each row is a chunk.
  constexpr Index kMostChunks = 256;
  if (ceil_div(shape()[1], chunk[1]) * ceil_div(shape()[2], chunk[2]) > kMostChunks) return std::nullopt;
  const hdf5::Lock lock;
  Index sum = 0;
  for (Index y = 0; y < shape()[1]; y += chunk[1]) {
    for (Index x = 0; x < shape()[2]; x += chunk[2]) {
      const std::array corner{static_cast<hsize_t>(frame), static_cast<hsize_t>(y), static_cast<hsize_t>(x)};
      hsize_t bytes = 0;
      if (H5Dget_chunk_storage_size(dataset_.id(), &corner[3 - dataset_.extents().size()], &bytes) < 0 ||
          bytes == 0)
        return std::nullopt;
      sum += static_cast<Index>(bytes);
    }
  }
  return sum;
}

std::vector<std::filesystem::path> FrameStack::files() const {
  std::vector<std::filesystem::path> paths = sources_;
  paths.push_back(placement_.file);
  for (const hdf5::Placement::RawFile& raw : placement_.raw_files) paths.push_back(raw.path);
  return paths;
}

void FrameStack::check_complete(Range frames) const {
  hdf5::check_written(dataset_, dataset_.extents().size() == 3 ? std::optional(frames) : std::nullopt);
  if (plain_file_ && plain_file_->size() - offset_ < whole(shape()).count() * stored_bytes_) {
    throw InputError(fmt::format("{} is truncated: the file ends before the last frame; copy it again", label()));
  }
}

/// Returns the number of threads that share the chunks of one read() call. Small chunks that span several frames
/// are shared in this way, which keeps few frames in memory. Otherwise the result is 1, and the caller's threads
/// each read different frames.
Index FrameStack::threads_within_a_read() const {
  const Shape& chunk = chunk_.value();
  if (chunk[0] == 1) return 1;
  const Index chunks = ceil_div(shape()[1], chunk[1]) * ceil_div(shape()[2], chunk[2]);
  return std::clamp<Index>(std::min(8 * kMiB / decoder_.value().host_bytes(), chunks), 1, kTransferThreads);
}

Storage FrameStack::storage() const {
  Storage storage{.type = type_, .parallel = plain_file_.has_value()};
  if (!chunk_) return storage;
  // HDF5 keeps a cache of 1 MiB, and a selection for each chunk that a read touches.
  constexpr Index kSelectionBytes = 8 * kKiB;
  const Shape& chunk = *chunk_;
  storage.host_bytes = kMiB + ceil_div(shape()[1], chunk[1]) * ceil_div(shape()[2], chunk[2]) * kSelectionBytes;
  if (is_compressed_) {
    storage.decoded_chunk = chunk;
    // A filter holds its input and its output at once, and may grow the output buffer to twice a chunk's size.
    storage.host_bytes += 3 * whole(chunk).count() * stored_bytes_;
  }
  if (decoder_) {
    storage.parallel = threads_within_a_read() == 1;
    storage.thread_bytes = threads_within_a_read() * decoder_->host_bytes();
    // A thread frees its own buffers before it falls back to HDF5, so the two needs overlap.
    storage.host_bytes -= decoder_->host_bytes();
  }
  return storage;
}

void FrameStack::read(const Box& box, void* samples) const {
  if (box.count() == 0) return;
  if (plain_file_) {
    RawArray{offset_, shape(), stored_bytes_}.read(*plain_file_, box, samples);
    return;
  }
  if (decoder_) return read_compressed(box, samples);
  const Index depth = (chunk_ ? *chunk_ : shape())[0];
  for (Box layer = box; layer.z.begin < box.z.end; layer.z.begin = layer.z.end) {
    layer.z.end = std::min(round_up(layer.z.begin + 1, depth), box.z.end);
    read_through_hdf5(layer, static_cast<std::byte*>(samples) + box.offset(layer) * size_of(type_), layer);
  }
}

void FrameStack::read_compressed(const Box& box, void* samples) const {
  const std::vector<Range> xs = chunks_of(box.x, chunk_.value()[2]);
  const std::vector<Range> ys = chunks_of(box.y, chunk_.value()[1]);
  const std::vector<Range> zs = chunks_of(box.z, chunk_.value()[0]);
  run_tasks(std::ssize(xs) * std::ssize(ys) * std::ssize(zs), threads_within_a_read(), {}, [&](std::size_t i) {
    const Box piece =
        intersection(box, {xs[i % xs.size()], ys[i / xs.size() % ys.size()], zs[i / xs.size() / ys.size()]});
    if (!decoder_.value().read(dataset_, piece, samples, box)) read_through_hdf5(piece, samples, box);
  });
}

void FrameStack::read_through_hdf5(const Box& box, void* samples, const Box& held) const {
  const auto extents = [](Index z, Index y, Index x) {
    return std::array{static_cast<hsize_t>(z), static_cast<hsize_t>(y), static_cast<hsize_t>(x)};
  };
  const auto start = extents(box.z.begin, box.y.begin, box.x.begin);
  const auto count = extents(box.z.size(), box.y.size(), box.x.size());
  const auto held_start =
      extents(box.z.begin - held.z.begin, box.y.begin - held.y.begin, box.x.begin - held.x.begin);
  const auto held_count = extents(held.z.size(), held.y.size(), held.x.size());
  const auto rank = static_cast<int>(dataset_.extents().size());
  const int first = 3 - rank;

  const hdf5::Lock lock;
  const Handle in_file(H5Dget_space(dataset_.id()));
  const Handle in_memory(H5Screate_simple(rank, &held_count[first], nullptr));
  if (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start[first], nullptr, &count[first], nullptr) < 0 ||
      H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, &held_start[first], nullptr, &count[first], nullptr) < 0 ||
      H5Dread(dataset_.id(), hdf5::native_type(type_), in_memory, in_file, H5P_DEFAULT, samples) < 0) {
    throw InputError(fmt::format("{} is damaged within frames {} to {} ({}); copy it again", dataset_.label(),
                                 box.z.begin, box.z.end - 1, hdf5::last_error()));
  }
}

}  // namespace ctrecon
