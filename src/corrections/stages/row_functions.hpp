#pragma once

#include <cstdint>
#include <variant>

#include "corrections/stages/binning.hpp"
#include "corrections/stages/conversion.hpp"
#include "corrections/stages/convolution.hpp"
#include "corrections/stages/helix_derivative.hpp"
#include "corrections/stages/interpolation.hpp"
#include "corrections/stages/line_integrals.hpp"
#include "corrections/stages/metal.hpp"
#include "corrections/stages/open_beam_counts.hpp"
#include "corrections/stages/outliers.hpp"
#include "corrections/stages/paganin.hpp"
#include "corrections/stages/polynomial.hpp"
#include "corrections/stages/resampling.hpp"
#include "corrections/stages/ring_removal.hpp"
#include "corrections/stages/scatter.hpp"

namespace ctrecon {

/// Lists every row function. Each back end compiles a loop or a kernel for each of them from this list.
using RowFunction =
    std::variant<Convert<std::uint8_t>, Convert<std::uint16_t>, Convert<std::int16_t>, Convert<std::uint32_t>,
                 Convert<std::int32_t>, Convert<float>, Convert<double>, InterpolateFlats, TakeLineIntegrals,
                 TakeOpenBeamCounts, RemoveOutliers, JoinPixels, ConvolveColumns, RefinePrimary, SumCells,
                 InterpolateCells, TakeNegativeLogarithm, RemoveRings, TakeAbsorbedFraction, UndoAbsorbedFraction,
                 ApplyPolynomial, MarkMetalTrace, ProjectMetalPrior, ProjectMetal, ReplaceMetalTrace,
                 ResampleToDetector, SpreadToUpright, InterpolateDetector, TakeHelixTerms, SumHelixTerms,
                 AddHelixTerms, SpreadToDetector, SpreadHelixSums, SpreadHelixTerms>;

}  // namespace ctrecon
