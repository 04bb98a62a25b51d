// The footprint pair on the CPU. This file shares the work among the threads, and converts between the arrays of a
// step and the columns that the SIMD loops take.

#include "cpu/computation.hpp"
#include "cpu/footprint_kernels.hpp"

namespace ctrecon::cpu {
namespace {

/// Transposing this many columns together uses whole cache lines on both sides.
constexpr int kColumnsAtOnce = 16;

std::unique_ptr<float[]> zeroed_floats(Index bytes) { return std::make_unique<float[]>(bytes / kFloatBytes); }

/// The base of the footprint projection and its adjoint.
template <class ConcreteOperation>
class FootprintComputation : public Computation {
 protected:
  FootprintComputation(const ConcreteOperation& operation, const ExecutorSetup& setup)
      : operation_(operation),
        buffers_(setup.buffers),
        threads_(static_cast<int>(setup.device.processors)),
        upright_(zeroed_floats(operation.upright_bytes(setup.buffers))) {}

  /// Calls `compute` for each piece with a function that takes the finished fraction of that piece.
  template <class Compute>
  void for_each_piece(const Box& pixels, const Box& voxels, const Pace& pace, Compute compute) const {
    const std::vector<DetectorPiece> pieces = operation_.pieces_of(pixels, voxels, buffers_);
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const Pace of_piece = [&](double fraction) {
        return pace((static_cast<double>(i) + fraction) / static_cast<double>(pieces.size()));
      };
      if (!compute(pieces[i], of_piece)) return;
    }
  }

  /// Cuts the voxels into bands along y that take a few hundredths of a second each.
  std::vector<Range> bands_of(const DetectorPiece& piece) const {
    constexpr Index kUpdatesPerThread = Index{1} << 26;
    const Index per_line = piece.voxels.x.size() * (piece.voxels.z.size() + 64) * piece.pixels.z.size();
    return cut(piece.voxels.y, round_up(ceil_div(kUpdatesPerThread * threads_, per_line), 8));
  }

  static double fraction_at(Range band, Range all) {
    return static_cast<double>(band.end - all.begin) / static_cast<double>(all.size());
  }

  template <class Function>
  void resample(const Block<const float>& input, const Block<float>& output) const {
    // Views with shifts of their own are resampled one by one. A team of threads for each would cost more than
    // small views take, so all share one.
    std::vector<std::pair<Box, Function>> groups;
    operation_.for_each_resampling(input, output, [&](const Box& box, const Resampling& resampling) {
      groups.push_back({box, {resampling}});
    });
    const Index rows = output.size[1];
#pragma omp parallel for schedule(dynamic, 8) num_threads(threads_)
    for (Index i = 0; i < std::ssize(groups) * rows; ++i) {
      const auto [box, function] = groups[i / rows];
      function(RowSpan{static_cast<int>(box.x.begin), static_cast<int>(box.x.end),
                       static_cast<int>(box.y.begin + i % rows), static_cast<int>(box.z.begin)});
    }
  }

  /// Calls use(view, row, first column, columns, secants) for each group of columns of the layout, with the rows of
  /// one group in order and on one thread.
  template <class Use>
  void for_each_pixel_group(const SecantBatch& batch, Use use) const {
    const ColumnLayout& layout = batch.layout;
#pragma omp parallel for collapse(2) num_threads(threads_)
    for (int view = 0; view < layout.views; ++view) {
      for (int first = 0; first < layout.columns; first += kColumnsAtOnce) {
        for (int row = 0; row < layout.rows; ++row) {
          float secants[kColumnsAtOnce];
          for (int i = 0; i < kColumnsAtOnce; ++i)
            secants[i] = batch.views[view].at(layout.first_column + first + i, layout.first_row + row);
          use(view, row, first, std::min(kColumnsAtOnce, layout.columns - first), secants);
        }
      }
    }
  }

  const ConcreteOperation& operation_;
  const Buffers& buffers_;
  const int threads_;
  const std::unique_ptr<float[]> upright_;
};

/// A thread takes some views, or a band of rows of one view, so no two threads add to the same pixel.
class FootprintProjection final : public FootprintComputation<FootprintForward> {
 public:
  FootprintProjection(const FootprintForward& operation, const ExecutorSetup& setup)
      : FootprintComputation(operation, setup),
        voxel_sums_(zeroed_floats(FootprintForward::running_sum_bytes(buffers_))),
        columns_(zeroed_floats(buffers_.scratch * kFloatBytes)) {}

  void add(const Step& step, const Pace& pace) override {
    const VoxelSums sums{voxel_sums_.get(), step.box};
    sum_along_z(step.input(), sums);
    for_each_piece(step.part.output, step.box, pace, [&](const DetectorPiece& piece, const Pace& of_piece) {
      if (!project(piece, sums, of_piece)) return false;
      if (operation_.resamples()) {
        std::fill_n(upright_.get(), piece.upright.count(), 0.0F);
        add_columns_to({upright_.get(), piece.upright, piece.upright}, piece);
        resample<ResampleToDetector>({upright_.get(), piece.upright, piece.upright}, step.output(piece.pixels));
      } else {
        add_columns_to(step.output(piece.pixels), piece);
      }
      return true;
    });
  }

 private:
  void sum_along_z(const Block<const float>& voxels, const VoxelSums& sums) const {
    const Index stride = voxels.size[2] + 1;
#pragma omp parallel for collapse(2) num_threads(threads_)
    for (int j = 0; j < voxels.size[1]; ++j) {
      for (int first = 0; first < voxels.size[0]; first += kColumnsAtOnce) {
        const int count = std::min(kColumnsAtOnce, voxels.size[0] - first);
        float* const columns = sums.of(voxels.first[0] + first, voxels.first[1] + j);
        for (int i = 0; i < count; ++i) columns[i * stride] = 0;
        for (int k = 0; k < voxels.size[2]; ++k) {
          const float* const line = &voxels.at(first, j, k);
          // The hardware does not prefetch lines that lie a whole slice apart.
          if (k + 8 < voxels.size[2]) __builtin_prefetch(line + 8 * voxels.stride[2]);
          for (int i = 0; i < count; ++i) columns[i * stride + k + 1] = columns[i * stride + k] + line[i];
        }
      }
    }
    // The value after the last column is read with the weight 0, so it must not be an earlier step's NaN.
    sums.values[sums.box.x.size() * sums.box.y.size() * stride] = 0;
  }

  bool project(const DetectorPiece& piece, const VoxelSums& sums, const Pace& pace) const {
    constexpr Index kViewsPerTask = 4;
    const FootprintBatch batch = operation_.footprints_of(piece);
    const ColumnLayout& layout = batch.layout;
    const Index rounds = ceil_div(layout.views, kViewsPerTask * threads_);
    const std::vector<Range> views = cut({0, layout.views}, ceil_div(layout.views, rounds * threads_));
    const Index bands = std::max<Index>(threads_ / std::ssize(views), 1);
    const std::vector<Range> rows =
        cut({0, layout.rows}, round_up(ceil_div(layout.rows, bands), ColumnLayout::kRowGroup));
#pragma omp parallel for num_threads(threads_)
    for (int view = 0; view < layout.views; ++view)
      std::fill_n(columns_.get() + layout.offset(0, view), layout.view_stride, 0.0F);
    for (const Range band : bands_of(piece)) {
#pragma omp parallel for schedule(dynamic) num_threads(threads_)
      for (std::size_t task = 0; task < views.size() * rows.size(); ++task) {
        add_shadows(batch, sums, {piece.voxels.x, band, piece.voxels.z}, views[task / rows.size()],
                    rows[task % rows.size()], columns_.get());
      }
      if (!pace(fraction_at(band, piece.voxels.y))) return false;
    }
    return true;
  }

  void add_columns_to(const Block<float>& pixels, const DetectorPiece& piece) const {
    const SecantBatch batch = operation_.secants_of(piece);
    for_each_pixel_group(batch, [&](int view, int row, int first, int count, const float* secants) {
      const float* const from = columns_.get() + batch.layout.offset(first, view) + row;
      float* const to = &pixels.at(first, row, view);
      for (int i = 0; i < count; ++i) to[i] += secants[i] * from[i * batch.layout.column_stride];
    });
  }

  const std::unique_ptr<float[]> voxel_sums_;
  const std::unique_ptr<float[]> columns_;
};

/// A thread takes one block of voxels at a time, so no two threads add to the same voxel.
class FootprintBackprojection final : public FootprintComputation<FootprintAdjoint> {
 public:
  FootprintBackprojection(const FootprintAdjoint& operation, const ExecutorSetup& setup)
      : FootprintComputation(operation, setup),
        pixel_sums_(zeroed_floats(FootprintAdjoint::running_sum_bytes(setup.device, buffers_))) {}

  void add(const Step& step, const Pace& pace) override {
    for_each_piece(step.box, step.part.output, pace, [&](const DetectorPiece& piece, const Pace& of_piece) {
      const Block<const float> pixels(static_cast<const float*>(step.samples), step.samples_box, piece.pixels);
      if (operation_.resamples()) {
        resample<SpreadToUpright>(pixels, {upright_.get(), piece.upright, piece.upright});
        sum_along_columns({upright_.get(), piece.upright, piece.upright}, piece);
      } else {
        sum_along_columns(pixels, piece);
      }
      return backproject(piece, step, of_piece);
    });
  }

 private:
  void sum_along_columns(const Block<const float>& pixels, const DetectorPiece& piece) const {
    const SecantBatch batch = operation_.secants_of(piece);
    if (batch.layout.columns < ColumnLayout::kLeastColumns)
      std::fill_n(pixel_sums_.get(), batch.layout.count(), 0.0F);
    for_each_pixel_group(batch, [&](int view, int row, int first, int count, const float* secants) {
      const float* const from = &pixels.at(first, row, view);
      for (int i = 0; i < count; ++i) {
        float* const sums = pixel_sums_.get() + batch.layout.offset(first + i, view) + row;
        if (row == 0) sums[0] = 0;
        // The second copy is the element after the last edge, which is read with the weight 0.
        sums[1] = sums[2] = sums[0] + secants[i] * from[i];
      }
    });
  }

  bool backproject(const DetectorPiece& piece, const Step& step, const Pace& pace) const {
    const FootprintBatch batch = operation_.footprints_of(piece);
    const Box& voxels = piece.voxels;
    const std::vector<Range> xs = cut(voxels.x, kCollectedSides[0]);
    const std::vector<Range> zs =
        cut(voxels.z, ceil_div(voxels.z.size(), ceil_div(voxels.z.size(), kCollectedSides[2])));
    for (const Range band : bands_of(piece)) {
      const std::vector<Range> ys = cut(band, kCollectedSides[1]);
#pragma omp parallel for schedule(dynamic) num_threads(threads_)
      for (std::size_t i = 0; i < xs.size() * ys.size() * zs.size(); ++i) {
        const Box block{xs[i / ys.size() % xs.size()], ys[i % ys.size()], zs[i / ys.size() / xs.size()]};
        collect_shadows(batch, pixel_sums_.get(), step.output(block));
      }
      if (!pace(fraction_at(band, voxels.y))) return false;
    }
    return true;
  }

  const std::unique_ptr<float[]> pixel_sums_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const FootprintForward& forward, const ExecutorSetup& setup) {
  return std::make_unique<FootprintProjection>(forward, setup);
}

std::unique_ptr<Computation> make_computation(const FootprintAdjoint& adjoint, const ExecutorSetup& setup) {
  return std::make_unique<FootprintBackprojection>(adjoint, setup);
}

}  // namespace ctrecon::cpu
