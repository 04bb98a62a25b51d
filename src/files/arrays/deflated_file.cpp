#include "files/arrays/deflated_file.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <new>

#include "ctrecon/errors.hpp"

namespace ctrecon {
namespace {

bool starts_gzip_stream(const PosixFile& file, Index offset) {
  std::array<unsigned char, 2> magic{};
  if (offset + 2 <= file.size()) file.read(offset, 2, magic.data());
  return magic[0] == 0x1f && magic[1] == 0x8b;
}

}  // namespace

/// The state of zlib at one place in the stream. It cannot move, because zlib keeps its address.
struct DeflatedFile::State {
  explicit State(const Layout& layout) : in_file(layout.start), offset(-layout.skipped_bytes) {
    constexpr int kZlibOrGzip = MAX_WBITS + 32;
    if (inflateInit2(&stream, kZlibOrGzip) != Z_OK) throw std::bad_alloc();
  }
  State(const State& other) : in_file(other.in_file), offset(other.offset), ended_streams(other.ended_streams) {
    if (inflateCopy(&stream, const_cast<z_stream*>(&other.stream)) != Z_OK) throw std::bad_alloc();
  }
  State& operator=(const State&) = delete;
  ~State() { inflateEnd(&stream); }

  z_stream stream{};
  /// The position in the file of the next byte that zlib needs.
  Index in_file;
  /// The offset of the next byte that zlib gives.
  Index offset;
  /// A gzip file may hold several streams, one after the other.
  Index ended_streams = 0;
};

/// Moves a state forward through the file.
class DeflatedFile::Decoder {
 public:
  Decoder(const PosixFile& file, const Layout& layout, State& state) : file_(file), layout_(layout), state_(state) {
    state_.stream.avail_in = 0;
  }

  void read(std::span<const Run> runs) {
    for (const Run& run : runs) {
      skip_to(run.offset);
      decode(static_cast<Bytef*>(run.to), run.bytes);
    }
  }

  void skip_to(Index offset) {
    while (state_.offset < offset) decode(unwanted_.get(), std::min(offset - state_.offset, kBufferBytes));
  }

  /// Call after the last byte. Makes zlib verify the checksum, and throws InputError if more bytes follow.
  void finish() {
    while (!just_ended_ || starts_gzip_stream(file_, state_.in_file)) {
      if (step(unwanted_.get(), 1) == 0) continue;
      throw InputError(fmt::format(
          "{} is damaged, or holds more than the {} bytes of samples that its header describes; correct the size "
          "and type in the header, or copy the file again",
          file_.name().string(), layout_.bytes));
    }
  }

 private:
  static constexpr Index kBufferBytes = 256 * kKiB;

  void decode(Bytef* to, Index bytes) {
    for (Index done = 0; done < bytes;) done += step(to + done, std::min(bytes - done, kGiB));
  }

  /// Calls zlib once, and returns the number of bytes that it gave.
  Index step(Bytef* to, Index room) {
    z_stream& stream = state_.stream;
    if (stream.avail_in == 0) {
      const Index bytes = std::clamp<Index>(file_bytes_ - state_.in_file, 0, kBufferBytes);
      file_.read(state_.in_file, bytes, input_.get());
      stream.next_in = input_.get();
      stream.avail_in = static_cast<uInt>(bytes);
    }
    const Index available = stream.avail_in;
    stream.next_out = to;
    stream.avail_out = static_cast<uInt>(room);
    const int status = inflate(&stream, Z_NO_FLUSH);
    const Index given = room - stream.avail_out;
    state_.in_file += available - stream.avail_in;
    state_.offset += given;
    just_ended_ = status == Z_STREAM_END;
    if (just_ended_) {
      ++state_.ended_streams;
      inflateReset(&stream);
    } else if (status != Z_OK) {
      fail(status);
    }
    return given;
  }

  [[noreturn]] void fail(int status) const {
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR) {
      throw InputError(fmt::format(
          "{} is truncated: its compressed data end after {} of the {} bytes that its header describes; copy it "
          "again, or correct the size and type in the header",
          file_.name().string(), std::max<Index>(state_.offset, 0), layout_.bytes));
    }
    throw InputError(fmt::format("the compressed data in {} are damaged ({}); copy it again", file_.name().string(),
                                 state_.stream.msg != nullptr ? state_.stream.msg : "not zlib or gzip"));
  }

  const PosixFile& file_;
  const Layout& layout_;
  State& state_;
  const Index file_bytes_ = file_.size();
  bool just_ended_ = false;
  const std::unique_ptr<Bytef[]> input_ = std::make_unique_for_overwrite<Bytef[]>(kBufferBytes);
  const std::unique_ptr<Bytef[]> unwanted_ = std::make_unique_for_overwrite<Bytef[]>(kBufferBytes);
};

DeflatedFile::DeflatedFile(const Layout& layout, Index kept_states)
    : layout_(layout), kept_states_(kept_states), starts_(ceil_div(layout.bytes, layout.segment_bytes)) {}

DeflatedFile::~DeflatedFile() = default;

void DeflatedFile::check_length(const PosixFile& file) const {
  constexpr Index kBestRatio = 1032;  // of the deflate format
  constexpr Index kMostToDecode = 16 * kMiB;
  const Index stored = std::max<Index>(file.size() - layout_.start, 0);
  const Index wanted = layout_.skipped_bytes + layout_.bytes;
  bool fits = stored >= 8 && stored >= wanted / kBestRatio;
  if (fits) {
    if (!starts_gzip_stream(file, layout_.start)) return;
    std::array<unsigned char, 4> bytes{};
    // A gzip stream ends with its decompressed length modulo 2^32, which a zlib stream lacks.
    file.read(file.size() - 4, 4, bytes.data());
    if ((bytes[0] | bytes[1] << 8 | bytes[2] << 16 | Index{bytes[3]} << 24) == wanted % (4 * kGiB)) return;
    // The length also differs in a file of several streams. A small file is checked by decoding it.
    State state(layout_);
    Decoder decoder(file, layout_, state);
    decoder.skip_to(std::min(wanted, kMostToDecode) - layout_.skipped_bytes);
    if (wanted <= kMostToDecode) decoder.finish();
    fits = state.ended_streams > 0;
  }
  if (fits) return;
  throw InputError(fmt::format(
      "{} is truncated, or its compressed data are not the {} bytes that its header describes; copy it again, or "
      "correct the size and type in the header; if it joins several gzip files, compress its data as one",
      file.name().string(), layout_.bytes));
}

std::unique_ptr<DeflatedFile::State> DeflatedFile::state_at_start_of(Index segment) const {
  return segment == 0 ? std::make_unique<State>(layout_) : std::make_unique<State>(*starts_[segment]);
}

void DeflatedFile::pass_segment(const PosixFile& file, std::span<const Run> runs) const {
  const Index next = passed_ + 1;
  std::unique_ptr<State> state = state_at_start_of(next - 1);
  Decoder decoder(file, layout_, *state);
  decoder.read(runs);
  decoder.skip_to(std::min(next * layout_.segment_bytes, layout_.bytes));
  if (next == std::ssize(starts_)) {
    decoder.finish();
  } else {
    starts_[next] = std::move(state);
  }
  passed_ = next;
}

void DeflatedFile::read(const PosixFile& file, std::span<const Run> runs) const {
  if (runs.empty()) return;
  const Index offset = runs.front().offset;
  const Index segment = offset / layout_.segment_bytes;
  while (passed_ <= segment) {
    const std::lock_guard lock(passing_mutex_);
    if (passed_ == segment) return pass_segment(file, runs);
    if (passed_ < segment) pass_segment(file, {});
  }

  std::unique_ptr<State> state;
  {
    const std::lock_guard lock(recent_mutex_);
    // Take the recent state that lies closest before the first run, if one lies in this segment.
    const auto progress = [&](const std::unique_ptr<State>& one) {
      return one->offset <= offset ? one->offset : -1;
    };
    const auto best = std::ranges::max_element(recent_, {}, progress);
    if (best != recent_.end() && progress(*best) >= segment * layout_.segment_bytes) {
      state = std::move(*best);
      recent_.erase(best);
    }
  }
  if (!state) state = state_at_start_of(segment);
  Decoder(file, layout_, *state).read(runs);
  const std::lock_guard lock(recent_mutex_);
  recent_.push_back(std::move(state));
  if (std::ssize(recent_) > kept_states_) recent_.erase(recent_.begin());
}

}  // namespace ctrecon
