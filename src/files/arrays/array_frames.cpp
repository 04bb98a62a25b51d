#include "files/arrays/array_frames.hpp"

#include <fmt/core.h>

#include <Eigen/Core>
#include <bit>
#include <cstring>

#include "ctrecon/errors.hpp"
#include "files/arrays/deflated_file.hpp"

namespace ctrecon {
namespace {

/// Replaces each of `count` values by its conversion, which must not be smaller than it.
template <class From, class Convert>
void convert_in_place(std::byte* values, Index count, Convert convert) {
  using To = std::invoke_result_t<Convert, From>;
  const auto convert_one = [&](Index i) {
    From from;
    std::memcpy(&from, values + i * sizeof(From), sizeof from);
    const To to = convert(from);
    std::memcpy(values + i * sizeof(To), &to, sizeof to);
  };
  if constexpr (sizeof(To) == sizeof(From)) {
    for (Index i = 0; i < count; ++i) convert_one(i);
  } else {
    for (Index i = count - 1; i >= 0; --i) convert_one(i);
  }
}

/// Turns the elements at the start of `values` into as many samples of element.sample_type().
void elements_to_samples(const ElementType& element, std::byte* values, Index count) {
  using namespace std;
  if (element.is_big_endian != (endian::native == endian::big)) {
    if (element.bytes == 2) convert_in_place<uint16_t>(values, count, [](auto v) { return __builtin_bswap16(v); });
    if (element.bytes == 4) convert_in_place<uint32_t>(values, count, [](auto v) { return __builtin_bswap32(v); });
    if (element.bytes == 8) convert_in_place<uint64_t>(values, count, [](auto v) { return __builtin_bswap64(v); });
  }
  const auto to_double = [](auto value) { return static_cast<double>(value); };
  switch (element.kind) {
    case ElementType::Kind::unsigned_integer:
      if (element.bytes == 8) convert_in_place<uint64_t>(values, count, to_double);
      break;
    case ElementType::Kind::signed_integer:
      if (element.bytes == 1) convert_in_place<int8_t>(values, count, [](auto value) { return int16_t{value}; });
      if (element.bytes == 8) convert_in_place<int64_t>(values, count, to_double);
      break;
    case ElementType::Kind::floating_point:
      if (element.bytes != 2) break;
      convert_in_place<uint16_t>(values, count, [](uint16_t bits) {
        return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(bits));
      });
      break;
  }
}

/// Returns the position in a file that lies `lines` line feeds after `offset`.
Index offset_after_lines(const PosixFile& file, Index offset, Index lines) {
  constexpr Index kMostBytes = 64 * kMiB;
  const Index end = std::min(file.size(), offset + kMostBytes);
  for (std::string block; lines > 0;) {
    if (offset >= end) {
      throw InputError(fmt::format(
          "{} has fewer lines than its header says to skip; correct the header's line skip", file.name().string()));
    }
    block.resize(std::min(end - offset, kPageBytes));
    file.read(offset, std::ssize(block), block.data());
    for (auto letter = block.begin(); letter != block.end() && lines > 0; ++letter, ++offset)
      lines -= *letter == '\n' ? 1 : 0;
  }
  return offset;
}

class ArrayFrames final : public Frames {
 public:
  ArrayFrames(ArrayLayout layout, std::string label) : layout_(std::move(layout)) {
    check_shape(layout_.shape, label);
    const Index files = std::ssize(layout_.files);
    if (files == 1) {
      layout_.frames_per_file = layout_.shape[0];
      only_file_ = std::make_shared<PosixFile>(open_input(layout_.files[0]));
    }
    info_ = {layout_.shape, layout_.element.kind != ElementType::Kind::floating_point, std::move(label),
             layout_.element.name(), files == 1 ? "contiguous" : fmt::format("{} files", files)};
    storage_ = {.type = layout_.element.sample_type(), .parallel = true};
    if (layout_.is_compressed) plan_segments();
    if (layout_.is_fortran_order) {
      info_.storage = "in Fortran order";
      // The frames are interleaved, so reading a row of one costs as much as reading that row of all.
      if (shape()[0] > 1) storage_.decoded_chunk = Shape{shape()[0], 1, shape()[2]};
      storage_.thread_bytes = kColumnsAtOnce * kBytesPerColumn;
    }
    for (Index file = 0; file < files; ++file) layout_.is_compressed ? add_compressed(file) : add_plain(file);
  }

  std::string name_of(Index frame) const override {
    if (only_file_) return Frames::name_of(frame);
    const std::string file = layout_.files[frame / layout_.frames_per_file].string();
    return layout_.frames_per_file == 1 ? file
                                        : fmt::format("frame {} of {}", frame % layout_.frames_per_file, file);
  }
  std::vector<std::filesystem::path> files() const override { return layout_.files; }
  void check_complete(Range /*frames*/) const override {}
  Storage storage() const override { return storage_; }

  void read(const Box& box, void* samples) const override {
    if (box.empty()) return;
    auto* const elements = static_cast<std::byte*>(samples);
    for (const Range frames : chunks_of(box.z, layout_.frames_per_file)) {
      const Index file = frames.begin / layout_.frames_per_file;
      const Index first = std::max(frames.begin, box.z.begin);
      const Box in_file{box.x, box.y, {first - frames.begin, frames.size()}};
      std::byte* const to = elements + box.offset(box.x.begin, box.y.begin, first) * layout_.element.bytes;
      if (layout_.is_compressed) {
        read_compressed(file, in_file, to);
      } else if (layout_.is_fortran_order) {
        read_fortran_order(in_file, to);
      } else {
        RawArray{offsets_[file], shape_in(file), layout_.element.bytes}.read(*open(file), in_file, to);
      }
    }
    elements_to_samples(layout_.element, elements, box.count());
  }

 private:
  static constexpr Index kKeptStates = 2 * kTransferThreads;
  static constexpr Index kColumnsAtOnce = 16;
  static constexpr Index kBytesPerColumn = 64 * kKiB;

  std::shared_ptr<const PosixFile> open(Index file) const {
    return only_file_ ? only_file_ : std::make_shared<PosixFile>(open_input(layout_.files[file]));
  }
  Shape shape_in(Index file) const {
    return {std::min(layout_.frames_per_file, shape()[0] - file * layout_.frames_per_file), shape()[1], shape()[2]};
  }
  Index frame_bytes() const { return shape()[1] * shape()[2] * layout_.element.bytes; }

  void add_plain(Index file) {
    const std::shared_ptr<const PosixFile> opened = open(file);
    const Index size = opened->size();
    const Index bytes = shape_in(file)[0] * frame_bytes();
    Index offset = offset_after_lines(*opened, layout_.header_bytes, layout_.skipped_lines);
    offset = layout_.skipped_bytes == ArrayLayout::kAtEnd ? std::max(size - bytes, offset)
                                                          : offset + layout_.skipped_bytes;
    // An editor may add a line break. Any more is a sign that the header has the wrong size, type or offset.
    const Index excess = size - offset - bytes;
    std::string end(std::clamp<Index>(excess, 0, 2), '\0');
    opened->read(size - std::ssize(end), std::ssize(end), end.data());
    if (excess != 0 && (excess != std::ssize(end) || (end != "\n" && end != "\r\n"))) {
      throw InputError(
          fmt::format("{} {} {} bytes, but {} {} x {} x {} samples of {}, which take {} from byte {} on; {}",
                      opened->name().string(), excess < 0 ? "is truncated: it has" : "has", size,
                      opened->name() == label() ? "its header describes" : label() + " describes it as",
                      shape_in(file)[0], shape()[1], shape()[2], layout_.element.name(), bytes, offset,
                      excess < 0 ? "copy it again, or correct the size in the header"
                                 : "correct the size or type in the header"));
    }
    offsets_.push_back(offset);
  }

  /// Chooses the segments of the compressed files, so that the decoder's saved states take at most about 20 MiB.
  void plan_segments() {
    constexpr Index kMostSegments = 512;
    constexpr Index kLeastSegmentBytes = 2 * kMiB;
    const Index files = std::ssize(layout_.files);
    frames_per_segment_ = std::min(
        std::max(ceil_div(shape()[0], kMostSegments), kLeastSegmentBytes / frame_bytes()), layout_.frames_per_file);
    storage_.decoded_chunk = Shape{frames_per_segment_, shape()[1], shape()[2]};
    storage_.thread_bytes =
        DeflatedFile::kThreadBytes + frames_per_segment_ * shape()[1] * Index{sizeof(DeflatedFile::Run)};
    storage_.host_bytes = files *
                          (ceil_div(layout_.frames_per_file, frames_per_segment_) - 1 + kKeptStates / files) *
                          DeflatedFile::kStateBytes;
    info_.storage = files == 1 ? "one compressed stream" : fmt::format("{} compressed files", files);
  }

  void add_compressed(Index file) {
    const std::shared_ptr<const PosixFile> opened = open(file);
    const Index start = offset_after_lines(*opened, layout_.header_bytes, layout_.skipped_lines);
    if (const Index end = start + layout_.compressed_bytes.value_or(0); opened->size() < end) {
      throw InputError(
          fmt::format("{} is truncated: it has {} bytes, but its compressed data end at byte {}; copy it again",
                      opened->name().string(), opened->size(), end));
    }
    const DeflatedFile::Layout stream{start, layout_.skipped_bytes, shape_in(file)[0] * frame_bytes(),
                                      frames_per_segment_ * frame_bytes()};
    streams_.push_back(std::make_unique<DeflatedFile>(stream, kKeptStates / std::ssize(layout_.files)));
    streams_.back()->check_length(*opened);
  }

  void read_compressed(Index file, const Box& box, std::byte* to) const {
    const std::shared_ptr<const PosixFile> opened = open(file);
    const RawArray array{0, shape_in(file), layout_.element.bytes};
    std::vector<DeflatedFile::Run> runs;
    for (const Range frames : chunks_of(box.z, frames_per_segment_)) {
      const Box piece = intersection(box, {box.x, box.y, frames});
      std::byte* const piece_to = to + box.offset(piece) * array.element_bytes;
      runs.clear();
      array.for_each_run(piece, [&](Index offset, Index bytes, Index in_piece) {
        runs.push_back({offset, bytes, piece_to + in_piece});
      });
      streams_[file]->read(*opened, runs);
    }
  }

  /// Reads tiles of a few columns, and transposes each while it is in the processor's cache.
  void read_fortran_order(const Box& box, std::byte* to) const {
    const Index bytes = layout_.element.bytes;
    const Index frames = shape()[0];
    const Index capacity = kBytesPerColumn / bytes;
    const auto tile = std::make_unique_for_overwrite<std::byte[]>(kColumnsAtOnce * kBytesPerColumn);
    for (const Range z : cut(box.z, capacity)) {
      for (const Range y : cut(box.y, std::max<Index>(capacity / frames, 1))) {
        const Index span = (y.size() - 1) * frames + z.size();
        for (const Range x : cut(box.x, kColumnsAtOnce)) {
          for (Index i = 0; i < x.size(); ++i) {
            const Index first = ((x.begin + i) * shape()[1] + y.begin) * frames + z.begin;
            only_file_->read(offsets_[0] + first * bytes, span * bytes, &tile[i * span * bytes]);
          }
          const auto transpose = [&](auto word) {
            for (Index row = y.begin; row < y.end; ++row) {
              for (Index frame = z.begin; frame < z.end; ++frame) {
                const std::byte* const from = &tile[((row - y.begin) * frames + frame - z.begin) * sizeof word];
                std::byte* const line = to + box.offset(x.begin, row, frame) * sizeof word;
                for (Index i = 0; i < x.size(); ++i)
                  std::memcpy(line + i * sizeof word, from + i * span * sizeof word, sizeof word);
              }
            }
          };
          if (bytes == 1) transpose(std::uint8_t{});
          if (bytes == 2) transpose(std::uint16_t{});
          if (bytes == 4) transpose(std::uint32_t{});
          if (bytes == 8) transpose(std::uint64_t{});
        }
      }
    }
  }

  ArrayLayout layout_;
  Storage storage_;
  /// A single file stays open. Each of several is opened for every read.
  std::shared_ptr<const PosixFile> only_file_;
  /// The position of the samples in each uncompressed file.
  std::vector<Index> offsets_;
  std::vector<std::unique_ptr<DeflatedFile>> streams_;
  Index frames_per_segment_ = 1;
};

}  // namespace

SharedFrames open_array(ArrayLayout layout, std::string label) {
  return std::make_shared<ArrayFrames>(std::move(layout), std::move(label));
}

}  // namespace ctrecon
