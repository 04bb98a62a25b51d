#include "files/arrays/array_frames.hpp"

#include <fmt/core.h>

#include "ctrecon/errors.hpp"
#include "files/arrays/array_file.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

void check_arrays_alike(const std::vector<ArrayLayout>& layouts, const std::vector<fs::path>& names,
                        bool are_even) {
  const auto frame_text = [](const ArrayLayout& layout) {
    ElementType type = layout.element;
    type.is_big_endian = false;
    return fmt::format("{} rows x {} columns of {}", layout.shape[1], layout.shape[2], type.name());
  };
  const std::string first = frame_text(layouts[0]);
  for (std::size_t i = 1; i < layouts.size(); ++i) {
    const auto refusal = [&](const std::string& own, const auto& of_first) {
      return InputError(fmt::format("{} has {}, but {} has {}; replace the odd one, or move it away",
                                    names[i].string(), own, names[0].string(), of_first));
    };
    if (frame_text(layouts[i]) != first) throw refusal(frame_text(layouts[i]), first);
    const Index frames = layouts[i].shape[0];
    if (are_even && (i + 1 == layouts.size() ? frames > layouts[0].shape[0] : frames != layouts[0].shape[0]))
      throw refusal(fmt::format("{} frame{}", frames, frames == 1 ? "" : "s"), layouts[0].shape[0]);
  }
}

class ArrayFrames final : public Frames {
 public:
  ArrayFrames(const std::vector<ArrayLayout>& layouts, const std::vector<fs::path>& names, std::string label) {
    const ArrayLayout& first = layouts.front();
    Shape all{0, first.shape[1], first.shape[2]};
    Index files = 0;
    for (const ArrayLayout& layout : layouts) {
      check_shape(layout.shape, label);
      all[0] += layout.shape[0];
      files += std::ssize(layout.files);
    }
    check_shape(all, label);
    info_ = {all, first.element.kind != ElementType::Kind::floating_point, std::move(label), first.element.name(),
             files == 1 ? "contiguous" : fmt::format("{} files", files)};
    storage_ = {.type = first.element.sample_type(), .parallel = true};
    const ArrayFile::Segments segments = choose_segments(first, files);
    for (std::size_t i = 0; i < layouts.size(); ++i) {
      for (const fs::path& path : layouts[i].files) {
        if (std::error_code error; path != names[i] && !fs::exists(path, error) && !error) {
          throw InputError(
              fmt::format("{} names {} as its data file, which does not exist; restore that file, or "
                          "correct its name in the header",
                          names[i].string(), path.string()));
        }
        PosixFile file = open_input(path);
        first_frames_.push_back(files_.empty() ? 0 : first_frames_.back() + files_.back().frames());
        files_.emplace_back(file, layouts[i], names[i].string(), segments);
        add_cost(layouts[i], segments);
        if (files == 1) only_file_.emplace(std::move(file));
      }
    }
    if (first.is_compressed) info_.storage = files == 1 ? "one compressed stream" : info_.storage + ", compressed";
    if (first.is_fortran_order) info_.storage += ", in Fortran order";
  }

  std::string name_of(Index frame) const override {
    if (only_file_) return Frames::name_of(frame);
    const Index file = file_of(frame);
    const std::string name = files_[file].path().string();
    return files_[file].frames() == 1 ? name : fmt::format("frame {} of {}", frame - first_frames_[file], name);
  }
  std::vector<fs::path> files() const override {
    std::vector<fs::path> paths(files_.size());
    std::ranges::transform(files_, paths.begin(), &ArrayFile::path);
    return paths;
  }
  void check_complete(Range /*frames*/) const override {}
  Storage storage() const override { return storage_; }

  void read(const Box& box, void* samples) const override {
    if (box.empty()) return;
    for (Index frame = box.z.begin, index = file_of(frame); frame < box.z.end; ++index) {
      const ArrayFile& file = files_[index];
      const Index first = first_frames_[index];
      const Box part{box.x, box.y, {frame - first, std::min(box.z.end - first, file.frames())}};
      std::byte* const to =
          static_cast<std::byte*>(samples) + box.offset(box.x.begin, box.y.begin, frame) * size_of(storage_.type);
      only_file_ ? file.read(*only_file_, part, to) : file.read(open_input(file.path()), part, to);
      frame += part.z.size();
    }
  }

 private:
  Index file_of(Index frame) const {
    return std::ranges::upper_bound(first_frames_, frame) - first_frames_.begin() - 1;
  }

  /// Cuts compressed files into segments that are few enough for the decoder's saved states to take about 20 MiB.
  ArrayFile::Segments choose_segments(const ArrayLayout& first, Index files) const {
    constexpr Index kMostSegments = 512;
    constexpr Index kLeastSegmentBytes = 2 * kMiB;
    const Index frame_bytes = shape()[1] * shape()[2] * first.element.bytes;
    const Index frames = std::max(ceil_div(shape()[0], kMostSegments), kLeastSegmentBytes / frame_bytes);
    return {frames, 2 * kTransferThreads / files};
  }

  /// Declares what it costs to read the file that was added last.
  void add_cost(const ArrayLayout& layout, ArrayFile::Segments segments) {
    const Index frames = files_.back().frames();
    if (layout.is_compressed) {
      const Index depth = std::min(segments.frames, frames);
      if (!storage_.decoded_chunk) storage_.decoded_chunk = Shape{depth, shape()[1], shape()[2]};
      const Index runs_bytes = 2 * depth * shape()[1] * Index{sizeof(DeflatedFile::Run)};
      storage_.thread_bytes = std::max(storage_.thread_bytes, DeflatedFile::kThreadBytes + runs_bytes);
      storage_.host_bytes += (ceil_div(frames, depth) - 1 + segments.kept_states) * DeflatedFile::kStateBytes;
    } else if (layout.is_fortran_order) {
      // The frames are interleaved, so reading a row of one costs about as much as reading that row of all.
      if (!storage_.decoded_chunk && frames > 1) storage_.decoded_chunk = Shape{frames, 1, shape()[2]};
      storage_.thread_bytes = std::max(storage_.thread_bytes, ArrayFile::kTileBytes);
    }
  }

  std::vector<ArrayFile> files_;
  std::vector<Index> first_frames_;
  /// A single file stays open. Each of several is opened for every read, as there may be thousands.
  std::optional<PosixFile> only_file_;
  Storage storage_;
};

}  // namespace

SharedFrames open_array(const ArrayLayout& layout, const std::string& label) {
  return open_arrays({layout}, {label}, label, /*are_even=*/false);
}

SharedFrames open_arrays(const std::vector<ArrayLayout>& layouts, const std::vector<fs::path>& names,
                         std::string label, bool are_even) {
  check_arrays_alike(layouts, names, are_even);
  return std::make_shared<ArrayFrames>(layouts, names, std::move(label));
}

}  // namespace ctrecon
