#include "files/frames.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <cstddef>
#include <span>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "engine/read_blocks.hpp"

namespace ctrecon {
namespace {

/// The base of the classes that wrap other frames. It passes on whatever they do not override.
class DerivedFrames : public Frames {
 public:
  explicit DerivedFrames(SharedFrames stored)
      : stored_(std::move(stored)), sample_bytes_(size_of(stored_->storage().type)) {
    info_ = stored_->info();
  }

  Storage storage() const override { return stored_->storage(); }
  std::vector<std::filesystem::path> files() const override { return stored_->files(); }
  void check_complete(Range frames) const override { stored_->check_complete(frames); }

 protected:
  std::byte* frame_in(void* samples, const Box& box, Index frame) const {
    return static_cast<std::byte*>(samples) + box.offset(box.x.begin, box.y.begin, frame) * sample_bytes_;
  }

  const SharedFrames stored_;
  const Index sample_bytes_;
};

class PickedFrames final : public DerivedFrames {
 public:
  PickedFrames(SharedFrames stored, std::vector<Index> indices)
      : DerivedFrames(std::move(stored)), indices_(std::move(indices)) {
    info_.shape[0] = std::ssize(indices_);
  }

  std::string name_of(Index frame) const override { return stored_->name_of(indices_[frame]); }
  std::optional<Index> compressed_bytes(Index frame) const override {
    return stored_->compressed_bytes(indices_[frame]);
  }
  void check_complete(Range frames) const override {
    stored_->check_complete({indices_[frames.begin], indices_[frames.end - 1] + 1});
  }

  void read(const Box& box, void* samples) const override {
    for (Index first = box.z.begin, end = first; first < box.z.end; first = end) {
      while (end < box.z.end && indices_[end] - indices_[first] == end - first) ++end;
      stored_->read({box.x, box.y, {indices_[first], indices_[end - 1] + 1}}, frame_in(samples, box, first));
    }
  }

 private:
  const std::vector<Index> indices_;
};

class SinogramFrames final : public DerivedFrames {
 public:
  explicit SinogramFrames(SharedFrames stored) : DerivedFrames(std::move(stored)) {
    std::swap(info_.shape[0], info_.shape[1]);
    info_.storage += ", as sinograms";
    if (const std::optional<Shape> chunk = stored_->storage().decoded_chunk) {
      rows_at_once_ = (*chunk)[0];
      views_at_once_ = (*chunk)[1];
    }
    views_at_once_ *= std::max<Index>(kMiB / block_bytes(), 1);
  }

  void check_complete(Range /*frames*/) const override { stored_->check_complete(whole(stored_->shape()).z); }

  Storage storage() const override {
    Storage storage = stored_->storage();
    if (storage.decoded_chunk) std::swap((*storage.decoded_chunk)[0], (*storage.decoded_chunk)[1]);
    storage.thread_bytes += block_bytes();
    return storage;
  }

  void read(const Box& box, void* samples) const override {
    std::vector<std::byte> block;
    for (Index y = box.y.begin / rows_at_once_ * rows_at_once_; y < box.y.end; y += rows_at_once_) {
      for (Index z = box.z.begin / views_at_once_ * views_at_once_; z < box.z.end; z += views_at_once_) {
        const Box piece = intersection(box, {box.x, {y, y + rows_at_once_}, {z, z + views_at_once_}});
        const Box stored_box{piece.x, piece.z, piece.y};
        block.resize(stored_box.count() * sample_bytes_);
        stored_->read(stored_box, block.data());
        for (Index row = piece.y.begin; row < piece.y.end; ++row) {
          const Box line{piece.x, {row, row + 1}, piece.z};
          copy_region(line, sample_bytes_, frame_in(block.data(), stored_box, row), line, samples, box);
        }
      }
    }
  }

 private:
  Index block_bytes() const {
    return std::min(rows_at_once_, shape()[1]) * std::min(views_at_once_, shape()[0]) * shape()[2] * sample_bytes_;
  }

  Index rows_at_once_ = 1;
  Index views_at_once_ = 1;
};

class MissingFrames final : public Frames {
 public:
  MissingFrames(const Shape& shape, std::string label, std::string problem) : problem_(std::move(problem)) {
    check_shape(shape, label);
    info_ = {shape, true, std::move(label), "unknown", "images not usable"};
  }

  Storage storage() const override { return {.type = SampleType::uint16, .parallel = true}; }
  std::vector<std::filesystem::path> files() const override { return {}; }
  void check_complete(Range /*frames*/) const override { throw InputError(problem_); }
  void read(const Box& /*box*/, void* /*samples*/) const override { throw InputError(problem_); }

 private:
  std::string problem_;
};

bool equal_or_both_nan(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

/// Returns the samples' value if they are all equal, and nothing otherwise.
std::optional<double> constant_value(SampleType type, const void* samples, Index count) {
  return with_sample_type(type, [&]<class Sample>(Sample) {
    const std::span all(static_cast<const Sample*>(samples), count);
    const auto equals_first = [first = static_cast<double>(all.front())](double other) {
      return equal_or_both_nan(first, other);
    };
    return std::ranges::all_of(all, equals_first) ? std::optional<double>(all.front()) : std::nullopt;
  });
}

class FramesWithoutBlanks final : public DerivedFrames {
 public:
  FramesWithoutBlanks(SharedFrames stored, bool zeros_are_blank, std::string remedy)
      : DerivedFrames(std::move(stored)),
        zeros_are_blank_(zeros_are_blank),
        remedy_(std::move(remedy)),
        seen_(shape()[0]) {}

  std::string name_of(Index frame) const override { return stored_->name_of(frame); }

  std::vector<Index> seen_as_zeros() const override {
    std::vector<Index> frames;
    for (Index frame = 0; frame < shape()[0]; ++frame) {
      if (seen_[frame] == Seen::zeros) frames.push_back(frame);
    }
    // If no frame has a signal, then the frames are not blank: the rows that were read just miss the object.
    return std::find(seen_.begin(), seen_.end(), Seen::signal) != seen_.end() ? frames : std::vector<Index>();
  }

  void forget_what_was_seen() const override { std::fill(seen_.begin(), seen_.end(), Seen::nothing); }

  void read(const Box& box, void* samples) const override {
    if (box.empty()) return;
    stored_->read(box, samples);
    for (Index frame = box.z.begin; frame < box.z.end; ++frame) {
      if (seen_[frame] == Seen::signal) continue;
      const std::optional<double> value =
          constant_value(type_, frame_in(samples, box, frame), box.x.size() * box.y.size());
      if (value == 0.0 && !zeros_are_blank_) {
        Seen first = Seen::nothing;
        seen_[frame].compare_exchange_strong(first, Seen::zeros);
        continue;
      }
      if (value && (*value == 0 || std::isnan(*value) || *value == info_.fill) &&
          whole_frame_equals(frame, *value)) {
        throw InputError(fmt::format("{} is all {}, as if it was never written; {}", name_of(frame),
                                     *value == 0 ? "zeros" : fmt::to_string(*value),
                                     fmt::format(fmt::runtime(remedy_), frame)));
      }
      seen_[frame] = Seen::signal;
    }
  }

 private:
  enum class Seen : char { nothing, zeros, signal };

  bool whole_frame_equals(Index frame, double value) const {
    const Box all = whole(shape());
    return std::ranges::all_of(blocks_to_read(*stored_, {all.x, all.y, {frame, frame + 1}}), [&](const Box& block) {
      std::vector<std::byte> samples(block.count() * sample_bytes_);
      stored_->read(block, samples.data());
      const std::optional<double> block_value = constant_value(type_, samples.data(), block.count());
      return block_value && equal_or_both_nan(*block_value, value);
    });
  }

  const SampleType type_ = stored_->storage().type;
  const bool zeros_are_blank_;
  const std::string remedy_;
  mutable std::vector<std::atomic<Seen>> seen_;
};

}  // namespace

SharedFrames picked(SharedFrames frames, std::vector<Index> indices) {
  if (std::ssize(indices) == frames->shape()[0]) return frames;
  return std::make_shared<PickedFrames>(std::move(frames), std::move(indices));
}

SharedFrames from_sinograms(SharedFrames sinograms) {
  return std::make_shared<SinogramFrames>(std::move(sinograms));
}

SharedFrames missing_frames(const Shape& shape, std::string label, std::string problem) {
  return std::make_shared<MissingFrames>(shape, std::move(label), std::move(problem));
}

SharedFrames refusing_blanks(SharedFrames frames, bool zeros_are_blank, std::string remedy) {
  return std::make_shared<FramesWithoutBlanks>(std::move(frames), zeros_are_blank, std::move(remedy));
}

}  // namespace ctrecon
