#pragma once

#include "ctrecon/resident_scan.hpp"
#include "jobs/stack_opening.hpp"
#include "resident/kept_views.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {

/// The part of a resident scan that lies on the host: the scan under one set of options, binned until it fits the
/// devices, with its estimates made and its stages prepared.
class FittedScan {
 public:
  /// `earlier` is the same scan under other options, or null. What it has read from the files is used again where
  /// the options allow. Throws InputError, or Cancelled if ScanOptions::on_progress asks to stop.
  FittedScan(const std::filesystem::path& path, const ScanOptions& options, const KeptViews& devices,
             const FittedScan* earlier);

  /// Returns whether these options would give this scan again.
  bool is_result_of(const ScanOptions& options) const;
  /// See the functions of ResidentScan with the same names.
  const ScanOptions& scan_options() const { return resolved_; }
  const Scan& scan() const { return scan_.value(); }
  const Geometry& geometry() const { return geometry_.value(); }
  Index binning() const { return binning_; }
  const FrameLayout& layout() const { return layout_; }

  const PreparedScan& prepared() const { return prepared_.value(); }
  /// Returns the scan without binning(), as its files and the options describe it before any estimate.
  const Scan& unbinned_scan() const { return given_opening_.value().as_given(); }
  /// If two scans have the same such key, their stored samples are the same.
  const std::string& key_of_samples() const { return key_of_samples_; }
  /// If two scans have the same such key, their corrected line integrals are the same.
  const std::string& key_of_line_integrals() const { return key_of_line_integrals_; }
  /// Returns the notices of opening and preparing the scan.
  const std::vector<std::string>& notices() const { return *notices_; }
  /// Returns the notices about holes and blank frames. Call it after a step has read prepared().source().
  std::vector<std::string> findings() const;

 private:
  void open(const std::filesystem::path& path, ScanOptions options, const KeptViews& devices,
            const FittedScan* earlier);
  /// A calibration does not run again once its result stands among the options, but its warnings hold for as long
  /// as the geometry and the frames stay the same.
  void inherit_warnings_of(const FittedScan& earlier);
  void prepare(const ProgressCallback& on_progress, const FittedScan* earlier);
  NoticeCallback collector() const;

  std::shared_ptr<std::vector<std::string>> notices_ = std::make_shared<std::vector<std::string>>();
  std::string key_of_given_options_;
  /// The first opening has the caller's options. The second has the further binning too, and is the one measured.
  std::optional<StackOpening> given_opening_;
  std::optional<StackOpening> measured_opening_;
  /// The search for bad frames and the estimates gave these notices. A later scan may inherit their warnings.
  std::vector<std::string> measuring_notices_;
  Index binning_ = 1;
  /// `resolved_` holds the caller's options, in which each estimate is replaced by its result.
  ScanOptions resolved_;
  /// `in_force_` adds the binning with which the scan fits the devices.
  ScanOptions in_force_;
  std::optional<Scan> scan_;
  std::optional<Geometry> geometry_;
  std::string key_of_samples_;
  std::string key_of_line_integrals_;
  /// A later scan with the same key takes over the flat field, or the means from which rings are estimated.
  std::shared_ptr<KeptNormalization> normalization_;
  std::string key_of_normalization_;
  std::shared_ptr<std::vector<float>> ring_means_;
  std::string key_of_ring_means_;
  std::optional<PreparedScan> prepared_;
  FrameLayout layout_;
};

}  // namespace ctrecon
