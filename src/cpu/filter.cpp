#include "cpu/filter.hpp"

#include <omp.h>

#include <atomic>
#include <cstring>

#include "corrections/repair.hpp"

namespace ctrecon::cpu {
namespace {

/// One detector row in the FFT's buffer, padded with zeros to `length`.
struct Row {
  float* values;
  Index length;
  float from_middle_row;

  /// The convolution is circular, so negative columns lie at the end of the buffer.
  float& operator[](int column) const { return values[column < 0 ? column + length : column]; }
};

template <bool kShort>
void extend_and_weight(const FdkTables& tables, Index view, const Row& row) {
  const auto columns = static_cast<int>(tables.perspective.detector_columns.size());
  const auto middle_column = static_cast<int>(middle_index(tables.perspective.detector_columns));
  const ViewWeights weights = tables.weights[view];
  const Redundancy redundancy = tables.circle_of(view).redundancy;
  ProbeSums sums{};
#pragma GCC unroll 64
  for (int probe = 0; probe < kProbes; ++probe) sums.add(probe, row[probe_column(probe, columns)]);

  // Weights the columns from `begin` to `end`. `values` points at column `begin`.
  const auto weigh = [&](int begin, int end, float* values, auto line_integral) {
    const float from_middle_row = row.from_middle_row;
#pragma omp simd
    for (int i = 0; i < end - begin; ++i) {
      values[i] =
          line_integral(begin + i, values[i]) *
          weights.weight<kShort>(static_cast<float>(begin + i - middle_column), from_middle_row, redundancy);
    }
  };
  const Tail before = tables.extension.tail(sums, 0);
  const Tail after = tables.extension.tail(sums, 1);
  const auto count = [](const Tail& tail) { return std::max(static_cast<int>(std::ceil(tail.length)) - 1, 0); };
  weigh(0, columns, &row[0], [](int /*column*/, float value) { return value; });
  weigh(-count(before), 0, &row[-count(before)],
        [before](int column, float) { return before.at(static_cast<float>(-column)); });
  weigh(columns, columns + count(after), &row[columns],
        [after, columns](int column, float) { return after.at(static_cast<float>(column - columns + 1)); });
}

/// Fills `row` with the line integrals of one detector row, or with its weighted samples if it is not to be
/// filtered. Returns the counts of its bad samples.
template <class Sample>
BadSamples read_row(const FdkTables& tables, const Step& step, Index view, Index index, const Row& row) {
  const SampleBand<Sample> band = tables.normalization.band(
      static_cast<const Sample*>(step.samples) + step.samples_box.offset(0, step.box.y.begin, view), step.box.y,
      step.box.x.size());
  const auto row_in_band = static_cast<int>(index - step.box.y.begin);
  if (!tables.filters) {
    const auto middle_column = static_cast<int>(middle_index(step.box.x));
    for (int column = 0; column < band.columns; ++column) {
      row[column] =
          static_cast<float>(band.samples[Index{row_in_band} * band.columns + column]) *
          tables.weights[view].unfiltered_weight(static_cast<float>(column - middle_column), row.from_middle_row);
    }
    return {};
  }
  return band.line_integrals(row_in_band, row.values);
}

/// Calls `function`, with all its calls inlined. GCC would otherwise call the logarithm and leave the loops scalar.
[[gnu::flatten]] void run_vectorized(const auto& function) { function(); }

#ifdef __x86_64__
/// This variant has no fused multiply-add, and so gives the same bits as the other.
[[gnu::flatten, gnu::target("avx2")]] void run_with_avx2(const auto& function) { function(); }
#endif

/// Fills `row` with one weighted detector row, ready for the filter. Returns the counts of its bad samples.
BadSamples prepare_row(const FdkTables& tables, const Step& step, SampleType type, Index view, Index index,
                       const Row& row) {
  const auto run = [](const auto& function) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) return run_with_avx2(function);
#endif
    run_vectorized(function);
  };
  BadSamples bad;
  with_sample_type(
      type, [&]<class Sample>(Sample) { run([&] { bad = read_row<Sample>(tables, step, view, index, row); }); });
  if (!tables.filters) return bad;
  if (tables.circle_of(view).redundancy.arc > 0) {
    run([&] { extend_and_weight<true>(tables, view, row); });
  } else {
    run([&] { extend_and_weight<false>(tables, view, row); });
  }
  return bad;
}

/// Copies a band of `count` rows from the convolver into one view, from the texture's row `first` on. The band's
/// even rows are the convolver's first half, and its odd rows the second.
void store_band(const Convolver& convolver, Index fft_length, Index first_column, Index first, Index count,
                float* view, const FilteredViews& filtered) {
  const Index offsets[]{filtered.row_offset(first), filtered.row_offset(first + 1)};
  const Index stride = filtered.column_stride();
  for (Index x = 0, width = filtered.width(); x < width; ++x, view += stride) {
    const Index column = first_column + x;
    const float* values = convolver.columns() + kCpuTransformRows * (column < 0 ? column + fft_length : column);
    for (Index half = 0; half < 2; ++half, values += Convolver::kHalfRows) {
      // With a constant size, the compiler inlines the copy.
      if (count == kCpuTransformRows) {
        std::memcpy(view + offsets[half], values, Convolver::kHalfRows * sizeof(float));
      } else {
        std::copy_n(values, (count + 1 - half) / 2, view + offsets[half]);
      }
    }
  }
}

void copy_row(Index from, Index to, float* view, const FilteredViews& filtered) {
  for (Index x = 0; x < filtered.width(); ++x, view += filtered.column_stride())
    view[filtered.row_offset(to)] = view[filtered.row_offset(from)];
}

}  // namespace

RowFilter::RowFilter(const FdkOperation& fdk, SampleType sample_type, Index threads)
    : fdk_(fdk), sample_type_(sample_type), bad_samples_(fdk.scan.y.size()), passes_(fdk.scan) {
  for (Index i = 0; i < threads; ++i) convolvers_.emplace_back(fdk.tables.spectrum);
}

RowCounts RowFilter::take_bad_samples() {
  RowCounts counts(bad_samples_, passes_.take());
  std::ranges::fill(bad_samples_, BadSamples{});
  return counts;
}

void RowFilter::apply(const Step& step, const Batch& batch, FilteredViews& filtered) {
  const FdkTables& tables = fdk_.tables;
  const Range rows = step.part.rows;
  passes_.note(step);
  const Index bands = ceil_div(rows.size(), kCpuTransformRows);
  // Taking four consecutive bands keeps two threads out of each other's cache lines.
#pragma omp parallel for schedule(dynamic, 4) num_threads(convolvers_.size())
  for (Index band = 0; band < bands * batch.views.size(); ++band) {
    const Index layer = band / bands;
    const Index view = batch.views.begin + layer;
    const Index row = rows.begin + kCpuTransformRows * (band % bands);
    const Index row_count = std::min(kCpuTransformRows, rows.end - row);

    Convolver& convolver = convolvers_[omp_get_thread_num()];
    for (Index half = 0; half < 2; ++half) {
      for (Index i = 0; i < Convolver::kHalfRows; ++i) {
        const std::span<float> values = convolver.row(i);
        std::ranges::fill(values, 0.0F);
        const Index own = row + 2 * i + half;
        if (own >= rows.end) continue;
        const BadSamples bad =
            prepare_row(tables, step, sample_type_, view, own,
                        {values.data(), tables.fft_length, static_cast<float>(own - middle_index(fdk_.scan.y))});
        for (int kind = 0; kind < kBadSampleKinds; ++kind) {
          if (bad.by_kind[kind] > 0) std::atomic_ref(bad_samples_[own].by_kind[kind]) += bad.by_kind[kind];
        }
      }
      convolver.take_rows(half);
    }
    if (tables.filters) convolver.filter();

    float* const pixels = filtered.origin() + layer * filtered.view_stride();
    const Index first = row - batch.first_row;
    store_band(convolver, tables.fft_length, batch.first_column[layer], first, row_count, pixels, filtered);
    if (row == rows.begin && step.part.window_rows.begin < rows.begin) copy_row(first, first - 1, pixels, filtered);
    if (row + row_count == rows.end && step.part.window_rows.end > rows.end)
      copy_row(first + row_count - 1, first + row_count, pixels, filtered);
  }
}

}  // namespace ctrecon::cpu
