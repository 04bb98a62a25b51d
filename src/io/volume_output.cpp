#include "io/volume_output.hpp"

#include <fmt/core.h>

#include "ctrecon/errors.hpp"
#include "ctrecon/vector.hpp"
#include "devices/array_streams.hpp"
#include "io/preview/figure.hpp"

namespace ctrecon {

VolumeOutput::VolumeOutput(Grid grid, const Output& output, const std::filesystem::path& preview,
                           const std::vector<std::filesystem::path>& inputs)
    : grid_(std::move(grid)) {
  if (!preview.empty()) {
    const std::filesystem::path& volume = output.path;
    if (same_file(volume, preview) || same_file(partial_path(volume), preview) ||
        same_file(volume, partial_path(preview))) {
      throw InputError(
          fmt::format("the preview {} and the volume {} would replace each other; give them different names",
                      preview.string(), volume.string()));
    }
    preview_file_.emplace(Output{preview, output.overwrite, output.sync}, inputs);
  }
  volume_file_.emplace(output, inputs).check_space(whole(grid_.shape()).count() * kFloatBytes);
}

Sink& VolumeOutput::begin(const std::string& settings_json, const char* units) {
  units_ = units;
  Sink& file = voxels_.emplace(lay_out_volume(*volume_file_, grid_, settings_json, units));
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

double VolumeOutput::commit() {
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
