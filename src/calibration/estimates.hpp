#pragma once

#include <optional>
#include <string>
#include <vector>

#include "corrections/ring_search.hpp"
#include "scan/correction_options.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {

/// The result of estimating a scan's corrections.
struct EstimatedCorrections {
  /// The options as they would be given to get the same volume, with a value or "off" in place of each estimate
  /// that a number can express.
  Corrections options;
  Estimates tables{};
  /// One sentence for the user about each estimate.
  std::vector<std::string> findings{};
};

/// Returns the options without the corrections that are yet to be estimated. The axis and the motion are found with
/// these, because the estimates need both.
Corrections without_estimates(Corrections options);

/// The reduced copies of a scan from which everything that is `auto` is estimated. They are read in one pass.
class SampledScan {
 public:
  /// `given` are the options as the user gave them. If `for_axis` is set, the pass also makes that copy for the
  /// calibration. Throws InputError if the copies do not fit the host's memory.
  SampledScan(Scan scan, Corrections given, std::optional<Reduction> for_axis, StopToken stop);

  /// Hands over the copy for the calibration.
  std::vector<float> take_axis_copy() { return std::move(copies_[kAxis].values); }
  /// Makes the estimates, in the order in which the corrections apply. `geometry` is that of the scan after any
  /// calibration. Call it once.
  EstimatedCorrections estimate(const Geometry& geometry);

 private:
  enum Use { kAxis, kRings, kHardening, kMetal, kUses };

  struct Copy {
    std::optional<Reduction> reduction;
    std::vector<float> values;
  };

  void estimate_outliers();
  void estimate_rings(const Geometry& geometry);
  void estimate_beam_hardening(const Geometry& geometry);
  void estimate_metal(const Geometry& geometry);
  void read_copies();
  Index bytes_for_metal(const Geometry& geometry) const;
  /// Throws InputError unless the estimates may take so many bytes of host memory.
  void check_memory(Index needed) const;
  /// Hands over a copy, with the corrections that have been settled so far.
  ReducedScan corrected_copy(Use use, const Geometry& geometry);

  const Scan scan_;
  const ScanContents& contents_;
  const WantedEstimates wanted_;
  const StopToken stop_;
  const PreparedScan prepared_;
  /// The options in force. Unlike those of the result, they include what a scanner's file says.
  Corrections in_force_;
  EstimatedCorrections result_;
  std::optional<CorrectedSource> before_rings_;
  std::optional<RingSearch> ring_search_;
  std::array<Copy, kUses> copies_;
  /// The host memory of the flats and of the tables against rings.
  Index table_bytes_ = 0;
};

}  // namespace ctrecon
