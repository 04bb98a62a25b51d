#pragma once

#include "formats/connected_scans.hpp"
#include "jobs/open_scan.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

/// Works as ScanOpening does, for a single scan or for a stack. A stack comes from ScanOptions::stacked_scans, or
/// from a SkyScan log of connected scans. Each of its members is opened and measured on its own.
class StackOpening {
 public:
  /// Throws InputError if the files and the options do not describe a scan. For `earlier`, see ScanOpening.
  /// `others` are further members of the stack, before those that the options name.
  StackOpening(const ScanSource& source, ScanOptions options, const StackOpening* earlier = nullptr,
               std::vector<ScanSource> others = {});

  /// Returns the scan as its files and the options describe it. If the step is yet to be found, a typical one
  /// stands in for it, which serves only to estimate the size of a job.
  const Scan& as_given() const { return as_given_.value(); }
  /// Returns whether measured() will find the step of a stack.
  bool finds_step() const { return openings_.size() > 1 && !options_.stack_step; }
  bool has_estimates() const;
  Scan measured(const Purpose& purpose = {}) const;

 private:
  void open_member(const ScanSource& source, std::optional<Index> sub_scan);
  std::vector<double> found_steps(const std::vector<StackMember>& members, const NoticeCallback& on_notice) const;

  const ScanOptions options_;
  const ConnectedScans connected_;
  std::vector<ScanOpening> openings_;
  std::vector<std::string> names_;
  std::optional<Scan> as_given_;
};

}  // namespace ctrecon
