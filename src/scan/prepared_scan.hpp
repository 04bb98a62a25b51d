#pragma once

#include "corrections/corrected_source.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

/// A scan after the pass before the loop, ready to be a job's source.
class PreparedScan {
 public:
  enum class For {
    fdk,         ///< whose devices normalize and repair, unless there is more to do
    solver,      ///< line integrals, repaired
    linear_map,  ///< the same, but samples that were line integrals already are not repaired unless they are
                 ///< corrected
  };

  /// Throws InputError.
  PreparedScan(const Scan& scan, For use, const Preparation& preparation);

  const Source& source() const { return corrected_ ? *corrected_ : *frames_; }
  /// Not for FDK.
  const CorrectedSource& corrected() const { return corrected_.value(); }
  /// What is left for the devices.
  Normalization take_normalization() { return std::move(normalization_); }
  /// Call it after the job.
  void notify_of_findings() const;

  /// What FDK's source will be like. It reads no pixels.
  static Storage storage_for_fdk(const Scan& scan);

 private:
  std::shared_ptr<const Source> frames_;
  std::optional<CorrectedSource> corrected_;
  Normalization normalization_;
  NoticeCallback on_notice_;
  std::function<void(const NoticeCallback&)> after_reading_;
};

}  // namespace ctrecon
