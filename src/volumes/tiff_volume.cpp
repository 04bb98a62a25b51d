#include "base/units.hpp"
#include "ctrecon/version.hpp"
#include "volumes/pending_folder.hpp"
#include "volumes/plain_volume_writer.hpp"
#include "volumes/tiff_header.hpp"

namespace ctrecon {
namespace {

class BigTiff final : public PlainVolumeWriter {
 public:
  using PlainVolumeWriter::PlainVolumeWriter;

  void lay_out(const VolumeHeader& header) override {
    lay_out_after(tiff_header(header, {0, header.shape[0]}, /*big=*/true), header);
  }
};

/// Returns the text of ctrecon.json, which describes the folder of a TIFF stack.
std::string stack_record(const VolumeHeader& header) {
  Json record = {{"program", "ctrecon"},
                 {"program_version", version()},
                 {"format_version", 1},
                 {"shape", header.shape},
                 {"voxel_size", header.voxel_size},
                 {"origin", header.origin},
                 {"type", name_of(header.type())},
                 {"units", header.units}};
  if (header.window) record["window"] = {header.window->low, header.window->high};
  record["settings"] = header.settings;
  return json_text(record) + "\n";
}

class TiffStack final : public VolumeWriter {
 public:
  TiffStack(const Output& output, const Paths& inputs) : folder_(output, inputs) {}

  void check_space(Index bytes) const override { folder_.check_space(bytes); }

  void lay_out(const VolumeHeader& given) override {
    VolumeHeader header = given;
    header.settings = nullptr;  // they stand once, in the record
    const Index slices = header.shape[0];
    take_up(header, kPageBytes);
    const Index bytes = slice_.offset + header.slice_bytes();
    folder_.check_space(slices * round_up(bytes, kPageBytes));
    folder_.begin(stack_record(given), slices, bytes);
    for (Index z = 0; z < slices; ++z) {
      const std::string tags = tiff_header(header, {z, z + 1}, /*big=*/bytes >= 4 * kGiB);
      folder_.open_slice(z).write(0, std::ssize(tags), tags.data());
    }
  }

  void write(const Box& box, const void* voxels) override {
    for (Index z = box.z.begin; z < box.z.end; ++z) {
      const PosixFile file = folder_.open_slice(z);
      slice_.write(file, {box.x, box.y, {0, 1}}, static_cast<const std::byte*>(voxels) + bytes_before(z, box));
      file.check_written();
    }
  }

  void read(const Box& box, void* voxels) const override {
    for (Index z = box.z.begin; z < box.z.end; ++z)
      slice_.read(folder_.open_slice(z), {box.x, box.y, {0, 1}},
                  static_cast<std::byte*>(voxels) + bytes_before(z, box));
  }

  void take_up(const VolumeHeader& header, Index voxels_offset) override {
    slice_ = {voxels_offset, {1, header.shape[1], header.shape[2]}, size_of(header.type())};
    folder_.take_up(header.shape[0]);
  }

  const PosixFile& record_file() const override { return folder_.progress(); }
  /// Its file goes with the commit.
  void drop_record(Index /*offset*/) override {}
  bool is_intact(Range slices) const override { return holds_slices(folder_.path(), slices.size(), kPageBytes); }
  void clear() override { folder_.clear(); }
  void keep() override { folder_.keep(); }
  Index voxels_offset() const override { return slice_.offset; }
  void sync_layout() const override { folder_.sync_layout(); }
  void sync(Range slices) const override { folder_.sync(slices); }
  double commit() override { return folder_.commit(); }

 private:
  Index bytes_before(Index z, const Box& box) const {
    return box.offset(box.x.begin, box.y.begin, z) * slice_.element_bytes;
  }

  PendingFolder folder_;
  RawArray slice_;
};

}  // namespace

std::unique_ptr<VolumeWriter> make_tiff_stack(const Output& output, const Paths& inputs) {
  return std::make_unique<TiffStack>(output, inputs);
}

std::unique_ptr<VolumeWriter> make_big_tiff(const Output& output, const Paths& inputs) {
  return std::make_unique<BigTiff>(output, inputs);
}

}  // namespace ctrecon
