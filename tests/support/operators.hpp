#pragma once

#include "reference/projectors.hpp"
#include "support/jobs.hpp"

namespace ctrecon {

/// Names one linear map and its projector model, independently of any scan.
struct Kind {
  const char* name;
  OperatorKind operation;
  Model model;

  reference::ReferenceOperator on(const Grid& grid, const Geometry& geometry) const {
    return {operation, model, grid, geometry};
  }
};

inline constexpr std::array kMatchedKinds{Kind{"interpolated forward", OperatorKind::forward, Model::interpolated},
                                          Kind{"interpolated adjoint", OperatorKind::adjoint, Model::interpolated},
                                          Kind{"siddon forward", OperatorKind::forward, Model::siddon},
                                          Kind{"siddon adjoint", OperatorKind::adjoint, Model::siddon}};
inline constexpr std::array kFootprintKinds{Kind{"footprint forward", OperatorKind::forward, Model::footprint},
                                            Kind{"footprint adjoint", OperatorKind::adjoint, Model::footprint}};
inline constexpr Kind kUnmatchedKind{"unmatched", OperatorKind::unmatched, Model::interpolated};
inline constexpr std::array kAllKinds{kMatchedKinds[0], kMatchedKinds[1], kMatchedKinds[2], kMatchedKinds[3],
                                      kUnmatchedKind};

inline ProjectorOptions quietly_on(const std::string& devices, Model model = Model::interpolated,
                                   Precision precision = Precision::exact) {
  return {.model = model, .precision = precision, .devices = devices, .on_notice = ignore_notice};
}

inline Array applied_to_noise(const reference::ReferenceOperator& op, const std::string& devices,
                              Precision precision = Precision::exact) {
  Projector projector(op.grid, op.geometry, quietly_on(devices, op.model, precision));
  Array output = poisoned(op.output_shape());
  reference::call(projector, op.operation, reference::noise_array(op.input_shape(), 0), output);
  return output;
}

/// Returns <x, A'Ax> / <Ax, Ax> for white noise x. It is 1 if the adjoint is matched.
inline double adjoint_ratio(const Grid& grid, const Geometry& geometry, const ProjectorOptions& options) {
  Projector A(grid, geometry, options);
  const Array x = reference::noise_array(grid.shape(), 0);
  Array y(geometry.shape());
  Array back(grid.shape());
  A.forward(x, y);
  A.adjoint(y, back);
  return dot(x, back) / dot(y, y);
}

}  // namespace ctrecon
