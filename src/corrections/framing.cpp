#include "corrections/framing.hpp"

#include <fmt/core.h>

#include "corrections/reduction.hpp"
#include "ctrecon/errors.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

Range whole_bins(Range range, Index bin, const char* what) {
  if (bin < 1 || bin > range.size()) {
    throw InputError(fmt::format("{} is {}, but must be 1 to the {} {} that there are",
                                 option_name(fmt::format("bin_{}", what)), bin, range.size(), what));
  }
  return {range.begin, range.end - range.size() % bin};
}

/// Returns the position of the first bin's center, in unbinned pixels.
double first_center(Range kept, Index bin) { return static_cast<double>(2 * kept.begin + bin - 1) / 2; }

class SelectedSource final : public Source {
 public:
  SelectedSource(std::shared_ptr<const Source> stored, const Selection& selection)
      : stored_(std::move(stored)),
        storage_(stored_->storage()),
        selection_(selection),
        framing_(selection_.framing) {}

  Storage storage() const override {
    Storage storage = storage_;
    const Shape& all = selection_.oriented;
    if (storage.decoded_chunk) {
      Shape& chunk = *storage.decoded_chunk;
      if (framing_.transpose) std::swap(chunk[1], chunk[2]);
      storage.thread_bytes += std::min(chunk[0], all[0]) * all[1] * all[2] * size_of(storage.type);
      chunk[0] = ceil_div(chunk[0], framing_.view_step);
    }
    return storage;
  }

  void read(const Box& box, void* samples) const override {
    if (const Range rows = selection_.kept.y; is_in_whole_rows(box)) {
      for (const Range view : cut(box.z, 1)) {
        const Index frame = selection_.stored_view(view.begin);
        stored_->read({box.x, {rows.begin + box.y.begin, rows.begin + box.y.end}, {frame, frame + 1}},
                      static_cast<std::byte*>(samples) + box.offset({box.x, box.y, view}) * size_of(storage_.type));
      }
      return;
    }
    with_sample_type(storage_.type, [&]<class Sample>(Sample) { read_as(box, static_cast<Sample*>(samples)); });
  }

 private:
  /// Returns whether each view of the box can be read straight into its place.
  bool is_in_whole_rows(const Box& box) const {
    return !selection_.orientation().changes() && !storage_.decoded_chunk && box.x.size() == selection_.oriented[2];
  }

  template <class Sample>
  void read_as(const Box& box, Sample* samples) const {
    const Range columns{selection_.kept.x.begin + box.x.begin, selection_.kept.x.begin + box.x.end};
    const Range rows{selection_.kept.y.begin + box.y.begin, selection_.kept.y.begin + box.y.end};
    Box held = selection_.orientation().stored({columns, rows, {}}, selection_.oriented);
    // One read of whole lines is faster than one read for each line, unless most of each line would go unused.
    const Index line = selection_.oriented[framing_.transpose ? 1 : 2];
    if (!storage_.decoded_chunk && line <= 16 * held.x.size()) held.x = {0, line};

    const Index depth = storage_.decoded_chunk ? (*storage_.decoded_chunk)[0] : 1;
    std::vector<Sample> stored;
    for (Index view = box.z.begin; view < box.z.end; ++view) {
      const Index frame = selection_.stored_view(view);
      if (!held.z.contains(frame)) {
        held.z = {frame, std::min(round_up(frame + 1, depth), selection_.stored_view(box.z.end - 1) + 1)};
        stored.resize(held.count());
        stored_->read(held, stored.data());
      }
      const auto [origin, strides] = selection_.orientation().addresses(held, selection_.oriented);
      const Index column_stride = strides[0];
      const Index row_stride = strides[1];
      const Sample* const first =
          stored.data() + (origin + columns.begin * column_stride + rows.begin * row_stride + frame * strides[2]);
      // The copy goes strip by strip, so that a transposition stays in the cache.
      for (const Range strip : cut({0, box.x.size()}, framing_.transpose ? 32 : box.x.size())) {
        for (Index y = 0; y < box.y.size(); ++y) {
          Sample* const to = samples + box.offset(box.x.begin, box.y.begin + y, view);
          if (column_stride == 1) {
            std::copy_n(first + y * row_stride + strip.begin, strip.size(), to + strip.begin);
            continue;
          }
          for (Index x = strip.begin; x < strip.end; ++x) to[x] = first[y * row_stride + x * column_stride];
        }
      }
    }
  }

  const std::shared_ptr<const Source> stored_;
  const Storage storage_;
  const Selection selection_;
  const Framing& framing_;
};

}  // namespace

Selection::Selection(const Framing& given, const Shape& stored)
    : framing(given), oriented(given.transpose ? Shape{stored[0], stored[2], stored[1]} : stored) {
  if (framing.view_step < 1) throw InputError(with_option_names("the step of `views` must be 1 or more"));
  kept = {whole_bins(within(framing.crop.columns, oriented[2], with_option_names("`crop`, in columns,")),
                     framing.bin_columns, "columns"),
          whole_bins(within(framing.crop.rows, oriented[1], with_option_names("`crop`, in rows,")),
                     framing.bin_rows, "rows"),
          within(framing.views, oriented[0], option_name("views"))};
  framing.view_step = std::min(framing.view_step, kept.z.size());
}

Selection Selection::uncropped(std::optional<Index> frames) const {
  Selection result = *this;
  result.kept = {{0, oriented[2]}, {0, oriented[1]}, frames ? Range{0, *frames} : kept.z};
  result.framing.bin_columns = result.framing.bin_rows = 1;
  if (frames) {
    result.oriented[0] = *frames;
    result.framing.view_step = 1;
  }
  return result;
}

Selection Selection::unoriented() const {
  Selection result = *this;
  result.framing.transpose = result.framing.flip_rows = result.framing.flip_columns = false;
  result.kept = orientation().stored(kept, oriented);
  if (framing.transpose) {
    std::swap(result.oriented[1], result.oriented[2]);
    std::swap(result.framing.bin_rows, result.framing.bin_columns);
  }
  return result;
}

Shape Selection::binned_shape() const {
  return {kept_shape()[0], kept.y.size() / framing.bin_rows, kept.x.size() / framing.bin_columns};
}

double Selection::detector_column(double binned) const {
  return first_center(kept.x, framing.bin_columns) + binned * static_cast<double>(framing.bin_columns);
}

double Selection::binned_column(double on_detector) const {
  return (on_detector - detector_column(0)) / static_cast<double>(framing.bin_columns);
}

CircularOrbit Selection::of(CircularOrbit orbit) const {
  const auto binned = [](std::optional<double> center, Index size, Range range, Index bin) {
    return (center.value_or(middle_of(size)) - first_center(range, bin)) / static_cast<double>(bin);
  };
  const Shape shape = binned_shape();
  orbit.center_column = binned(orbit.center_column, orbit.columns, kept.x, framing.bin_columns);
  orbit.center_row = binned(orbit.center_row, orbit.rows, kept.y, framing.bin_rows);
  orbit.pixel_width *= static_cast<double>(framing.bin_columns);
  orbit.pixel_height *= static_cast<double>(framing.bin_rows);
  orbit.rows = shape[1];
  orbit.columns = shape[2];
  for (Index view = 0; view < shape[0]; ++view) orbit.angles[view] = orbit.angles[stored_view(view)];
  orbit.angles.resize(shape[0]);
  return orbit;
}

Geometry Selection::of(const Geometry& geometry) const {
  const Shape shape = binned_shape();
  std::vector<View> views;
  views.reserve(shape[0]);
  for (Index index = 0; index < shape[0]; ++index) {
    views.push_back(
        binned_view(geometry.views()[stored_view(index)], kept, oriented, framing.bin_columns, framing.bin_rows));
  }
  return geometry.with_views(shape[1], shape[2], std::move(views));
}

std::vector<float> Selection::cropped(const std::vector<float>& image) const {
  if (image.empty()) return {};
  const Box part{kept.x, kept.y, {0, 1}};
  std::vector<float> result(part.count());
  copy_region(part, kFloatBytes, image.data(), whole({1, oriented[1], oriented[2]}), result.data(), part);
  return result;
}

std::shared_ptr<const Source> selected(std::shared_ptr<const Source> stored, const Selection& selection) {
  const bool changes = selection.orientation().changes() || selection.kept_shape() != selection.oriented;
  return changes ? std::make_shared<SelectedSource>(std::move(stored), selection) : stored;
}

std::shared_ptr<const Source> selected_as_stored(std::shared_ptr<const Source> stored, const Selection& selection) {
  if (!selection.framing.transpose) return selected(std::move(stored), selection.unoriented());
  // A band of transposed rows is a few samples of every stored line, which this source takes from whole lines.
  return std::make_shared<SelectedSource>(std::move(stored), selection.unoriented());
}

}  // namespace ctrecon
