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

/// Returns a text that differs whenever the widths of the filters for scatter and for phase do. Those follow from
/// the pixel size and the distances.
std::string key_of_filter_widths(const Corrections& options, const Geometry& geometry) {
  const View& view = geometry.views().front();
  const PhaseLengths phase = options.paganin ? phase_lengths(options, geometry) : PhaseLengths{};
  const double counts = options.scatter.empty() ? 0 : 1;
  return fmt::format("{:.7g} {:.7g} {:.7g} {:.7g}", counts * view.column_step.norm(), counts * view.row_step.norm(),
                     phase.in_columns, phase.in_rows);
}

}  // namespace

FittedScan::FittedScan(const std::filesystem::path& path, const ScanOptions& options, const KeptViews& devices,
                       const FittedScan* earlier)
    : key_of_given_options_(key_of_all(options)) {
  open(path, options, devices, earlier);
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
  const auto opening_after = [&](const std::optional<StackOpening>& other, const ScanOptions& own) {
    return StackOpening(path, own, other ? &*other : nullptr);
  };
  const std::optional<StackOpening> none;
  resolved_ = options;
  // The caller passes these options to a later update, when the callbacks of this one may be gone.
  resolved_.on_notice = {};
  resolved_.on_progress = {};
  options.on_notice = collector();
  opening_.emplace(opening_after(earlier != nullptr ? earlier->opening_ : none, options));
  const ScanContents& given = ScanContents::of(opening_->as_given());
  const Shape shape = opening_->as_given().geometry().shape();
  const bool is_stack = !given.members.empty();
  binning_ = binning_to_fit(shape, devices);
  if (binning_ > 1) {
    notify(options.on_notice,
           format_message("the scan is binned by {0} x {1} to fit the {2} that it may take on the devices, so the "
                          "planes are blurred; `crop`, `views` or more memory bring back the detail",
                          binning_, std::min(binning_, shape[1]), format_bytes(devices.room())));
  }

  // If rings are all that is sought, prepare() seeks them, because it can use the means of an earlier search.
  const WantedEstimates wanted(given.corrections);
  const bool seeks_rings_later = wanted.rings && !is_stack && !options.corrections.automatic &&
                                 !options.corrections.rings && !wanted.outliers && !wanted.beam_hardening &&
                                 !wanted.metal;
  ScanOptions own = with_binning(options, binning_, shape[1]);
  if (seeks_rings_later) own.corrections.find_rings = false;
  if (binning_ > 1 || seeks_rings_later) {
    binned_opening_.emplace(
        opening_after(earlier != nullptr && earlier->binned_opening_ ? earlier->binned_opening_ : opening_, own));
  }
  ScanContents scan = ScanContents::of((binned_opening_ ? *binned_opening_ : *opening_).measured());
  if (seeks_rings_later) scan.corrections.find_rings = true;

  // The search for motion treats a center column that was found differently from one that was given.
  if (scan.resolved_options && !options.find_motion) {
    const ScanOptions as_given = std::exchange(resolved_, *scan.resolved_options);
    resolved_.framing = as_given.framing;
    resolved_.corrections.rings = as_given.corrections.rings;
    if (seeks_rings_later) resolved_.corrections.find_rings = true;
  }
  in_force_ = with_binning(resolved_, binning_, shape[1]);
  scan_ = ScanContents::wrap(std::move(scan));
  geometry_ = scan_->geometry();
  if (binning_ > 1) {
    ScanOptions quiet = resolved_;
    quiet.on_notice = drop_notice;
    if (const Json step = ScanContents::of(*scan_).record.value("stack_step", Json()); is_stack) {
      quiet.stack_step = (step.is_array() ? step.front() : step).get<double>();
      quiet.find_stack_step = false;
    }
    geometry_ = opening_after(opening_, quiet).as_given().geometry();
  }
}

void FittedScan::prepare(const ProgressCallback& on_progress, const FittedScan* earlier) {
  const ScanContents& contents = ScanContents::of(scan());
  const Corrections& corrections = in_force_.corrections;
  key_of_samples_ = fmt::format("{} {} {}", key_of_groups(in_force_, {OptionGroup::files, OptionGroup::frames}),
                                name_of(contents.values.kind), fmt::join(contents.view_numbers, ","));
  // The members of a stack are corrected on the host, so its samples are its line integrals.
  if (!contents.members.empty()) key_of_samples_ += key_of_all(in_force_);
  const std::string normalized = key_of_samples_ + key_of_groups(in_force_, {OptionGroup::normalization});
  const std::string widths = key_of_filter_widths(corrections, scan().geometry());
  // Rings lie about the axis, and the estimates use all of the geometry.
  const bool uses_geometry = corrections.rings || WantedEstimates(corrections).any();
  key_of_line_integrals_ =
      normalized +
      (uses_geometry ? key_of_all(in_force_) : widths + key_of_groups(in_force_, {OptionGroup::corrections}));

  // Only outliers and scatter are removed before rings.
  key_of_ring_means_ = fmt::format("{} {} {} {}", normalized, corrections.outliers.value_or(-1),
                                   fmt::join(corrections.scatter, ","), corrections.scatter.empty() ? "" : widths);
  const bool has_means = earlier != nullptr && earlier->key_of_ring_means_ == key_of_ring_means_;
  ring_means_ = has_means ? earlier->ring_means_ : std::make_shared<std::vector<float>>();
  prepared_.emplace(scan(), PreparedScan::For::solver,
                    Preparation{.on_notice = collector(),
                                .stop = StopToken::at_start(on_progress),
                                .metal_return = MetalReturn::in_voxels,
                                .ring_means = contents.members.empty() ? ring_means_.get() : nullptr});
  layout_ = layout_of(contents, in_force_.framing, prepared_->illumination());
}

}  // namespace ctrecon
