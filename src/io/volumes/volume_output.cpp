#include "io/volumes/volume_output.hpp"

#include <fmt/core.h>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/vector.hpp"
#include "devices/array_streams.hpp"
#include "io/preview/figure.hpp"
#include "io/text/text_file.hpp"

namespace ctrecon {
namespace {

std::unique_ptr<VoxelFile> make_file(const Grid& grid, const Output& output, const Paths& inputs) {
  switch (format_of(output.path)) {
    case VolumeFormat::tiff_stack: return make_tiff_stack(output, inputs);
    case VolumeFormat::big_tiff: return make_big_tiff(output, inputs);
    case VolumeFormat::nrrd: return make_nrrd(output, inputs);
    case VolumeFormat::hdf5: break;
  }
  return make_hdf5_volume(grid, output, inputs);
}

void check_apart(const std::filesystem::path& volume, const std::filesystem::path& preview) {
  const std::filesystem::path own = volume.has_filename() ? volume : volume.parent_path();
  if (same_file(own, preview) || same_file(partial_path(own), preview) || same_file(own, partial_path(preview))) {
    throw InputError(
        fmt::format("the preview {} and the volume {} would replace each other; give them different names",
                    preview.string(), volume.string()));
  }
  if (!volume.has_filename() && same_file(own, folder_of(preview))) {
    throw InputError(
        fmt::format("the folder {} holds only the slices; put the preview beside it", volume.string()));
  }
}

bool is_hdf5_unasked(const std::filesystem::path& path) {
  constexpr std::array kEndings = {".h5", ".hdf5", ".hdf", ".he5", ".nxs", ".nx"};
  return format_of(path) == VolumeFormat::hdf5 &&
         std::ranges::count(kEndings, lower_case(path.extension().string())) == 0;
}

}  // namespace

VolumeFormat format_of(const std::filesystem::path& path) {
  if (!path.empty() && !path.has_filename()) return VolumeFormat::tiff_stack;
  const std::string ending = lower_case(path.extension().string());
  if (ending == ".tif" || ending == ".tiff") return VolumeFormat::big_tiff;
  return ending == ".nrrd" ? VolumeFormat::nrrd : VolumeFormat::hdf5;
}

VolumeOutput::VolumeOutput(Grid grid, Output output, const std::filesystem::path& preview, const Paths& inputs,
                           NoticeCallback on_notice)
    : grid_(std::move(grid)), output_(std::move(output)), on_notice_(std::move(on_notice)) {
  const Index bytes = VoxelSink::bytes_needed(output_, grid_.shape());
  if (!preview.empty()) {
    check_apart(output_.path, preview);
    preview_file_.emplace(Output{preview, output_.overwrite, output_.sync}, inputs);
  }
  volume_file_ = make_file(grid_, output_, inputs);
  volume_file_->check_space(bytes);
  if (is_hdf5_unasked(output_.path)) {
    notify(on_notice_, fmt::format("warning: {} will be HDF5; the other formats are .tif, .nrrd and a folder/",
                                   output_.path.string()));
  }
}

Sink& VolumeOutput::begin(const std::string& settings_json, const char* units) {
  units_ = units;
  const auto triple = [](const Eigen::Vector3d& vector) { return std::array{vector.x(), vector.y(), vector.z()}; };
  const VolumeHeader header{grid_.shape(), triple(grid_.voxel_size()), triple(grid_.position(0, 0, 0)), units,
                            settings_json};
  Sink& file = voxels_.emplace(*volume_file_, header, output_);
  return preview_file_ ? slices_.emplace(grid_, file) : file;
}

void VolumeOutput::write(ConstArrayView values, const std::string& settings_json) {
  check_array(values, grid_.shape(), kVoxelArray);
  Sink& sink = begin(settings_json);
  const Box all = whole(values.shape);
  if (values.memory == Memory::host) return sink.write(all, values.data);
  Array slice({1, values.shape[1], values.shape[2]});
  for (const Range z : cut(all.z, 1)) {
    assign(slice, values.slab(z.begin));
    sink.write({all.x, all.y, z}, slice.data());
  }
}

double VolumeOutput::commit(const ProgressCallback& may_go_on, Index host_memory) {
  voxels_->finish(on_notice_, may_go_on, host_memory);
  // The volume comes first, so that no trouble with the preview can cost it.
  double seconds = volume_file_->commit();
  if (preview_file_) {
    const std::vector<std::uint8_t> png = draw_preview(*slices_, units_).to_png();
    preview_file_->file().write(0, std::ssize(png), png.data());
    seconds += preview_file_->commit();
  }
  return seconds;
}

}  // namespace ctrecon
