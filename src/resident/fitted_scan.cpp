#include "resident/fitted_scan.hpp"

#include <fmt/format.h>

#include "base/notice.hpp"
#include "base/units.hpp"
#include "options/messages.hpp"
#include "options/option_values.hpp"
#include "resident/raw_frames.hpp"
#include "scan/correction_options.hpp"

namespace ctrecon {
namespace {

/// Returns a text that differs whenever one of the options in these groups does.
std::string key_of_groups(const ScanOptions& options, std::initializer_list<OptionGroup> groups) {
  std::string key = options_as_key(
      options, [&](const OptionValue& option) { return std::ranges::count(groups, option.group) > 0; });
  for (const std::filesystem::path& other : options.stacked_scans) key += other.string() + '\0';
  return key;
}

std::string key_of_all(const ScanOptions& options) {
  return key_of_groups(options, {OptionGroup::geometry, OptionGroup::movement, OptionGroup::files,
                                 OptionGroup::frames, OptionGroup::normalization, OptionGroup::corrections});
}

Shape binned_further(const Shape& scan, Index factor) {
  return {scan[0], std::max<Index>(scan[1] / factor, 1), scan[2] / factor};
}

/// Returns the least binning with which the devices can keep a scan.
Index binning_to_fit(const Shape& scan, const KeptViews& devices) {
  constexpr Index kLeastColumns = 8;
  for (Index factor = 1; factor == 1 || scan[2] / factor >= kLeastColumns; ++factor) {
    if (devices.has_room_for(binned_further(scan, factor))) return factor;
  }
  throw InputError(format_message(
      "even binned, the scan does not fit into the {} that it may take on the devices; raise `host_memory` or the "
      "limits in `devices`, or take fewer views with `views`",
      format_bytes(devices.room())));
}

ScanOptions with_binning(ScanOptions options, Index factor, Index rows) {
  options.framing.bin_columns *= factor;
  options.framing.bin_rows *= std::min(factor, rows);
  if (std::optional<Index>& width = options.corrections.rings) width = ceil_div(*width, factor);
  return options;
}

/// Undoes with_binning() for a geometry. `unbinned` is the shape of the frames, whose last rows and columns may not
/// have filled a bin.
Geometry without_binning(const Geometry& binned, Index factor, const Shape& unbinned) {
  if (factor == 1) return binned;
  const Index row_factor = std::min(factor, unbinned[1]);
  std::vector<View> views = binned.views();
  for (View& view : views) {
    view.column_step /= static_cast<double>(factor);
    view.row_step /= static_cast<double>(row_factor);
    view.detector_middle += view.column_step * static_cast<double>(unbinned[2] % factor) / 2 +
                            view.row_step * static_cast<double>(unbinned[1] % row_factor) / 2;
  }
  return binned.with_views(unbinned[1], unbinned[2], std::move(views));
}

/// Returns whether rings are the only correction to be estimated. The search for them is then left to the
/// preparation, which can use the means that an earlier search has read.
bool estimates_only_rings(const ScanContents& scan) {
  const WantedEstimates wanted(scan.corrections);
  return wanted.rings && !scan.corrections.automatic && !wanted.outliers && !wanted.beam_hardening && !wanted.metal;
}

/// Returns a text that differs whenever the widths of the filters for scatter and for phase do. The widths follow
/// from the pixel size and the distances.
std::string key_of_filter_widths(const Corrections& options, const Geometry& geometry) {
  std::string key;
  const View& view = geometry.views().front();
  if (!options.scatter.empty()) key += fmt::format("{:.7g} {:.7g} ", view.column_step.norm(), view.row_step.norm());
  if (options.paganin) {
    const PhaseLengths lengths = phase_lengths(options, geometry);
    key += fmt::format("{:.7g} {:.7g}", lengths.in_columns, lengths.in_rows);
  }
  return key;
}

}  // namespace

FittedScan::FittedScan(const std::filesystem::path& path, const ScanOptions& options, const KeptViews& devices,
                       const FittedScan* earlier)
    : key_of_given_options_(key_of_all(options)) {
  open(path, options, devices, earlier);
  if (earlier != nullptr) inherit_warnings_of(*earlier);
  prepare(options.on_progress, earlier);
}

bool FittedScan::is_result_of(const ScanOptions& options) const {
  const std::string key = key_of_all(options);
  return key == key_of_given_options_ || key == key_of_all(resolved_);
}

NoticeCallback FittedScan::collector() const {
  return [notices = notices_](std::string_view notice) { notices->emplace_back(notice); };
}

std::vector<std::string> FittedScan::findings() const {
  const Index before = std::ssize(*notices_);
  prepared().notify_of_findings();
  std::vector<std::string> found(notices_->begin() + before, notices_->end());
  notices_->resize(before);
  return found;
}

void FittedScan::open(const std::filesystem::path& path, ScanOptions options, const KeptViews& devices,
                      const FittedScan* earlier) {
  // The caller passes the resolved options to a later update, when the callbacks of this one may be gone.
  resolved_ = options;
  resolved_.on_notice = {};
  resolved_.on_progress = {};
  options.on_notice = collector();
  given_opening_.emplace(path, options, earlier != nullptr ? &earlier->given_opening_.value() : nullptr);
  const Shape shape = unbinned_scan().geometry().shape();
  binning_ = binning_to_fit(shape, devices);
  if (binning_ > 1) {
    warn(options.on_notice,
         format_message("the scan is binned by {0} x {1} to fit the {2} that it may take on the devices, so the "
                        "planes are more blurred than the whole volume will be; `crop`, `views` or more memory "
                        "bring back the detail",
                        binning_, std::min(binning_, shape[1]), format_bytes(devices.room())));
  }

  ScanOptions fitting = with_binning(options, binning_, shape[1]);
  const bool defers_rings = estimates_only_rings(ScanContents::of(unbinned_scan()));
  if (defers_rings) fitting.corrections.find_rings = false;
  const bool was_binned = earlier != nullptr && earlier->binning_ > 1;
  measured_opening_.emplace(path, fitting, was_binned ? &earlier->measured_opening_.value() : &*given_opening_);
  const std::size_t first_of_measuring = notices_->size();
  ScanContents scan = ScanContents::of(measured_opening_->measured());
  measuring_notices_.assign(notices_->begin() + static_cast<Index>(first_of_measuring), notices_->end());

  if (scan.resolved_options) {
    const ScanOptions given = std::exchange(resolved_, *scan.resolved_options);
    resolved_.framing = given.framing;
    resolved_.corrections.rings = given.corrections.rings;
  }
  if (defers_rings) resolved_.corrections.find_rings = scan.corrections.find_rings = true;
  in_force_ = with_binning(resolved_, binning_, shape[1]);
  scan_ = ScanContents::wrap(std::move(scan));
  geometry_ = without_binning(scan_->geometry(), binning_, shape);
}

void FittedScan::inherit_warnings_of(const FittedScan& earlier) {
  const auto key = [](const ScanOptions& options) {
    return key_of_groups(options, {OptionGroup::geometry, OptionGroup::movement, OptionGroup::files,
                                   OptionGroup::frames, OptionGroup::normalization});
  };
  if (key(resolved_) != key(earlier.resolved_)) return;
  for (const std::string& notice : earlier.measuring_notices_) {
    if (!notice.starts_with(kWarningPrefix) || std::ranges::count(measuring_notices_, notice) > 0) continue;
    measuring_notices_.push_back(notice);
    notices_->push_back(notice);
  }
}

void FittedScan::prepare(const ProgressCallback& on_progress, const FittedScan* earlier) {
  const ScanContents& contents = ScanContents::of(scan());
  const Corrections& corrections = in_force_.corrections;
  key_of_samples_ = fmt::format("{} {} {}", key_of_groups(in_force_, {OptionGroup::files, OptionGroup::frames}),
                                name_of(contents.values.kind), fmt::join(contents.view_numbers, ","));
  // The members of a stack are corrected on the host, so its samples are its line integrals.
  const bool is_stack = !contents.members.empty();
  if (is_stack) key_of_samples_ += key_of_all(in_force_);
  key_of_normalization_ = key_of_samples_ + key_of_groups(in_force_, {OptionGroup::normalization});
  const std::string widths = key_of_filter_widths(corrections, scan().geometry());
  // Rings lie about the axis, and the estimates use all of the geometry.
  const bool uses_geometry = corrections.rings || WantedEstimates(corrections).any();
  key_of_line_integrals_ =
      key_of_normalization_ +
      (uses_geometry ? key_of_all(in_force_) : widths + key_of_groups(in_force_, {OptionGroup::corrections}));

  // Only outliers and scatter are removed before rings.
  key_of_ring_means_ = fmt::format("{} {} {} {}", key_of_normalization_, corrections.outliers.value_or(-1),
                                   fmt::join(corrections.scatter, ","), corrections.scatter.empty() ? "" : widths);
  const bool has_means = earlier != nullptr && earlier->key_of_ring_means_ == key_of_ring_means_;
  ring_means_ = has_means ? earlier->ring_means_ : std::make_shared<std::vector<float>>();
  const bool has_flats = earlier != nullptr && earlier->key_of_normalization_ == key_of_normalization_;
  normalization_ = has_flats ? earlier->normalization_ : std::make_shared<KeptNormalization>();
  prepared_.emplace(scan(), PreparedScan::For::solver,
                    Preparation{.on_notice = collector(),
                                .stop = StopToken::at_start(on_progress),
                                .metal_return = MetalReturn::in_voxels,
                                .normalization = is_stack ? nullptr : normalization_.get(),
                                .ring_means = is_stack ? nullptr : ring_means_.get()});
  layout_ = layout_of(contents, in_force_.framing, prepared_->illumination());
}

}  // namespace ctrecon
