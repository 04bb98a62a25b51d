#pragma once

namespace ctrecon {

/// The three linear maps of a Projector.
enum class OperatorKind {
  forward,
  adjoint,
  unmatched,  ///< FDK's voxel-driven backprojection without the filter, which approximates the adjoint
};

}  // namespace ctrecon
