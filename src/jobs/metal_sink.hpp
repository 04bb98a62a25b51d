#pragma once

#include "base/rescaling.hpp"
#include "corrections/stages/metal_model.hpp"
#include "engine/streams.hpp"
#include "geometry/seen_voxels.hpp"

namespace ctrecon {

/// Adds the metal to the voxels of a reconstruction without it, on their way to another sink.
class MetalSink final : public Sink {
 public:
  /// `next` and `model` must outlive this object. The voxels outside `mask` stay as they are. `units` has
  /// converted the voxels from 1/mm.
  MetalSink(Sink& next, const MetalModel& model, const Grid& grid, SeenVoxels mask, Rescaling units)
      : next_(next),
        model_(model),
        grid_(grid),
        mask_(std::move(mask)),
        units_(units),
        near_(voxels_near_metal(model, grid)) {}

  Storage storage() const override;
  void write(const Box& box, const float* values) override;

 private:
  Index piece_voxels() const;

  Sink& next_;
  const MetalModel& model_;
  Grid grid_;
  SeenVoxels mask_;
  Rescaling units_;
  Box near_;
};

}  // namespace ctrecon
