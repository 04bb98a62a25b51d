#pragma once

#include "ctrecon/resident_scan.hpp"
#include "viewer/settings.hpp"

namespace ctrecon::viewer {

/// A resident scan together with the settings that the page is tuning. Use it in one thread at a time.
class TunedScan {
 public:
  /// Opens the scan and filters it. `on_progress` can stop that, and every later call.
  TunedScan(const Setup& setup, ProgressCallback on_progress);

  /// Applies the page's changes; see Settings::change(). If it throws, the settings stay as they were.
  void change(const Json& changes);

  const Settings& settings() const { return settings_; }
  /// Returns all that the page shows of the scan and its settings.
  const Json& state() const { return state_; }
  Index revision() const { return revision_; }
  const Grid& grid() const { return grid_.value(); }
  /// Returns the field of view on a grid that is turned as the volume is.
  const Grid& surroundings() const { return surroundings_.value(); }
  /// Returns the scan under the present settings.
  ResidentScan& resident();
  /// Returns the seconds that the planner expects for the whole job.
  double expected_seconds();

 private:
  FdkOptions with_callbacks(FdkOptions method) const;
  void apply(Settings settings);
  Json describe(const std::vector<std::string>& notices) const;

  const ProgressCallback on_progress_;
  const std::function<void(const Output&)> check_output_;
  Settings settings_;
  FdkArguments arguments_;
  ResidentScan resident_;
  /// This is false while the resident scan has the options of a change that was refused or cancelled.
  bool follows_settings_ = true;
  std::optional<Grid> grid_;
  std::optional<Grid> surroundings_;
  Index revision_ = 0;
  Json state_;
};

}  // namespace ctrecon::viewer
