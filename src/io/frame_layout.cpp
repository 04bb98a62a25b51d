#include "io/frame_layout.hpp"

#include <fmt/format.h>

#include "base/box.hpp"
#include "ctrecon/errors.hpp"
#include "io/unit_names.hpp"

namespace ctrecon {
namespace {

using hdf5::Handle;

constexpr std::size_t kMaxNameBytes = 4096;

Shape shape_of(const hdf5::Dataset& dataset) {
  const std::vector<Index>& extents = dataset.extents();
  if (extents.size() != 2 && extents.size() != 3) {
    throw InputError(
        fmt::format("{} is {}, but must be frames: [frame, row, column]", dataset.label(), dataset.extents_text()));
  }
  Shape shape{1, 1, 1};
  std::copy_backward(extents.begin(), extents.end(), shape.end());
  check_shape(shape, dataset.label());
  return shape;
}

/// Data Exchange names the axes "theta:y:x". Unknown names are taken to mean the same.
void check_axis_order(const hdf5::Dataset& dataset) {
  const std::string axes = dataset.text_attribute("axes").value_or("");
  const std::string order = plain_word(axes);
  const auto has = [&](const char* part) { return order.find(part) != std::string::npos; };
  const bool frames_last = dataset.extents().size() == 3 && order.starts_with("y:");
  if (frames_last || order.starts_with("x:") || has(":x:") || has(":theta") || has(",theta")) {
    throw InputError(
        fmt::format("{} has the axes '{}', but sinogram order and transposed frames are not "
                    "supported; store it as theta:y:x",
                    dataset.label(), axes));
  }
}

/// The narrowest type that the back ends take and that holds the stored one, or else float32.
SampleType sample_type_for(hid_t stored) {
  const std::size_t bytes = H5Tget_size(stored);
  if (H5Tget_class(stored) == H5T_FLOAT) return bytes == 8 ? SampleType::float64 : SampleType::float32;
  if (bytes > 4) return SampleType::float32;
  if (H5Tget_sign(stored) != H5T_SGN_NONE) return bytes <= 2 ? SampleType::int16 : SampleType::int32;
  if (bytes == 1) return SampleType::uint8;
  return bytes == 2 ? SampleType::uint16 : SampleType::uint32;
}

Shape chunk_of(hid_t creation, int rank) {
  std::array<hsize_t, 3> chunk{1, 1, 1};
  H5Pget_chunk(creation, rank, chunk.data() + (3 - rank));
  return {static_cast<Index>(chunk[0]), static_cast<Index>(chunk[1]), static_cast<Index>(chunk[2])};
}

std::vector<FrameLayout::Filter> filters_of(hid_t creation) {
  std::vector<FrameLayout::Filter> filters;
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 64> name{};
    const int id = H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
    filters.push_back({id, name[0] == '\0' ? "unnamed filter" : name.data()});
  }
  return filters;
}

std::vector<FrameLayout::RawFile> raw_files_of(hid_t creation, const std::filesystem::path& folder, Index bytes) {
  std::vector<FrameLayout::RawFile> files;
  for (int i = 0; i < H5Pget_external_count(creation) && bytes > 0; ++i) {
    std::array<char, kMaxNameBytes> name{};
    off_t offset = 0;
    hsize_t room = 0;
    H5Pget_external(creation, i, name.size() - 1, name.data(), &offset, &room);
    const auto used = static_cast<Index>(std::min<hsize_t>(room, bytes));
    files.push_back({folder / name.data(), offset + used});
    bytes -= used;
  }
  return files;
}

void check_file_reaches(const std::filesystem::path& path, Index end, const std::string& label) {
  std::error_code error;
  const auto size = static_cast<Index>(std::filesystem::file_size(path, error));
  if (error) {
    throw InputError(fmt::format("{} is stored in {}, which cannot be read: {}; restore that file", label,
                                 path.string(), error.message()));
  }
  if (size < end) {
    throw InputError(fmt::format("{} is truncated: it has {} bytes, but {} needs {}; copy it again", path.string(),
                                 size, label, end));
  }
}

void check_all_chunks_exist(const hdf5::Dataset& dataset, const Shape& shape, const Shape& chunk) {
  const Index expected = ceil_div(shape[0], chunk[0]) * ceil_div(shape[1], chunk[1]) * ceil_div(shape[2], chunk[2]);
  const Handle space(H5Dget_space(dataset.id()));
  hsize_t stored = 0;
  if (H5Dget_num_chunks(dataset.id(), space, &stored) < 0) {
    throw InputError(fmt::format("{} is damaged ({}); copy it again", dataset.label(), hdf5::last_error()));
  }
  if (static_cast<Index>(stored) < expected) {
    throw InputError(
        fmt::format("{} is incomplete: {} of its {} chunks were never written; was the scan cut short?",
                    dataset.label(), expected - static_cast<Index>(stored), expected));
  }
}

}  // namespace

FrameLayout::FrameLayout(const hdf5::Dataset& dataset) : shape(shape_of(dataset)) {
  const hdf5::Lock lock;
  check_axis_order(dataset);
  const Handle stored(H5Dget_type(dataset.id()));
  is_integer = H5Tget_class(stored) == H5T_INTEGER;
  if (!is_integer && H5Tget_class(stored) != H5T_FLOAT) {
    throw InputError(fmt::format("{} does not hold numbers; store it as integers or floats", dataset.label()));
  }
  type = sample_type_for(stored);
  stored_bytes = static_cast<Index>(H5Tget_size(stored));

  std::array<char, kMaxNameBytes> name{};
  H5Fget_name(dataset.id(), name.data(), name.size());
  file = name.data();

  const Handle creation(H5Dget_create_plist(dataset.id()));
  if (dataset.is_virtual()) {
    // HDF5 reads a missing source as zeros, without an error.
    name[0] = '\0';
    H5Pget_virtual_filename(creation, 0, name.data(), name.size());
    throw InputError(
        fmt::format("{} is a virtual dataset, drawn from '{}', which is not supported; copy its "
                    "frames into an ordinary dataset",
                    dataset.label(), name.data()));
  }
  filters = filters_of(creation);
  raw_files = raw_files_of(creation, file.parent_path(), whole(shape).count() * stored_bytes);
  const H5D_layout_t layout = H5Pget_layout(creation);
  if (layout == H5D_CHUNKED) chunk = chunk_of(creation, static_cast<int>(dataset.extents().size()));
  if (layout == H5D_CONTIGUOUS && raw_files.empty() && H5Dget_storage_size(dataset.id()) > 0 &&
      H5Tequal(stored, hdf5::native_type(type)) > 0) {
    // The address counts from the start of the file, a user block included.
    if (const auto address = static_cast<Index>(H5Dget_offset(dataset.id())); address >= 0) offset = address;
  }
}

void FrameLayout::check_complete(const hdf5::Dataset& dataset) const {
  const hdf5::Lock lock;
  for (const Filter& filter : filters) {
    if (H5Zfilter_avail(filter.id) <= 0) {
      throw InputError(
          fmt::format("{} is compressed with HDF5 filter {} ({}), which is not installed; install that "
                      "plugin and name its directory in HDF5_PLUGIN_PATH",
                      dataset.label(), filter.id, filter.name));
    }
  }
  for (const RawFile& raw : raw_files) check_file_reaches(raw.path, raw.end, dataset.label());
  if (chunk) {
    check_all_chunks_exist(dataset, shape, *chunk);
  } else if (raw_files.empty() && H5Dget_storage_size(dataset.id()) == 0) {
    throw InputError(fmt::format("{} was never written; was the scan cut short?", dataset.label()));
  }
}

std::string FrameLayout::text() const {
  std::string text = raw_files.empty() ? "contiguous" : "in external files";
  if (chunk) text = fmt::format("chunks of {}", fmt::join(*chunk, " x "));
  for (const Filter& filter : filters) text += ", " + filter.name;
  return text;
}

}  // namespace ctrecon
