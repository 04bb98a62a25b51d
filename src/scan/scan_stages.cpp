#include "scan/scan_stages.hpp"

#include "corrections/metal_copy.hpp"
#include "scan/correction_options.hpp"

namespace ctrecon {

SharedStage scatter_stage_for(const Corrections& options, double pixel_width, double pixel_height,
                              const Shape& frames) {
  return scatter_stage(options.scatter[0], options.scatter[1] / pixel_width, options.scatter[1] / pixel_height,
                       frames);
}

std::vector<SharedStage> stages_before_rings(const ScanContents& scan, const Corrections& options,
                                             Illumination illumination) {
  const Framing& framing = scan.selection.framing;
  const Index rows = scan.selection.kept_shape()[1];
  const bool are_counts = illumination.scale.take_log;
  std::vector<SharedStage> stages{line_integral_stage(std::move(illumination), rows)};
  if (options.outliers) stages.push_back(outlier_stage(*options.outliers, rows));
  if (framing.bin_columns * framing.bin_rows > 1)
    stages.push_back(binning_stage(framing.bin_columns, framing.bin_rows, are_counts));
  if (!options.scatter.empty()) {
    const View& view = scan.geometry.value().views().front();
    stages.push_back(
        scatter_stage_for(options, view.column_step.norm(), view.row_step.norm(), scan.selection.binned_shape()));
  }
  return stages;
}

std::vector<SharedStage> stages_from_rings(const Corrections& options, const Estimates& estimates,
                                           const Geometry& geometry, MetalReturn metal_return) {
  std::vector<SharedStage> stages;
  if (!estimates.rings.offsets.empty()) stages.push_back(ring_stage(estimates.rings));
  if (options.paganin) {
    const PhaseLengths lengths = phase_lengths(options, geometry);
    stages.push_back(paganin_stage(lengths.in_columns, lengths.in_rows, geometry.rows()));
  }
  if (!options.beam_hardening.empty()) stages.push_back(polynomial_stage(options.beam_hardening));
  if (estimates.metal) stages.push_back(metal_stage(*estimates.metal, geometry, metal_return));
  return stages;
}

std::vector<SharedStage> outline_of_stages(const ScanContents& scan) {
  const Geometry& geometry = scan.geometry.value();
  const auto image_if = [](bool is_used, const Shape& frames) {
    return is_used ? Table(Shape{1, frames[1], frames[2]}) : Table();
  };
  Corrections options = scan.corrections;
  Estimates estimates = scan.estimates.value_or(Estimates{});
  // Until the estimates have been made, the plan allows for all of them.
  const WantedEstimates wanted = scan.estimates ? WantedEstimates{} : WantedEstimates(options);
  if (wanted.outliers) options.outliers = 1;
  if (wanted.beam_hardening) options.beam_hardening = {1, 0, 0};
  if (wanted.metal) estimates.metal = std::make_shared<MetalModel>(outline_of_metal(geometry));
  if (wanted.rings || options.rings)
    estimates.rings = {image_if(true, geometry.shape()), image_if(wanted.rings, geometry.shape())};

  const Shape kept = scan.selection.kept_shape();
  const Table flats = image_if(scan.values.has_flat_images(), kept);
  const Table views(Shape{1, 1, kept[0]});
  std::vector<SharedStage> stages = stages_before_rings(
      scan, options, {{}, flats, flats, image_if(options.interpolate_flats, kept), views, views});
  std::ranges::move(stages_from_rings(options, estimates, geometry), std::back_inserter(stages));
  return stages;
}

}  // namespace ctrecon
