#pragma once

// Checks of a few normalized views, which find a scan whose line integrals will be wrong in every view.

#include "scan/preparation.hpp"
#include "scan/sampled_rows.hpp"

namespace ctrecon {

class BeamChecks {
 public:
  /// Reads some rows of a few selected views. The images of `beam` must be cropped as the frames are.
  BeamChecks(const ScanContents& scan, const MeasuredBeam& beam, const Preparation& preparation);

  /// Returns the count at which the detector saturates, or infinity if the samples do not show one.
  float saturation() const { return saturation_; }

  void warn_of_byte_order() const;
  void warn_of_saturation() const;
  /// Warns if parts of the detector are brighter than what was taken for the open beam.
  void warn_of_dim_open_beam() const;
  void warn_of_overfill() const;
  /// Warns if the views all have the same noise. The survey cannot tell that from the views of a round object.
  void warn_of_one_frozen_view() const;
  /// Warns if the scatter that the options describe would be nearly all that some pixels have measured.
  void warn_of_excess_scatter() const;
  /// Warns if the polynomial against beam hardening falls within the range of the line integrals.
  void warn_of_falling_polynomial() const;

 private:
  /// Returns the line integral of the brightest part of a typical view.
  float usual_air() const;

  const ScanContents& scan_;
  const NoticeCallback& on_notice_;
  std::vector<SampledRows> line_integrals_;
  /// For each sampled view, the line integral of its brightest part.
  std::vector<float> air_levels_;
  bool seem_reversed_ = false;
  bool are_noisy_ = false;
  float saturation_ = INFINITY;
  /// This stays 0 if the saturated samples are only air.
  double saturated_fraction_ = 0;
};

}  // namespace ctrecon
