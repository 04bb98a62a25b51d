#include "preview/figure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "geometry/grid_frame.hpp"
#include "options/hounsfield.hpp"
#include "preview/grey_window.hpp"

namespace ctrecon {
namespace {

using Align = Canvas::Align;

// These sizes are in pixels.
constexpr Index kLongestSide = 448;
constexpr Index kMinCellWidth = 240;  // room for a panel's labels
constexpr Index kMinCellHeight = 64;
constexpr Index kGap = 8;
constexpr Index kLine = Canvas::kTextHeight + kGap;
constexpr Index kMargin = 20;
constexpr Index kGreyScaleWidth = 400;
constexpr Index kBarHeight = 14;

constexpr Canvas::Grey kPaper = 255;
constexpr Canvas::Grey kInk = 0;
constexpr Canvas::Grey kFaintInk = 96;

std::vector<float> values_in(const std::array<Slice, 3>& slices) {
  std::vector<float> values;
  for (const Slice& slice : slices) values.insert(values.end(), slice.values.begin(), slice.values.end());
  return values;
}

/// Returns the largest number of the form 1, 2 or 5 times a power of ten that is at most `limit`.
double round_length(double limit) {
  const double power = std::pow(10, std::floor(std::log10(limit)));
  return power * (limit >= 5 * power ? 5 : (limit >= 2 * power ? 2 : 1));
}

/// Draws one slice with its title and axis labels. The image is centered in a cell that is large enough for the
/// labels.
class Panel {
 public:
  Panel(const Slice& slice, const Grid& grid, double pixels_per_mm)
      : slice_(slice),
        grid_(grid),
        width_(side(slice.across.axis, pixels_per_mm)),
        height_(side(slice.up.axis, pixels_per_mm)) {}

  Index cell_width() const { return label_width() + std::max(width_, kMinCellWidth); }
  Index cell_height() const { return std::max(height_, kMinCellHeight); }

  /// `left` and `top` are the corner of the cell. The title is drawn above the cell, and the horizontal axis below
  /// it.
  void draw(Canvas& canvas, Index left, Index top, const GreyWindow& window) const {
    left += label_width();
    const Index width = std::max(width_, kMinCellWidth);
    const Index height = cell_height();
    const Index image_left = left + (width - width_) / 2;
    const Index image_top = top + (height - height_) / 2;
    canvas.fill(image_left - 1, image_top - 1, width_ + 2, height_ + 2, kFaintInk);
    for (Index row = 0; row < height_; ++row) {
      for (Index column = 0; column < width_; ++column) {
        canvas.fill(image_left + column, image_top + height_ - 1 - row, 1, 1, window.grey(mean_under(column, row)));
      }
    }
    const double position = unrotated(grid_).position(slice_.index, slice_.index, slice_.index)[slice_.normal];
    canvas.text(left + width / 2, top - kLine,
                fmt::format("{} = {} mm", name_of_axis(slice_.normal), label(position, slice_.normal)), kInk,
                Align::center);

    const Index below = top + height + kGap;
    canvas.text(left, below, edge(slice_.across.axis, -1), kFaintInk);
    canvas.text(left + width / 2, below, name_of_axis(slice_.across.axis), kInk, Align::center);
    canvas.text(left + width, below, edge(slice_.across.axis, 1), kFaintInk, Align::right);
    const Index beside = image_left - kGap;
    const Index lowest = top + height - Canvas::kTextHeight;
    canvas.text(beside, top, edge(slice_.up.axis, 1), kFaintInk, Align::right);
    canvas.text(beside, (top + lowest) / 2, name_of_axis(slice_.up.axis), kInk, Align::right);
    canvas.text(beside, lowest, edge(slice_.up.axis, -1), kFaintInk, Align::right);
  }

 private:
  /// The labels of a rotated grid are in its own frame, which a prime marks.
  std::string name_of_axis(int axis) const {
    return fmt::format("{}{}", "xyz"[axis], is_rotated(grid_) ? "'" : "");
  }
  double extent(int axis) const { return static_cast<double>(grid_.size()[axis]) * grid_.voxel_size()[axis]; }
  Index side(int axis, double pixels_per_mm) const {
    return std::max<Index>(std::lround(extent(axis) * pixels_per_mm), 1);
  }

  /// Formats a coordinate, rounded to a tenth of a voxel or finer.
  std::string label(double mm, int axis) const {
    const double step = std::pow(10, std::floor(std::log10(grid_.voxel_size()[axis])) - 1);
    return fmt::format("{:.7g}", std::round(mm / step) * step + 0.0);
  }
  /// Formats the coordinate of the volume's lower face if `side` is -1, or of its upper face if it is 1.
  std::string edge(int axis, double side) const {
    return label(grid_.center()[axis] + side * extent(axis) / 2, axis);
  }
  Index label_width() const {
    const Index letters = std::max({std::ssize(edge(slice_.up.axis, -1)), std::ssize(edge(slice_.up.axis, 1)),
                                    std::ssize(name_of_axis(slice_.up.axis))});
    return letters * Canvas::kLetterWidth + kGap;
  }

  /// Returns the mean of the samples whose centers lie in a pixel. Along an axis on which the slice is enlarged, it
  /// takes the sample under the pixel's center.
  double mean_under(Index column, Index row) const {
    const auto samples = [](Index pixel, Index pixels, Index count) {
      if (count <= pixels) {
        const Index nearest = (2 * pixel + 1) * count / (2 * pixels);
        return Range{nearest, nearest + 1};
      }
      const auto first_in = [&](Index i) { return (2 * i * count + pixels) / (2 * pixels); };
      return Range{first_in(pixel), first_in(pixel + 1)};
    };
    const Range rows = samples(row, height_, slice_.up.count);
    const Range columns = samples(column, width_, slice_.across.count);
    double sum = 0;
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index j = columns.begin; j < columns.end; ++j) sum += slice_.values[i * slice_.across.count + j];
    }
    return sum / static_cast<double>(rows.size() * columns.size());
  }

  const Slice& slice_;
  const Grid& grid_;
  Index width_;
  Index height_;
};

void draw_scale_bar(Canvas& canvas, Index left, Index top, double pixels_per_mm) {
  const double mm = round_length(0.4 * kLongestSide / pixels_per_mm);
  const Index length = std::lround(mm * pixels_per_mm);
  canvas.fill(left, top + kBarHeight / 2 - 2, length, 4, kInk);
  canvas.text(left + length + kGap, top, fmt::format("{:g} mm", mm), kInk);
}

/// Returns a step that gives the grey scale at least three ticks, or a coarser one if those labels would overlap.
double tick_step(double span) {
  const double fine = round_length(span / 3);
  const Index label_width = (std::ssize(fmt::format("{:g}", fine)) + 1) * Canvas::kLetterWidth;
  return fine / span * kGreyScaleWidth >= static_cast<double>(label_width) ? fine : round_length(span / 1.6);
}

void draw_grey_scale(Canvas& canvas, Index right, Index top, const GreyWindow& window, std::string_view units) {
  canvas.text(right, top, units, kInk, Align::right);
  const Index left = right - std::ssize(units) * Canvas::kLetterWidth - 2 * kGap - kGreyScaleWidth;
  const double span = window.high - window.low;
  canvas.fill(left - 1, top - 1, kGreyScaleWidth + 2, kBarHeight + 2, kInk);
  for (Index x = 0; x < kGreyScaleWidth; ++x) {
    const double value = window.low + span * static_cast<double>(x) / (kGreyScaleWidth - 1);
    canvas.fill(left + x, top, 1, kBarHeight, window.grey(value));
  }
  const double step = tick_step(span);
  for (auto tick = static_cast<Index>(std::ceil(window.low / step));
       static_cast<double>(tick) * step <= window.high; ++tick) {
    const double value = static_cast<double>(tick) * step;
    const Index x = left + std::lround((value - window.low) / span * (kGreyScaleWidth - 1));
    canvas.fill(x, top + kBarHeight, 1, kGap / 2 + 1, kInk);
    canvas.text(x, top + kBarHeight + kGap, fmt::format("{:g}", value), kFaintInk, Align::center);
  }
}

}  // namespace

Canvas draw_preview(const MiddleSlices& slices, std::string_view units, const VoxelEncoding& greys,
                    const NoticeCallback& on_notice) {
  const Grid& grid = slices.grid();
  const double pixels_per_mm = kLongestSide / grid.size().cast<double>().cwiseProduct(grid.voxel_size()).maxCoeff();
  const GreyWindow window(values_in(slices.slices()), value_of_air(units), greys, on_notice);

  std::vector<Panel> panels;
  Index width = kMargin;
  Index cell_height = 0;
  for (const Slice& slice : slices.slices()) {
    const Panel& panel = panels.emplace_back(slice, grid, pixels_per_mm);
    width += panel.cell_width() + kMargin;
    cell_height = std::max(cell_height, panel.cell_height());
  }
  const Index top = kMargin + kLine;
  const Index legend_top = top + cell_height + kLine + kMargin;
  Canvas canvas(width, legend_top + kBarHeight + kLine + kMargin, kPaper);

  Index left = kMargin;
  for (const Panel& panel : panels) {
    panel.draw(canvas, left, top + (cell_height - panel.cell_height()) / 2, window);
    left += panel.cell_width() + kMargin;
  }
  draw_scale_bar(canvas, kMargin, legend_top, pixels_per_mm);
  draw_grey_scale(canvas, width - kMargin, legend_top, window, units);
  return canvas;
}

}  // namespace ctrecon
