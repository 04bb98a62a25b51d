#pragma once

// The survey is a quick look at every view, flat and dark, which finds the frames that cannot be right.

#include <string>
#include <vector>

#include "base/stop_token.hpp"
#include "scan/bad_frames.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

class Survey {
 public:
  /// Surveys a scan in files, and warns of the frames that will be left out. With `keeps_views`, it looks only at
  /// the flats and darks.
  Survey(const ScanContents& scan, bool keeps_views, const NoticeCallback& on_notice, const StopToken& stop);

  /// Returns the scan without its bad frames. `scan` must have the frames that were surveyed, but its geometry may
  /// have been calibrated since.
  ScanContents applied_to(ScanContents scan) const;

 private:
  void look_at(const ScanContents& scan, bool keeps_views, const NoticeCallback& on_notice, const StopToken& stop);

  /// Each list is empty if its frames were not surveyed.
  std::vector<FrameFault> views_;
  std::vector<FrameFault> flats_;
  std::vector<FrameFault> darks_;
  /// See ScanContents::refusal.
  std::string refusal_;
};

/// Returns ascending numbers as text for a message, such as "3, 4, 20 to 29".
std::string list_of_numbers(const std::vector<Index>& numbers);

}  // namespace ctrecon
