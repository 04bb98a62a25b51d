#pragma once

#include "cpu/convolver.hpp"
#include "cpu/filtered_views.hpp"
#include "fdk/batch.hpp"
#include "fdk/tables.hpp"

namespace ctrecon::cpu {

/// Normalizes, weights and ramp-filters whole rows.
class RowFilter {
 public:
  RowFilter(const FdkTables& tables, Index threads);

  /// `samples` holds the batch's views, these rows and all columns. Returns whether any sample was not finite.
  bool apply(const void* samples, Range rows, const Batch& batch, FilteredViews& filtered);

 private:
  const FdkTables& tables_;
  std::vector<Convolver> convolvers_;
};

}  // namespace ctrecon::cpu
