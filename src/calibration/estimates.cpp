#include "calibration/estimates.hpp"

#include <fmt/format.h>

#include "base/notice.hpp"
#include "base/units.hpp"
#include "calibration/hardening.hpp"
#include "calibration/metal.hpp"
#include "corrections/outlier_depth.hpp"
#include "engine/arrays.hpp"
#include "options/messages.hpp"
#include "scan/scan_stages.hpp"

namespace ctrecon {
namespace {

/// Returns the slopes of the rings without the marks of replaced pixels, which cannot be binned.
Table without_replacements(const Table& slopes) {
  std::vector<float> values(slopes.values().begin(), slopes.values().end());
  std::ranges::replace(values, kReplacedPixel, 0.0F);
  return {slopes.shape(), std::move(values)};
}

/// Bins an image of the detector as a reduction bins the frames. An empty image stays empty.
Table reduced_image(const Table& image, Reduction reduction) {
  if (image.empty()) return {};
  reduction.views = {0};
  const HostArraySource pixels(image.values().data(), image.shape());
  return {reduction.shape(image.shape()[2]),
          std::move(sampled_pass(CorrectedSource(pixels, image.shape()), {&reduction, 1}, {}).front())};
}

}  // namespace

Corrections without_estimates(Corrections options) {
  options.find_outliers = options.find_rings = options.find_metal = false;
  if (WantedEstimates(options).beam_hardening) options.find_beam_hardening = false;
  options.metal.reset();
  return options;
}

SampledScan::SampledScan(Scan scan, Corrections given, std::optional<Reduction> for_axis, StopToken stop)
    : scan_(std::move(scan)),
      contents_(ScanContents::of(scan_)),
      wanted_(contents_.corrections),
      stop_(std::move(stop)),
      // The job itself gives the notices about the frames.
      prepared_(scan_, PreparedScan::For::estimates, {drop_notice, stop_}),
      in_force_(contents_.corrections),
      result_{std::move(given)} {
  result_.options.automatic = false;
  // The outliers must be known first, because the pass removes them.
  if (wanted_.outliers) estimate_outliers();
  before_rings_.emplace(prepared_.on_host(stages_before_rings(contents_, in_force_, prepared_.illumination()),
                                          scan_.geometry().shape()));
  copies_[kAxis].reduction = std::move(for_axis);
  if (wanted_.beam_hardening) copies_[kHardening].reduction = reduction_for_hardening(scan_.geometry());
  if (wanted_.metal) copies_[kMetal].reduction = reduction_for_metal(scan_.geometry());
  read_copies();
}

Index SampledScan::bytes_for_metal(const Geometry& geometry) const {
  const Geometry reduced = copies_[kMetal].reduction.value().geometry(geometry);
  return table_bytes_ + whole(reduced.shape()).count() * kFloatBytes + metal_host_bytes(reduced);
}

void SampledScan::check_memory(Index needed) const {
  const Index allowed = contents_.memory_for_passes();
  if (needed <= allowed) return;
  throw InputError(format_message(
      "estimating the corrections needs {} of host memory, but may use {}; raise `host_memory`, or do without {}",
      format_bytes(round_up(needed, kMiB)), format_bytes(allowed),
      with_option_names(wanted_.metal ? "`metal`" : "the estimates, and give the corrections as numbers")));
}

void SampledScan::read_copies() {
  const Geometry& geometry = scan_.geometry();
  std::vector<Reduction> reductions;
  for (const Copy& copy : copies_) {
    if (copy.reduction) reductions.push_back(*copy.reduction);
  }
  // The estimates must not depend on the memory, so the copies cannot be made smaller to fit. Each is corrected
  // into a second array before it is used. The copy for metal is used last, when the others are gone.
  const Storage storage = before_rings_->storage();
  const Index columns = geometry.columns();
  table_bytes_ =
      storage.host_bytes + (wanted_.rings || in_force_.rings ? 2 * geometry.rows() * columns * kFloatBytes : 0);
  const Index to_sample = table_bytes_ + storage.thread_bytes + 2 * bytes_of_copies(reductions, columns) +
                          (wanted_.beam_hardening ? kHardeningBytes : 0);
  check_memory(std::max(to_sample, wanted_.metal ? bytes_for_metal(geometry) : 0));
  if (wanted_.rings || in_force_.rings) {
    ring_search_.emplace(*before_rings_, Range{0, geometry.rows()}, in_force_.rings,
                         (contents_.memory_for_passes() - to_sample) / 2);
    reductions.insert(reductions.begin() + (copies_[kAxis].reduction ? 1 : 0), ring_search_->first_band());
    copies_[kRings].reduction = ring_search_->first_band();
  }
  std::vector<std::vector<float>> values = sampled_pass(*before_rings_, reductions, stop_);
  auto next = values.begin();
  for (Copy& copy : copies_) {
    if (copy.reduction) copy.values = std::move(*next++);
  }
}

EstimatedCorrections SampledScan::estimate(const Geometry& geometry) {
  copies_[kAxis] = {};
  if (ring_search_) estimate_rings(geometry);
  if (wanted_.beam_hardening) estimate_beam_hardening(geometry);
  if (wanted_.metal) estimate_metal(geometry);
  return std::move(result_);
}

void SampledScan::estimate_outliers() {
  constexpr Index kViews = 8;
  constexpr Index kRows = 256;
  const Shape shape = contents_.selection.kept_shape();
  const Range rows{std::max<Index>(shape[1] - kRows, 0) / 2, std::min((shape[1] + kRows) / 2, shape[1])};
  const std::vector<Index> views = spread_views(shape[0], kViews);
  std::vector<std::vector<float>> images(views.size());
  prepared_.on_host({line_integral_stage(prepared_.illumination(), shape[1])}, shape)
      .for_each_view(views, {0, shape[2]}, rows, stop_, [&](Index position, const float* values) {
        images[position].assign(values, values + rows.size() * shape[2]);
      });
  const std::optional<double> depth = find_outlier_depth(images, shape[2]);
  result_.options.outliers = in_force_.outliers = depth;
  result_.options.find_outliers.reset();
  result_.findings.push_back(depth ? format_message("using `outliers={}`", *depth)
                                   : "no outliers stand out from the noise, so none are removed");
}

void SampledScan::estimate_rings(const Geometry& geometry) {
  RingTables& rings = result_.tables.rings = ring_search_->find(geometry, std::move(copies_[kRings].values), stop_);
  if (!wanted_.rings) return;
  Index striped = 0;
  for (Index pixel = 0; pixel < rings.offsets.box().count(); ++pixel)
    striped += rings.offsets.values()[pixel] != 0 || rings.slopes.values()[pixel] != 0 ? 1 : 0;
  result_.options.find_rings = true;
  result_.findings.push_back(striped > 0 ? format_message("using `find_rings`, which corrects {} of {} pixels",
                                                          striped, rings.offsets.box().count())
                                         : "no stripes stand out, so no rings are removed");
  if (striped == 0) rings = {};
}

void SampledScan::estimate_beam_hardening(const Geometry& geometry) {
  const HardeningFit fit = find_beam_hardening(corrected_copy(kHardening, geometry), stop_);
  result_.options.beam_hardening = in_force_.beam_hardening = fit.coefficients;
  // Without a fit, the polynomial of a scanner's file must stay aside too.
  result_.options.find_beam_hardening = fit.coefficients.empty() ? std::optional(false) : std::nullopt;
  result_.findings.push_back(
      fit.coefficients.empty() ? "beam hardening is not corrected: " + fit.finding
                               : format_message("using `beam_hardening={0}|[{0}]`: {1}",
                                                fmt::format("{}", fmt::join(fit.coefficients, ",")), fit.finding));
}

void SampledScan::estimate_metal(const Geometry& geometry) {
  // Calibrating a half fan can widen the field of view, so the memory is checked again.
  const Index needed = bytes_for_metal(geometry);
  check_memory(needed);
  const MetalFit fit =
      find_metal(corrected_copy(kMetal, geometry), in_force_.metal, stop_, contents_.memory_for_passes() - needed);
  result_.tables.metal = fit.model;
  result_.options.find_metal = false;
  if (fit.model) result_.options.metal = fit.threshold;
  result_.findings.push_back(fit.model ? format_message("using `metal={}`: {}", fit.threshold, fit.finding)
                                       : "metal is not corrected: " + fit.finding);
}

ReducedScan SampledScan::corrected_copy(Use use, const Geometry& geometry) {
  const Copy copy = std::move(copies_[use]);
  const Reduction& reduction = copy.reduction.value();
  Geometry reduced = reduction.geometry(geometry);
  const RingTables& rings = result_.tables.rings;
  const Estimates tables{
      {reduced_image(rings.offsets, reduction), reduced_image(without_replacements(rings.slopes), reduction)}};
  const HostArraySource values(copy.values.data(), reduced.shape());
  const CorrectedSource corrected(
      values, std::make_shared<StageList>(SampleType::float32, Orientation{},
                                          stages_from_rings(in_force_, tables, reduced), reduced.shape()));
  return {reduction, std::move(reduced), corrected.read_all(stop_)};
}

}  // namespace ctrecon
