#pragma once

#include <cuda_runtime_api.h>

#include "base/sample_type.hpp"
#include "fdk/extension.hpp"
#include "fdk/kernel.hpp"
#include "fdk/pixel.hpp"
#include "packed_views.hpp"

namespace ctrecon::cuda {

/// One pass of the filter over a batch. Each transform holds two rows of a view, as its real and imaginary parts;
/// pairs are numbered through the batch, view by view.
struct RowPairs {
  float2* values;  ///< [transform][length]
  int length;
  int transforms;
  int rows;          ///< of each view
  Index first_pair;  ///< in transform 0
  Index end_pair;    ///< of the batch
};

/// A batch as it was read.
struct RawViews {
  const void* samples;  ///< column 0 of the first view's first row that was read
  SampleType type;
  Index view_stride;  ///< samples
  int columns;
  int rows_read;
  int rows_before;   ///< those read before the first that is filtered
  int first_column;  ///< counted from middle_index()
  int first_row;
  bool unfiltered;  ///< the samples are float32, and are only weighted, and that as for Operation::unmatched
  bool take_log;
  float dark;
  float gain;
  const float* dark_image;  ///< of the rows read, or null
  const float* gain_image;
  unsigned long long* non_finite;  ///< a count for each filtered row
  Redundancy redundancy;
  Extension extension;
  ViewWeights weights[kMaxLayers];
};

/// Where filtered rows go: a layered surface of floats, or else the other two, as in FilteredRows.
struct FilterOutput {
  cudaSurfaceObject_t surface = 0;
  float* values = nullptr;
  Spread* spreads = nullptr;
};

struct TextureWindow {
  FilterOutput output;
  int width;
  int height;
  int first_row;  ///< the texture's row for the batch's first
  int first_column[kMaxLayers];
};

/// Each enqueues one kernel.
void load_weighted_rows(const RawViews& views, const RowPairs& pairs, cudaStream_t stream);
void multiply_by_spectrum(const float* spectrum, const RowPairs& pairs, cudaStream_t stream);
void store_filtered_rows(const RowPairs& pairs, const TextureWindow& window, cudaStream_t stream);

}  // namespace ctrecon::cuda
