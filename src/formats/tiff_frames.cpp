#include "formats/tiff_frames.hpp"

#include <fmt/core.h>
#include <tiff.h>

#include "base/units.hpp"
#include "files/images/image.hpp"
#include "files/pending_file.hpp"
#include "files/text_file.hpp"
#include "formats/frames_description.hpp"
#include "formats/image_folder.hpp"
#include "volumes/numbered_names.hpp"
#include "volumes/pending_folder.hpp"
#include "volumes/tiff_directory.hpp"

namespace ctrecon {
namespace {

constexpr std::string_view kFramesMetadataName = "ctrecon-frames.json";
constexpr NumberedNames kViewNames{"view_", ".tif"};
/// The ImageDescription of each file in a folder.
constexpr const char* kViewDescription = "line integrals of one view, described in ctrecon-frames.json";

/// A TIFF file whose pixels are one dense block. The tags follow that block, so that the description can still grow
/// while the pixels are being written.
class DenseTiff {
 public:
  DenseTiff(const Shape& shape, Index description_bytes)
      : pixels{kPageBytes, shape, kFloatBytes},
        page_bytes_(shape[1] * shape[2] * kFloatBytes),
        tags_offset_(pixels.offset + shape[0] * page_bytes_),
        most_bytes_(tags_offset_ + shape[0] * kMostTagBytes + description_bytes),
        // More programs read classic TIFF, whose offsets have 32 bits. The margin is for late warnings.
        is_big_(most_bytes_ + 16 * kMiB >= 4 * kGiB) {}

  Index most_bytes() const { return most_bytes_; }

  /// Writes all but the pixels, and ends the file after the tags.
  void write_tags(const PosixFile& file, const std::string& description) const {
    const auto [pages, rows, columns] = pixels.shape;
    std::string tags;
    for (Index i = 0; i < pages; ++i) {
      TiffDirectory page(is_big_, tags_offset_ + std::ssize(tags));
      page.add_long(TIFFTAG_IMAGEWIDTH, columns);
      page.add_long(TIFFTAG_IMAGELENGTH, rows);
      page.add_short(TIFFTAG_BITSPERSAMPLE, 8 * kFloatBytes);
      page.add_short(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
      page.add_short(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
      if (i == 0) page.add_text(TIFFTAG_IMAGEDESCRIPTION, description);
      page.add_address(TIFFTAG_STRIPOFFSETS, pixels.offset + i * page_bytes_);
      page.add_short(TIFFTAG_SAMPLESPERPIXEL, 1);
      page.add_long(TIFFTAG_ROWSPERSTRIP, rows);
      page.add_address(TIFFTAG_STRIPBYTECOUNTS, page_bytes_);
      page.add_short(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
      tags += page.bytes(i + 1 == pages);
    }
    const std::string start = tiff_file_start(is_big_, tags_offset_);
    file.write(0, std::ssize(start), start.data());
    file.write(tags_offset_, std::ssize(tags), tags.data());
    file.resize(tags_offset_ + std::ssize(tags));
  }

  const RawArray pixels;

 private:
  static constexpr Index kMostTagBytes = 256;

  const Index page_bytes_;
  const Index tags_offset_;
  const Index most_bytes_;
  const bool is_big_;
};

class FramePagesWriter final : public TiffFramesWriter {
 public:
  FramePagesWriter(const Output& output, const Paths& inputs) : pending_(output, inputs) {}

  void lay_out(const Shape& shape, const Json& description) override {
    const Index bytes = tiff_.emplace(shape, std::ssize(json_ascii_line(description))).most_bytes();
    pending_.check_space(bytes);
    pending_.claim_space(bytes);
  }
  void write(const Box& box, const float* values) const override {
    tiff_.value().pixels.write(pending_.file(), box, values);
  }
  void commit(const Json& description) override {
    tiff_.value().write_tags(pending_.file(), json_ascii_line(description));
    pending_.commit();
  }

 private:
  PendingFile pending_;
  std::optional<DenseTiff> tiff_;
};

constexpr FolderLayout kFramesLayout{
    .metadata_name = kFramesMetadataName,
    .is_own_metadata = [](const std::string& text) { return parse_frames_description(text, {}).has_value(); },
    .is_own_name = [](std::string_view name) { return kViewNames.includes(name); },
    .has_own_contents =
        [](const std::filesystem::path& file) {
          return if_readable([&] { return tiff_description(file); }) == kViewDescription;
        }};

class FrameFilesWriter final : public TiffFramesWriter {
 public:
  FrameFilesWriter(const Output& output, const Paths& inputs) : folder_(kFramesLayout, output, inputs) {
    folder_.clear();
  }

  void lay_out(const Shape& shape, const Json& description) override {
    const DenseTiff& tiff = tiff_.emplace(Shape{1, shape[1], shape[2]}, std::ssize(std::string(kViewDescription)));
    folder_.check_space(shape[0] * round_up(tiff.most_bytes(), kPageBytes));
    folder_.write_metadata(json_text(description) + "\n", tiff.most_bytes());
    for (Index view = 0; view < shape[0]; ++view) {
      const std::filesystem::path& name = names_.emplace_back(kViewNames.name(view, shape[0]));
      folder_.claim_space(name, tiff.most_bytes());
      tiff.write_tags(folder_.open(name), kViewDescription);
    }
  }
  void write(const Box& box, const float* values) const override {
    for (Index view = box.z.begin; view < box.z.end; ++view) {
      const PosixFile file = folder_.open(names_[view]);
      tiff_.value().pixels.write(file, {box.x, box.y, {0, 1}}, values + box.offset(box.x.begin, box.y.begin, view));
      file.check_written();
    }
  }
  void commit(const Json& description) override {
    folder_.write_metadata(json_text(description) + "\n", 0);
    folder_.commit(names_);
  }

 private:
  PendingFolder folder_;
  std::optional<DenseTiff> tiff_;
  Paths names_;
};

std::filesystem::path file_with_description(const std::filesystem::path& frames) {
  return frames.empty() || is_folder(frames) ? frames / kFramesMetadataName : frames;
}

std::optional<FramesDescription> read_frames_description(const std::filesystem::path& frames) {
  const std::filesystem::path file = file_with_description(frames);
  const std::optional<std::string> text =
      if_readable([&] { return file == frames ? tiff_description(file) : read_text_file(file); });
  return text ? parse_frames_description(*text, file.string()) : std::nullopt;
}

/// A file needs no count of its pixels, because a truncated one has lost its tags.
std::string frames_record(const std::filesystem::path& frames, std::optional<ExpectedVoxels> /*expected*/) {
  const std::optional<FramesDescription> description = read_frames_description(frames);
  if (!description) return {};
  const auto [views, rows, columns] = description->shape;
  for (Index view = 0; view < views && is_folder(frames); ++view) {
    std::error_code error;
    const auto bytes = static_cast<Index>(std::filesystem::file_size(frames / kViewNames.name(view, views), error));
    if (error || bytes <= kPageBytes + rows * columns * kFloatBytes) return {};
  }
  return description->record;
}

/// Returns the row for frames that have the names of a TIFF format of volumes.
VolumeFormat frames_row(const VolumeFormat& named_like, std::string_view name) {
  return {.name = name,
          .endings = named_like.endings,
          .is_folder = named_like.is_folder,
          .is_scan_input = true,
          .is_scan_output = true,
          .is_volume = [](const std::filesystem::path& path) { return read_frames_description(path).has_value(); },
          .stored_record = frames_record};
}

}  // namespace

std::unique_ptr<TiffFramesWriter> make_tiff_frames_writer(const Output& output, const Paths& inputs) {
  if (output.path.has_filename()) return std::make_unique<FramePagesWriter>(output, inputs);
  return std::make_unique<FrameFilesWriter>(output, inputs);
}

const VolumeFormat* tiff_frames_named_by(const std::filesystem::path& output) {
  // The rows are never destroyed, because a thread may still be in a job while the process exits.
  static const auto* const kRows = new std::vector<VolumeFormat>{frames_row(big_tiff_format(), "TIFF pages"),
                                                                 frames_row(tiff_stack_format(), "TIFF files")};
  const auto found = std::ranges::find(*kRows, format_of(output).endings, &VolumeFormat::endings);
  return found != kRows->end() ? &*found : nullptr;
}

void take_description_of_frames(const std::filesystem::path& path, StoredScan& scan) {
  std::optional<FramesDescription> description = read_frames_description(path);
  const std::filesystem::path file = file_with_description(path);
  if (!description && file != path && is_there(file)) {
    throw InputError(
        fmt::format("{} holds the geometry of these frames, but is not valid JSON as ctrecon wrote it; correct it, "
                    "or remove it and give the whole geometry, with the center and the roll",
                    file.string()));
  }
  if (!description) return;
  scan.files.push_back(file);
  for (const std::string& warning : description->warnings) {
    scan.warnings.push_back(
        fmt::format("when {} was made: {}", without_last_slash(path).filename().string(), warning));
  }
  if (!scan.frames->info().is_integer) scan.values = Values::line_integrals;
  if (const Shape found = scan.frames->shape(); found != description->shape) {
    const std::string why = fmt::format(
        "{} describes {} views of {} x {} pixels, but there are {} of {} x {}, so its geometry is not used",
        file.string(), description->shape[0], description->shape[1], description->shape[2], found[0], found[1],
        found[2]);
    scan.orbit.pixel_width = Stored<double>::absent(why);
    scan.warnings.push_back(why);
    return;
  }
  scan.beam = std::move(description->beam);
  scan.orbit = std::move(description->orbit);
  scan.vectors = std::move(description->vectors);
  scan.detector_radius = std::move(description->detector_radius);
}

}  // namespace ctrecon
