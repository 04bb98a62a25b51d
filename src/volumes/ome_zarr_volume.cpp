// A volume as an OME-Zarr image: a folder of compressed chunks, with coarser copies of the volume beside them.

#include "base/if_readable.hpp"
#include "base/units.hpp"
#include "files/text_file.hpp"
#include "volumes/folder_volume_writer.hpp"
#include "volumes/zarr_metadata.hpp"
#include "volumes/zarr_pyramid.hpp"
#include "volumes/zarr_reader.hpp"

namespace ctrecon {
namespace {

constexpr std::string_view kZarrLockText = "ctrecon is writing an OME-Zarr volume here.\n";

bool is_zarr_name(std::string_view name) {
  const auto is_number = [](std::string_view part) { return std::ranges::all_of(part, is_digit); };
  if (name.starts_with(kZarrWorkPrefix) || name == ".zattrs" || name == ".zgroup" || name == "zarr.json")
    return true;
  const std::vector<std::string_view> parts = pieces_of(name, "/");
  if (parts.empty() || !is_number(parts[0])) return false;
  if (parts.size() == 1) return name.ends_with('/');
  if (parts.size() == 2 && (parts[1] == ".zarray" || parts[1] == "zarr.json")) return true;
  return std::all_of(parts.begin() + (parts[1] == "c" ? 2 : 1), parts.end(), is_number);
}

/// Zarr's own metadata are written last, so that no viewer shows an unfinished volume with zeros for what it lacks.
constexpr FolderLayout kZarrLayout{.metadata_name = "ctrecon.lock",
                                   .is_own_metadata = [](const std::string& text) { return text == kZarrLockText; },
                                   .is_own_name = is_zarr_name,
                                   .has_own_contents = is_own_zarr_file,
                                   .is_finished_volume = is_own_zarr_volume};

class OmeZarrWriter final : public FolderVolumeWriter {
 public:
  OmeZarrWriter(const Grid& grid, const Output& output, const Paths& inputs, const FolderShare& share = {})
      : FolderVolumeWriter(kZarrLayout, output, inputs, share),
        levels_(zarr_levels(grid.shape(), output.voxels, folder_.is_shared() ? output.shard.count : 1)) {
    slices_ = grid.size().z();
  }

  /// Noise hardly compresses, and the coarser levels add a seventh.
  void check_space(Index bytes) const override { folder_.check_space(bytes + bytes / 7); }
  void limit_memory(Index bytes) override { memory_limit_ = bytes; }
  Index host_bytes() const override { return pyramid_ ? pyramid_->host_bytes() : 0; }
  Index layer_slices() const override { return volume().chunk[0]; }

  void lay_out(const VolumeHeader& header) override {
    const Index file_bytes = whole(volume().file).count() * volume().element_bytes();
    folder_.write_metadata(folder_.is_shared() ? "" : std::string(kZarrLockText), file_bytes + file_bytes / 64);
    resume(header, 0);
  }
  void resume(const VolumeHeader& header, Index /*voxels_offset*/) override {
    header_ = header;
    pyramid_ = std::make_unique<ZarrPyramid>(folder_, levels_, own_slices(), memory_limit_);
  }
  Index voxels_offset() const override { return 0; }

  bool holds(Range finished) const override {
    const auto has_all_files = [&] {
      for (const ZarrArray& array : levels_) {
        for (const Range z : array.layers()) {
          if (hull(finished, array.volume_slices(z.begin, slices_)) == finished) layer_bytes(array, z);
        }
      }
      for (const Range z : cut(finished, layer_slices())) read_samples(z.begin);
      return true;
    };
    return if_readable(has_all_files).has_value();
  }
  void take_over(const std::vector<Range>& finished, const StopToken& stop) override {
    pyramid_->take_over(finished, stop);
  }

  void write(const Box& box, const void* voxels) override { pyramid_->write(box, voxels); }
  void read(const Box& box, void* voxels) const override {
    pyramid_->flush(box.z);
    read_zarr_box(folder_.path(), volume(), box, voxels);
  }
  void flush(Range slices) const override { pyramid_->flush(slices); }
  void sync(Range slices) const override { folder_.sync(pyramid_->take_written(slices)); }

  void clear() override {
    pyramid_.reset();
    FolderVolumeWriter::clear();
  }

  bool replace_record(const VolumeHeader& header) override {
    header_ = header;
    return true;
  }

  double commit() override {
    Paths unsynced = pyramid_->take_written({0, slices_});
    pyramid_.reset();
    // Shards have synced their own files, but an earlier run may not have.
    if (!folder_.is_shared()) unsynced = files_of({0, slices_});
    const std::optional<Index> stored_bytes = if_readable([&] { return bytes_of_all_levels(); });
    if (!stored_bytes) throw_was_replaced(folder_.path());

    DisplaySamples samples;
    Paths sample_files;
    for (const Range z : volume().layers()) {
      samples.add(read_samples(z.begin));
      sample_files.push_back(zarr_samples_name(z.begin));
    }
    for (const auto& [name, text] : zarr_documents(header_, levels_, samples.window(header_.type), *stored_bytes)) {
      const PosixFile file = folder_.open(name);
      file.write(0, std::ssize(text), text.data());
      file.resize(std::ssize(text));
      file.check_written();
      unsynced.push_back(name);
    }
    return folder_.commit(unsynced, sample_files);
  }

 private:
  const ZarrArray& volume() const { return levels_.front(); }

  Paths files_of(Range slices) const override {
    Paths names;
    for (const ZarrArray& array : levels_) {
      const Range z{slices.begin / array.block[0], ceil_div(slices.end, array.block[0])};
      array.for_each_file(array.box_of(z), [&](const Box& box) { names.push_back(array.file_name(box)); });
    }
    return names;
  }

  /// Returns the size of a layer's files. The last shard, which changes none of them, asks the file system only
  /// once.
  Index layer_bytes(const ZarrArray& array, Range z) const {
    Index& bytes = known_layer_bytes_[{array.level, z.begin}];
    if (bytes == 0 || !own_slices().empty()) bytes = zarr_stored_bytes(folder_.path(), array, z);
    return bytes;
  }

  Index bytes_of_all_levels() const {
    Index bytes = 0;
    for (const ZarrArray& array : levels_) {
      for (const Range z : array.layers()) bytes += layer_bytes(array, z);
    }
    return bytes;
  }

  DisplaySamples read_samples(Index slice) const {
    return DisplaySamples(open_input(folder_.path() / zarr_samples_name(slice)));
  }

  const std::vector<ZarrArray> levels_;
  Index memory_limit_ = kGiB;
  VolumeHeader header_;
  std::unique_ptr<ZarrPyramid> pyramid_;
  /// The keys are a level and the first slice of a layer.
  mutable std::map<std::pair<Index, Index>, Index> known_layer_bytes_;
};

constexpr FolderSharing kZarrSharing{
    .layout = &kZarrLayout, .make_writer = make_sharing_writer<OmeZarrWriter>, .grain = zarr_shard_grain};

}  // namespace

VolumeFormat ome_zarr_format() {
  return {.name = "OME-Zarr",
          .endings = {".ome.zarr", ".ome.zarr/", ".zarr", ".zarr/"},
          .is_folder = true,
          .make_writer = make_writer<OmeZarrWriter>,
          .is_volume = [](const std::filesystem::path& folder) { return kZarrLayout.is_volume(folder); },
          .stored_record = zarr_record,
          .reading = zarr_reading(),
          .always_compresses = true,
          .has_zarr_version = true,
          .sharing = &kZarrSharing};
}

}  // namespace ctrecon
