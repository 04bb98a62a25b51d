#include "files/images/image_stack.hpp"

#include <fmt/core.h>

#include <map>
#include <tuple>

#include "base/thread_pool.hpp"
#include "ctrecon/errors.hpp"
#include "files/images/image.hpp"
#include "files/posix_file.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

std::string first_bytes(const fs::path& path) {
  const PosixFile file = open_input(path);
  std::string bytes(std::min<Index>(file.size(), 4), '\0');
  file.read(0, std::ssize(bytes), bytes.data());
  return bytes;
}

bool is_png(const std::string& start) { return start == "\x89PNG"; }

std::string text_of(const Page& page) {
  return fmt::format("{} rows x {} columns of {}", page.rows, page.columns, name_of(page.type));
}

/// Throws InputError if a TIFF's description spreads that many pages over several axes. Flats and darks are
/// averaged, so they may have any axes other than channels.
void check_one_axis(const fs::path& path, Index pages, Pages rule) {
  const TiffAxes axes = tiff_axes(path);
  if (!axes.are_mixed_in(pages) || (rule == Pages::any && !axes.has_channels())) return;
  throw InputError(fmt::format(
      "{} has images along several axes ({}), but a scan has one; save one channel, time or series as a stack of "
      "its own, as ImageJ's Image > Duplicate does, or save all as a plain stack if they are one scan",
      path.string(), axes.text()));
}

class ImageStack final : public Frames {
 public:
  ImageStack(std::vector<fs::path> files, std::string label, Pages rule) : files_(std::move(files)) {
    read_headers(label, rule);
    const Page& first = frames_.front().page;
    const char* const plural = files_.size() > 1 ? "s" : "";
    info_ = {{std::ssize(frames_), first.rows, first.columns},
             first.type != SampleType::float32 && first.type != SampleType::float64,
             std::move(label),
             ctrecon::name_of(first.type),
             fmt::format("{} {} file{}", files_.size(), first.is_png ? "PNG" : "TIFF", plural)};
    if (first.is_shown_otherwise) {
      info_.warning = format_message(
          "{} asks to be shown turned, or with 0 as white, but is used as stored; see `flip_rows` and "
          "`flip_columns`",
          name_of(0));
    }
    check_alike();
    check_shape(shape(), info_.label);
    storage_ = {.type = first.type, .parallel = true};
    for (const auto& [file, page] : frames_) {
      if (page.plain_offset) continue;
      if (!storage_.decoded_chunk)
        storage_.decoded_chunk = {1, std::min(page.decoded_rows, page.rows), page.columns};
      storage_.thread_bytes = std::max(storage_.thread_bytes, page.decoding_bytes);
    }
    if (storage_.decoded_chunk) info_.storage += ", encoded";
  }

  std::string name_of(Index frame) const override {
    const Index file = frames_[frame].file;
    if (frames_.size() == files_.size()) return files_[file].string();
    const auto first = std::ranges::lower_bound(frames_, file, {}, &Frame::file);
    return fmt::format("page {} of {}", frame - (first - frames_.begin()), files_[file].string());
  }
  std::optional<Index> compressed_bytes(Index frame) const override { return frames_[frame].page.compressed_bytes; }
  std::vector<fs::path> files() const override { return files_; }
  void check_complete(Range /*frames*/) const override {}
  Storage storage() const override { return storage_; }

  void read(const Box& box, void* samples) const override {
    if (box.empty()) return;
    const Index sample_bytes = size_of(storage_.type);
    const Box window{box.x, box.y, {0, 1}};
    auto* to = static_cast<std::byte*>(samples);
    for (Index frame = box.z.begin; frame < box.z.end; ++frame, to += window.count() * sample_bytes) {
      const auto& [file, page] = frames_[frame];
      if (!page.plain_offset) {
        (page.is_png ? decode_png : decode_tiff)(files_[file], page, window, to);
        continue;
      }
      RawArray{*page.plain_offset, {1, page.rows, page.columns}, sample_bytes}.read(open_input(files_[file]),
                                                                                    window, to);
      for (Index i = 0; page.is_byte_swapped && i < window.count(); ++i)
        std::reverse(to + i * sample_bytes, to + (i + 1) * sample_bytes);
    }
  }

 private:
  struct Frame {
    Index file;
    Page page;
  };

  /// Reads the headers on several threads, because on a network file system most of the time is spent waiting.
  void read_headers(const std::string& label, Pages rule) {
    constexpr Index kFilesPerThread = 64;
    if (std::ssize(files_) > kMaxSide) check_shape({std::ssize(files_), 1, 1}, label);
    std::vector<std::vector<Page>> pages(files_.size());
    const Index threads = std::min(ceil_div(std::ssize(files_), kFilesPerThread), kTransferThreads);
    const std::vector<Range> shares = cut({0, std::ssize(files_)}, ceil_div(std::ssize(files_), threads));
    ThreadPool(std::ssize(shares) - 1).for_each(std::ssize(shares), [&](Index share) {
      for (Index i = shares[share].begin; i < shares[share].end; ++i)
        pages[i] = is_png(first_bytes(files_[i])) ? std::vector{png_page(files_[i])}
                                                  : tiff_pages(files_[i], rule == Pages::slices);
    });
    for (Index file = 0; file < std::ssize(files_); ++file) {
      // The description of one file may cover the pages of all, as that of an OME data set does.
      if (!pages[file].front().is_png && (file == 0 || pages[file].size() > 1))
        check_one_axis(files_[file],
                       std::ssize(pages[file]) * (file == 0 && rule == Pages::even ? std::ssize(files_) : 1), rule);
      const bool is_last = file + 1 == std::ssize(files_);
      if (rule == Pages::even &&
          (is_last ? pages[file].size() > pages[0].size() : pages[file].size() != pages[0].size())) {
        throw InputError(fmt::format("{} has {} pages, but {} has {}; replace the odd one, or move it away",
                                     files_[file].string(), pages[file].size(), files_[0].string(),
                                     pages[0].size()));
      }
      for (const Page& page : pages[file]) frames_.push_back({file, page});
    }
  }

  void check_alike() const {
    std::map<std::tuple<Index, Index, SampleType>, std::vector<Index>> kinds;
    for (Index i = 0; i < std::ssize(frames_); ++i) {
      const Page& page = frames_[i].page;
      kinds[{page.rows, page.columns, page.type}].push_back(i);
    }
    if (kinds.size() == 1) return;
    const auto [rare, usual] =
        std::ranges::minmax_element(kinds, {}, [](const auto& kind) { return kind.second.size(); });
    throw InputError(fmt::format("{} has {}, but {} has {}; replace the odd one, or move it away",
                                 name_of(rare->second.front()), text_of(frames_[rare->second.front()].page),
                                 name_of(usual->second.front()), text_of(frames_[usual->second.front()].page)));
  }

  std::vector<fs::path> files_;
  std::vector<Frame> frames_;
  Storage storage_;
};

}  // namespace

SharedFrames open_images(std::vector<fs::path> files, std::string label, Pages pages) {
  return std::make_shared<ImageStack>(std::move(files), std::move(label), pages);
}

bool is_image_file(const fs::path& path) {
  using namespace std::string_literals;
  const std::string start = first_bytes(path);
  return is_png(start) || start == "II*\0"s || start == "MM\0*"s || start == "II+\0"s || start == "MM\0+"s;
}

}  // namespace ctrecon
