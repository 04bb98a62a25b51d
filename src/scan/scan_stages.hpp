#pragma once

// Turns the options of a scan into stages. This is the one place that knows the order of the corrections.

#include <vector>

#include "corrections/stages/stage.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

/// Returns the stages from the line integrals up to the removal of rings, which is where the sampled pass ends.
std::vector<SharedStage> stages_before_rings(const ScanContents& scan, const Corrections& options,
                                             Illumination illumination);

/// Returns the remaining stages, for frames of the given geometry. That may be the geometry of a reduced copy.
std::vector<SharedStage> stages_from_rings(const Corrections& options, const Estimates& estimates,
                                           const Geometry& geometry,
                                           MetalReturn metal_return = MetalReturn::in_projections);

/// Returns all stages that a job may have, with tables that have only their shapes. It reads no pixels.
std::vector<SharedStage> outline_of_stages(const ScanContents& scan);

/// Returns the stage that removes scatter from frames whose pixels have the given sizes in mm.
SharedStage scatter_stage_for(const Corrections& options, double pixel_width, double pixel_height,
                              const Shape& frames);

}  // namespace ctrecon
