#include "cpu/filter.hpp"

#include <omp.h>

namespace ctrecon::cpu {
namespace {

/// Writes one weighted row to every second float of `out`.
template <class Sample>
bool prepare_row(const FdkTables& tables, const Sample* samples, Index view, Index row, float* out) {
  const Normalization& normalization = tables.normalization;
  const Box& scan = tables.job.scan;
  const auto columns = static_cast<int>(scan.x.size());
  const ViewWeights weights = tables.weights[view];
  const auto middle_column = static_cast<int>(middle_index(scan.x));
  const auto from_middle_row = static_cast<float>(row - middle_index(scan.y));
  if (tables.job.operation == Operation::unmatched) {
    for (int column = 0; column < columns; ++column) {
      out[2 * Index{column}] =
          static_cast<float>(samples[column]) *
          weights.unfiltered_weight(static_cast<float>(column - middle_column), from_middle_row);
    }
    return false;
  }
  const bool has_images = !normalization.gain_image.empty();
  bool non_finite = false;
  for (Index column = 0; column < columns; ++column) {
    const Index pixel = row * columns + column;
    out[2 * column] = line_integral(static_cast<float>(samples[column]), normalization.take_log,
                                    has_images ? normalization.dark_image[pixel] : normalization.dark,
                                    has_images ? normalization.gain_image[pixel] : normalization.gain, non_finite);
  }
  const Redundancy redundancy = tables.redundancy;
#pragma omp simd
  for (int column = 0; column < columns; ++column) {
    out[2 * Index{column}] *=
        weights.weight(static_cast<float>(column - middle_column), from_middle_row, redundancy);
  }
  return non_finite;
}

}  // namespace

RowFilter::RowFilter(const FdkTables& tables, Index threads) : tables_(tables) {
  for (Index i = 0; i < threads; ++i) convolvers_.emplace_back(tables.spectrum);
}

bool RowFilter::apply(const void* samples, Range rows, const Batch& batch, FilteredViews& filtered) {
  const Job& job = tables_.job;
  const Box window{job.scan.x, rows, batch.views};
  const Index pairs = ceil_div(rows.size(), 2);
  const Index stride = filtered.column_stride();
  bool non_finite = false;
  // Sixteen pairs in a row keep two threads out of each other's cache lines.
#pragma omp parallel for schedule(dynamic, 16) num_threads(convolvers_.size()) reduction(|| : non_finite)
  for (Index pair = 0; pair < pairs * batch.views.size(); ++pair) {
    const Index layer = pair / pairs;
    const Index view = batch.views.begin + layer;
    const Index row = rows.begin + 2 * (pair % pairs);
    const Index row_count = std::min<Index>(2, rows.end - row);

    Convolver& convolver = convolvers_[omp_get_thread_num()];
    const std::span<std::complex<float>> both = convolver.rows();
    std::ranges::fill(both, 0.0F);
    for (Index i = 0; i < row_count; ++i) {
      non_finite |= with_sample_type(job.source.type, [&]<class Sample>(Sample) {
        return prepare_row(tables_, static_cast<const Sample*>(samples) + window.offset(0, row + i, view), view,
                           row + i, reinterpret_cast<float*>(both.data()) + i);
      });
    }
    if (job.operation == Operation::fdk) convolver.apply();

    float* out = filtered.origin() + layer * filtered.view_stride() + row - batch.first_row;
    for (Index x = 0; x < filtered.width(); ++x, out += stride) {
      const Index column = batch.first_column[layer] + x;
      const std::complex<float> value = both[column < 0 ? column + job.fft_length : column];
      out[0] = value.real();
      if (row_count == 2) out[1] = value.imag();
    }
  }
  return non_finite;
}

}  // namespace ctrecon::cpu
