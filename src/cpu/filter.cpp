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

/// This wrapper is flattened, because GCC would otherwise call the logarithm and leave the loops scalar.
template <class Sample>
[[gnu::flatten]] BadSamples line_integrals(const SampleBand<Sample>& band, int index, const Row& row) {
  return band.line_integrals(index, row.values);
}

/// Fills `row` with one weighted detector row, ready for the filter. Returns the counts of its bad samples.
template <class Sample>
BadSamples prepare_row(const FdkTables& tables, const Step& step, Index view, Index index, const Row& row) {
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
  const BadSamples bad = line_integrals(band, row_in_band, row);
  (tables.circle_of(view).redundancy.arc > 0 ? extend_and_weight<true> : extend_and_weight<false>)(tables, view,
                                                                                                   row);
  return bad;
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
  const Index stride = filtered.column_stride();
  // Taking four consecutive bands keeps two threads out of each other's cache lines.
#pragma omp parallel for schedule(dynamic, 4) num_threads(convolvers_.size())
  for (Index band = 0; band < bands * batch.views.size(); ++band) {
    const Index layer = band / bands;
    const Index view = batch.views.begin + layer;
    const Index row = rows.begin + kCpuTransformRows * (band % bands);
    const Index row_count = std::min(kCpuTransformRows, rows.end - row);

    Convolver& convolver = convolvers_[omp_get_thread_num()];
    std::ranges::fill(convolver.rows(), 0.0F);
    for (Index i = 0; i < row_count; ++i) {
      const Row own{&convolver.rows()[i * tables.fft_length], tables.fft_length,
                    static_cast<float>(row + i - middle_index(fdk_.scan.y))};
      const BadSamples bad = with_sample_type(sample_type_, [&]<class Sample>(Sample) {
        return prepare_row<Sample>(tables, step, view, row + i, own);
      });
      for (int kind = 0; kind < kBadSampleKinds; ++kind) {
        if (bad.by_kind[kind] > 0) std::atomic_ref(bad_samples_[row + i].by_kind[kind]) += bad.by_kind[kind];
      }
    }
    convolver.transpose();
    if (tables.filters) convolver.filter();

    const float* const columns = convolver.columns().data();
    float* out = filtered.origin() + layer * filtered.view_stride() + row - batch.first_row;
    const bool repeats_first = row == rows.begin && step.part.window_rows.begin < rows.begin;
    const bool repeats_last = row + row_count == rows.end && step.part.window_rows.end > rows.end;
    for (Index x = 0; x < filtered.width(); ++x, out += stride) {
      const Index column = batch.first_column[layer] + x;
      const float* const values = columns + kCpuTransformRows * (column < 0 ? column + tables.fft_length : column);
      // With a constant size, the compiler inlines the copy.
      if (row_count == kCpuTransformRows) {
        std::memcpy(out, values, kCpuTransformRows * sizeof(float));
      } else {
        std::copy_n(values, row_count, out);
      }
      if (repeats_first) out[-1] = values[0];
      if (repeats_last) out[row_count] = values[row_count - 1];
    }
  }
}

}  // namespace ctrecon::cpu
