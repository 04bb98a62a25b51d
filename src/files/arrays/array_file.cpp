#include "files/arrays/array_file.hpp"

#include <fmt/core.h>

#include <Eigen/Core>
#include <bit>
#include <cstring>

#include "ctrecon/errors.hpp"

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
  if (element.is_big_endian != (std::endian::native == std::endian::big)) {
    if (element.bytes == 2)
      convert_in_place<std::uint16_t>(values, count, [](auto v) { return __builtin_bswap16(v); });
    if (element.bytes == 4)
      convert_in_place<std::uint32_t>(values, count, [](auto v) { return __builtin_bswap32(v); });
    if (element.bytes == 8)
      convert_in_place<std::uint64_t>(values, count, [](auto v) { return __builtin_bswap64(v); });
  }
  const auto to_double = [](auto value) { return static_cast<double>(value); };
  switch (element.kind) {
    case ElementType::Kind::unsigned_integer:
      if (element.bytes == 8) convert_in_place<std::uint64_t>(values, count, to_double);
      break;
    case ElementType::Kind::signed_integer:
      if (element.bytes == 1)
        convert_in_place<std::int8_t>(values, count, [](auto value) { return std::int16_t{value}; });
      if (element.bytes == 8) convert_in_place<std::int64_t>(values, count, to_double);
      break;
    case ElementType::Kind::floating_point:
      if (element.bytes != 2) break;
      convert_in_place<std::uint16_t>(values, count, [](std::uint16_t bits) {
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

/// Throws InputError unless the array ends the file. An editor may have added a line break, but any more bytes are
/// a sign that the header has the wrong size, type or offset.
void check_array_ends_file(const PosixFile& file, const RawArray& array, const std::string& type,
                           const std::string& header) {
  const Index size = file.size();
  const Index bytes = whole(array.shape).count() * array.element_bytes;
  const Index excess = size - array.offset - bytes;
  if (excess == 0) return;
  if (excess == 1 || excess == 2) {
    std::string end(excess, '\0');
    file.read(size - excess, excess, end.data());
    if (end == "\n" || end == "\r\n") return;
  }
  throw InputError(fmt::format(
      "{} {} {} bytes of samples, but {} describes {} bytes ({} frames x {} rows x {} columns of {}); {}",
      file.name().string(), excess < 0 ? "is truncated: it has" : "has", std::max<Index>(size - array.offset, 0),
      file.name() == header ? "its header" : header, bytes, array.shape[0], array.shape[1], array.shape[2], type,
      excess < 0 ? "copy it again, or correct the size or type in the header"
                 : "correct the size or type in the header"));
}

}  // namespace

ArrayFile::ArrayFile(const PosixFile& file, const ArrayLayout& layout, const std::string& header, Segments segments)
    : path_(file.name()),
      element_(layout.element),
      array_{0, {layout.shape[0] / std::ssize(layout.files), layout.shape[1], layout.shape[2]}, element_.bytes},
      is_fortran_order_(layout.is_fortran_order),
      frames_per_segment_(segments.frames) {
  const Index frame_bytes = layout.shape[1] * layout.shape[2] * element_.bytes;
  const Index start = offset_after_lines(file, layout.header_bytes, layout.skipped_lines);
  if (!layout.is_compressed) {
    array_.offset = layout.skipped_bytes == ArrayLayout::kAtEnd
                        ? std::max(file.size() - frames() * frame_bytes, start)
                        : start + layout.skipped_bytes;
    check_array_ends_file(file, array_, element_.name(), header);
    return;
  }
  if (const Index end = start + layout.compressed_bytes.value_or(0); file.size() < end) {
    throw InputError(
        fmt::format("{} is truncated: it has {} bytes, but its compressed data end at byte {}; copy it again",
                    path_.string(), file.size(), end));
  }
  const DeflatedFile::Layout stream{start, layout.skipped_bytes, frames() * frame_bytes,
                                    segments.frames * frame_bytes};
  stream_ = std::make_unique<DeflatedFile>(stream, segments.kept_states);
  stream_->check_length(file);
}

void ArrayFile::read(const PosixFile& file, const Box& box, void* samples) const {
  auto* const to = static_cast<std::byte*>(samples);
  if (stream_) {
    read_compressed(file, box, to);
  } else if (is_fortran_order_) {
    read_fortran_order(file, box, to);
  } else {
    array_.read(file, box, to);
  }
  elements_to_samples(element_, to, box.count());
}

void ArrayFile::read_compressed(const PosixFile& file, const Box& box, std::byte* to) const {
  std::vector<DeflatedFile::Run> runs;
  for (const Range segment : chunks_of(box.z, frames_per_segment_)) {
    const Box piece = intersection(box, {box.x, box.y, segment});
    std::byte* const piece_to = to + box.offset(piece) * element_.bytes;
    runs.clear();
    array_.for_each_run(piece, [&](Index offset, Index bytes, Index in_piece) {
      runs.push_back({offset, bytes, piece_to + in_piece});
    });
    stream_->read(file, runs);
  }
}

/// Reads tiles of a few columns, and transposes each while it is in the processor's cache.
void ArrayFile::read_fortran_order(const PosixFile& file, const Box& box, std::byte* to) const {
  constexpr Index kColumnsPerTile = 16;
  const Index bytes = element_.bytes;
  const Index per_column = kTileBytes / kColumnsPerTile / bytes;
  const auto tile = std::make_unique_for_overwrite<std::byte[]>(kTileBytes);
  const auto read_tile = [&](const Box& part, auto word) {
    const Index span = (part.y.size() - 1) * frames() + part.z.size();
    for (Index i = 0; i < part.x.size(); ++i) {
      const Index first = ((part.x.begin + i) * array_.shape[1] + part.y.begin) * frames() + part.z.begin;
      file.read(array_.offset + first * bytes, span * bytes, &tile[i * span * bytes]);
    }
    for (Index frame = 0; frame < part.z.size(); ++frame) {
      for (Index row = 0; row < part.y.size(); ++row) {
        const std::byte* const from = &tile[(row * frames() + frame) * bytes];
        std::byte* const line = to + box.offset(part.x.begin, part.y.begin + row, part.z.begin + frame) * bytes;
        for (Index i = 0; i < part.x.size(); ++i)
          std::memcpy(line + i * sizeof word, from + i * span * sizeof word, sizeof word);
      }
    }
  };
  for (const Range z : cut(box.z, per_column)) {
    for (const Range y : cut(box.y, std::max<Index>(per_column / frames(), 1))) {
      for (const Range x : cut(box.x, kColumnsPerTile)) {
        if (bytes == 1) read_tile({x, y, z}, std::uint8_t{});
        if (bytes == 2) read_tile({x, y, z}, std::uint16_t{});
        if (bytes == 4) read_tile({x, y, z}, std::uint32_t{});
        if (bytes == 8) read_tile({x, y, z}, std::uint64_t{});
      }
    }
  }
}

}  // namespace ctrecon
