// Decides which steps of a resident scan must run again. Each step remembers what its array was made from.

#include "ctrecon/resident_scan.hpp"

#include "base/if_readable.hpp"
#include "base/notice.hpp"
#include "devices/host.hpp"
#include "fdk/ramp.hpp"
#include "options/hounsfield.hpp"
#include "options/option_values.hpp"
#include "resident/fitted_scan.hpp"
#include "resident/raw_frames.hpp"
#include "resident/voxel_finish.hpp"
#include "scan/coarse_voxels.hpp"

namespace ctrecon {
namespace {

using Notices = std::vector<std::string>;

NoticeCallback collecting_in(Notices& notices) {
  notices.clear();
  return [&notices](std::string_view notice) { notices.emplace_back(notice); };
}

std::string key_of_method(const FdkOptions& options) {
  return options_as_key(options, [](const OptionValue& option) { return option.group == OptionGroup::method; });
}

/// The mask and the units apply after the backprojection, so the filtered views do not depend on them.
std::string key_of_filter(FdkOptions options) {
  options.mask = Mask::none;
  options.hounsfield.reset();
  return key_of_method(options);
}

}  // namespace

class ResidentScan::State {
 public:
  State(std::filesystem::path path, const FdkOptions& options)
      : path_(std::move(path)),
        host_memory_(options.host_memory),
        views_(options.devices, options.host_memory, collecting_in(device_notices_)) {}

  const FittedScan& fitted() const { return *fitted_; }
  const KeptViews& views() const { return views_; }
  StopToken stop() const { return StopToken::at_start(options_.on_progress); }

  void update(ScanOptions scan_options, const FdkOptions& options) {
    // Wrong Hounsfield values and a wrong cutoff are refused first, so that the scan stays as it was.
    hounsfield_rescaling(options.hounsfield);
    check_filter(options);
    const bool files_are_known = fitted_ && if_readable([&] { return check_files(), true; });
    if (!files_are_known || !fitted_->is_result_of(scan_options)) {
      if (options.on_progress) scan_options.on_progress = options.on_progress;
      if (scan_options.host_memory == 0) scan_options.host_memory = host_memory_;
      auto fitted =
          std::make_unique<FittedScan>(path_, scan_options, views_, files_are_known ? fitted_.get() : nullptr);
      file_notices_.clear();
      if (fitted_ && !files_are_known) file_notices_ = {"the scan's files have changed, so they were read again"};
      fitted_ = std::move(fitted);
      if (!files_are_known || key_of_loaded_ != fitted_->key_of_samples()) forget_samples();
      if (key_of_corrected_ != fitted_->key_of_line_integrals()) forget_line_integrals();
      forget_grid();
    }
    if (key_of_method(options) != key_of_method(options_)) forget_grid();
    options_ = options;
    announce();
  }

  Array reconstruct(const Grid& grid, const SteppedBox& voxels) {
    const FdkOperation& fdk = operation_for(grid);
    correct();
    const Geometry& geometry = fitted_->scan().geometry();
    if (key_of_filtered_ != key_of_filter(options_) || filtered_geometry_ != geometry) {
      key_of_filtered_.clear();
      views_.filter(fdk, stop());
      key_of_filtered_ = key_of_filter(options_);
      filtered_geometry_ = geometry;
    }
    announce();
    Array values = views_.backproject(fdk.tables, voxels, stop());
    finish_voxels(fdk, grid, ScanContents::of(fitted_->scan()).metal().get(), voxels, values);
    return values;
  }

  Array line_integrals(const SteppedBox& pixels) {
    correct();
    announce();
    return views_.line_integrals(pixels);
  }

  Notices notices() const {
    Notices all;
    for (const Notices* step : {&device_notices_, &file_notices_, &fitted_->notices(), &reading_notices_,
                                &correction_notices_, &grid_notices_}) {
      for (const std::string& notice : *step) {
        if (std::ranges::count(all, notice) == 0) all.push_back(notice);
      }
    }
    return all;
  }

 private:
  void check_files() const { ScanContents::of(fitted_->scan()).file_states.check_unchanged(); }

  void forget_samples() {
    key_of_loaded_.clear();
    reading_notices_.clear();
    forget_line_integrals();
  }

  void forget_line_integrals() {
    key_of_corrected_.clear();
    correction_notices_.clear();
    key_of_filtered_.clear();
  }

  void forget_grid() {
    grid_.reset();
    grid_notices_.clear();
  }

  void correct() {
    const Source& source = fitted_->prepared().source();
    const Shape shape = fitted_->scan().geometry().shape();
    const auto after_reading = [&] {
      check_files();
      reading_notices_ = fitted_->findings();
    };
    if (key_of_loaded_.empty()) {
      has_samples_ = views_.load(source, shape, stop());
      if (has_samples_) after_reading();
      key_of_loaded_ = fitted_->key_of_samples();
    }
    if (!key_of_corrected_.empty()) return;
    views_.correct(source, shape, has_samples_, collecting_in(correction_notices_), stop());
    if (!has_samples_) after_reading();
    key_of_corrected_ = fitted_->key_of_line_integrals();
  }

  const FdkOperation& operation_for(const Grid& grid) {
    if (grid_ == grid) return operation_.value();
    forget_grid();
    FdkOptions options = options_;
    options.on_notice = collecting_in(grid_notices_);
    operation_.emplace(fitted_->scan().geometry(), grid, options);
    check_voxels_use_the_pixels(
        ScanContents::of(fitted_->binning() > 1 ? fitted_->unbinned_scan() : fitted_->scan()), grid,
        options.on_notice);
    grid_ = grid;
    return *operation_;
  }

  /// Gives the callback each notice that is not among the last few hundred that it got.
  void announce() {
    constexpr std::size_t kMostRemembered = 256;
    for (const std::string& notice : notices()) {
      if (std::ranges::count(announced_, notice) > 0) continue;
      if (announced_.size() == kMostRemembered) announced_.erase(announced_.begin());
      announced_.push_back(notice);
      notify(options_.on_notice, notice);
    }
  }

  const std::filesystem::path path_;
  const Index host_memory_;
  Notices device_notices_;
  Notices file_notices_;
  Notices reading_notices_;
  Notices correction_notices_;
  Notices grid_notices_;
  Notices announced_;
  KeptViews views_;
  FdkOptions options_;
  std::unique_ptr<FittedScan> fitted_;

  /// Each key names the options from which the devices' stored samples, line integrals or filtered views were
  /// made. A key is empty while its array is undefined.
  std::string key_of_loaded_;
  std::string key_of_corrected_;
  std::string key_of_filtered_;
  std::optional<Geometry> filtered_geometry_;
  /// This is false if the stored samples did not fit, so that each correction reads the files.
  bool has_samples_ = false;
  /// The grid that `operation_` was made for.
  std::optional<Grid> grid_;
  std::optional<FdkOperation> operation_;
};

ResidentScan::ResidentScan(const std::filesystem::path& path, const ScanOptions& scan_options,
                           const FdkOptions& options)
    : state_(std::make_unique<State>(path, options)) {
  update(scan_options, options);
}
ResidentScan::ResidentScan(ResidentScan&& other) noexcept = default;
ResidentScan& ResidentScan::operator=(ResidentScan&& other) noexcept = default;
ResidentScan::~ResidentScan() = default;

void ResidentScan::update(const ScanOptions& scan_options, const FdkOptions& options) {
  state_->update(scan_options, options);
}

Array ResidentScan::reconstruct(const Grid& grid, const VoxelRegion& region, Index step) {
  const auto voxels = SteppedBox::within({region.x, region.y, region.z}, step, grid.shape(), {"x", "y", "z"});
  check_host_holds(whole(voxels.shape()).count(), "the region");
  return state_->reconstruct(grid, voxels);
}

Array ResidentScan::line_integrals(const FrameRegion& region, Index step) {
  const auto pixels = SteppedBox::within({region.columns, region.rows, region.views}, step,
                                         scan().geometry().shape(), {"columns", "rows", "views"});
  check_host_holds(whole(pixels.shape()).count(), "the region");
  return state_->line_integrals(pixels);
}

Array ResidentScan::raw_frames(const FrameRegion& region, Index step) const {
  return read_raw_frames(ScanContents::of(scan()), layout().raw_shape, region, step, state_->stop());
}

const ScanOptions& ResidentScan::scan_options() const { return state_->fitted().scan_options(); }
const Scan& ResidentScan::scan() const { return state_->fitted().scan(); }
const Geometry& ResidentScan::geometry() const { return state_->fitted().geometry(); }
Index ResidentScan::binning() const { return state_->fitted().binning(); }
const FrameLayout& ResidentScan::layout() const { return state_->fitted().layout(); }
std::string ResidentScan::record() const { return json_text(ScanContents::of(scan()).record); }
std::vector<std::string> ResidentScan::devices() const { return state_->views().device_names(); }
std::vector<std::string> ResidentScan::notices() const { return state_->notices(); }

}  // namespace ctrecon
