#pragma once

#include <cuda_runtime_api.h>

#include "base/sample_type.hpp"
#include "corrections/repair.hpp"
#include "fdk/extension.hpp"
#include "fdk/kernel.hpp"
#include "fdk/pixel.hpp"
#include "packed_views.hpp"

namespace ctrecon::cuda {

/// One pass of the filter over a batch. Each transform holds a pair of rows of one view, as its real and imaginary
/// parts. The pairs are numbered through the whole batch, view by view.
struct RowPairs {
  float2* values;  ///< [transform][length]
  int length;
  int transforms;
  int rows;          ///< the number of rows in each view
  Index first_pair;  ///< the pair that transform 0 holds
  Index end_pair;    ///< the number of pairs in the batch
};

/// A batch of views as they were read, and all that is needed to turn them into weighted line integrals.
struct RawViews {
  const void* samples;  ///< column 0 of the first view's first row that was read
  SampleType type;
  Index view_stride;  ///< samples from one view to the next
  int columns;
  int rows_read;
  int rows_before;   ///< rows that were read before the first filtered row
  int first_column;  ///< counted from middle_index()
  int first_row;
  /// The opposite of FdkTables::filters. If it is set, the samples are float32.
  bool unfiltered;
  SampleScale scale;
  const float* dark_image;  ///< the rows that were read, or null
  const float* gain_image;
  unsigned long long* bad_samples;  ///< the counts, as [filtered row][BadSample]
  Redundancy redundancy;
  Extension extension;
  ViewWeights weights[kMaxLayers];
};

/// The place for filtered rows. It is either a layered surface of floats, or `values` and `peak_ranges` as in
/// FilteredRows.
struct FilterOutput {
  cudaSurfaceObject_t surface = 0;
  float* values = nullptr;
  PeakRange* peak_ranges = nullptr;
};

struct TextureWindow {
  FilterOutput output;
  int width;
  int height;
  int first_row;  ///< the texture's row that takes the first filtered row
  /// With `repeats_first`, the texture's row before the first filtered row gets a copy of it. With `repeats_last`,
  /// the row after the last filtered row gets a copy of that one.
  bool repeats_first;
  bool repeats_last;
  int first_column[kMaxLayers];
};

/// These are the filter's steps before, between and after the two FFTs. Each enqueues one kernel.
void load_weighted_rows(const RawViews& views, const RowPairs& pairs, cudaStream_t stream);
void multiply_by_spectrum(const float* spectrum, const RowPairs& pairs, cudaStream_t stream);
void store_filtered_rows(const RowPairs& pairs, const TextureWindow& window, cudaStream_t stream);

}  // namespace ctrecon::cuda
