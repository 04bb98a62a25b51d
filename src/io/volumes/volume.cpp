#include "ctrecon/volume.hpp"

#include "corrections/corrected_source.hpp"
#include "io/volumes/volume_output.hpp"

namespace ctrecon {

Volume read_volume(const std::filesystem::path& path) {
  const VolumeReader reader(path);
  return {reader.grid(), CorrectedSource(reader, reader.grid().shape(), {.repairs = false}).read_all("the volume")};
}

void write_volume(const Grid& grid, ConstArrayView values, const Output& output, const NoticeCallback& on_notice) {
  VolumeOutput volume(grid, output, {}, on_notice);
  volume.write(values, "{}");
  volume.commit();
}

}  // namespace ctrecon
