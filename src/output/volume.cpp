#include "ctrecon/volume.hpp"

#include "corrections/corrected_source.hpp"
#include "devices/array_streams.hpp"
#include "devices/host.hpp"
#include "output/volume_output.hpp"

namespace ctrecon {

Volume read_volume(const std::filesystem::path& path) {
  const VolumeReader reader(path, /*accepts_hounsfield=*/true);
  check_host_holds(reader.grid().size().prod(), "the volume");
  return {reader.grid(), CorrectedSource(reader, reader.grid().shape()).read_all()};
}

void write_volume(const Grid& grid, ConstArrayView values, const Output& output, const NoticeCallback& on_notice) {
  VolumeOutput volume(grid, output, {}, WarningLog(on_notice));
  check_array(values, grid.shape(), kVoxelArray);
  volume.write(values, whole(values.shape), Json::object());
  volume.commit();
}

}  // namespace ctrecon
