// A volume's reader must answer any damage to one of its files with either voxels or an InputError.
//
// The input is a list of edits, and not a file, because most files are valid only together with their neighbours.
// Its first byte picks the file. Each edit is two bytes of a position, one byte of an action, and one of a value.

#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "ctrecon/errors.hpp"
#include "ctrecon/volume.hpp"
#include "volumes/volume_reader.hpp"

namespace {

namespace fs = std::filesystem;
using namespace ctrecon;

struct VolumeFile {
  fs::path volume;
  fs::path path;
  std::string bytes;
};

/// Holds a small volume of each format whose files ctrecon parses itself.
struct Volumes {
  Volumes() {
    std::string name = (fs::temp_directory_path() / "ctrecon-fuzz-XXXXXX").string();
    if (::mkdtemp(name.data()) == nullptr) std::abort();
    folder = name;
    for (const char* ending : {"v/", "v.dcm", "v.tif", "v.nrrd", "v.mha", "v.zarr"}) add({folder / ending});
    Output newer_zarr{folder / "w.zarr"};
    newer_zarr.voxels.zarr_version = ZarrVersion::v0_5;
    add(newer_zarr);
  }
  ~Volumes() { fs::remove_all(folder); }

  void add(Output output) {
    const Grid grid({4, 3, 2}, Eigen::Vector3d::Ones());
    Array values(grid.shape());
    for (Index i = 0; i < grid.size().prod(); ++i) values.data()[i] = static_cast<float>(i);
    output.sync = false;
    output.voxels.type = VoxelType::uint16;
    write_volume(grid, values, output, [](std::string_view /*notice*/) {});
    const auto note = [&](const fs::path& path) {
      std::ifstream file(path, std::ios::binary);
      files.push_back({output.path, path, {std::istreambuf_iterator<char>(file), {}}});
    };
    if (!fs::is_directory(output.path)) return note(output.path);
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(output.path)) {
      if (entry.is_regular_file()) note(entry.path());
    }
    std::ranges::sort(files, {}, &VolumeFile::path);
  }

  fs::path folder;
  std::vector<VolumeFile> files;
};

std::string edited(std::string bytes, std::span<const std::uint8_t> edits) {
  for (; edits.size() >= 4 && !bytes.empty(); edits = edits.subspan(4)) {
    const std::size_t position = (edits[0] * 256U + edits[1]) % bytes.size();
    const auto value = static_cast<char>(edits[3]);
    switch (edits[2] % 8) {
      case 0: bytes.resize(position); break;
      case 1: bytes.erase(position, 1); break;
      case 2: bytes.insert(position, 1, value); break;
      default: bytes[position] = value;
    }
  }
  return bytes;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const Volumes volumes;
  if (size == 0) return 0;
  const VolumeFile& file = volumes.files[bytes[0] % volumes.files.size()];
  std::ofstream(file.path, std::ios::binary) << edited(file.bytes, {bytes + 1, size - 1});
  try {
    describe_volume(file.volume);
    const VolumeReader reader(file.volume);
    const Box row{whole(reader.grid().shape()).x, {0, 1}, {0, 1}};
    std::vector<double> samples(row.count());
    reader.read(row, samples.data());
  } catch (const InputError& error) {
    if (*error.what() == '\0') std::abort();
  }
  std::ofstream(file.path, std::ios::binary) << file.bytes;
  return 0;
}
