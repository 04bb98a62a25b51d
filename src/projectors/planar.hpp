#pragma once

#include <functional>
#include <span>
#include <variant>

#include "engine/step.hpp"
#include "projectors/bricks.hpp"
#include "projectors/planar_fans.hpp"
#include "projectors/planar_rays.hpp"

namespace ctrecon {

/// Each of these functions computes one element of its result, and no two elements write to the same place. Each
/// back end compiles a loop or a kernel for each function.
using PlanarFunction =
    std::variant<InterleaveVoxels, InterleavePixels, ProjectPlanes<Model::interpolated, 1>,
                 ProjectPlanes<Model::interpolated, kMostQuads>, ProjectPlanes<Model::siddon, 1>,
                 ProjectPlanes<Model::siddon, kMostQuads>, BackprojectPlanes<Model::interpolated, 1>,
                 BackprojectPlanes<Model::interpolated, kMostQuads>, BackprojectPlanes<Model::siddon, 1>,
                 BackprojectPlanes<Model::siddon, kMostQuads>, WeighFans, FilterFans<1>, FilterFans<kMostQuads>,
                 BackprojectFans<1>, BackprojectFans<kMostQuads>, GatherFans<1>, GatherFans<kMostQuads>,
                 FilterAndWeighFans<1>, FilterAndWeighFans<kMostQuads>>;

/// What a back end lends to a PlanarOperation. All memory lies on the device.
struct PlanarWork {
  template <class Entry>
  const Entry* table(std::size_t number) const {
    return static_cast<const Entry*>(tables[number]);
  }

  /// Runs the form of a function that suits the number of quads, for each of `lines` x `width` elements of each
  /// group.
  template <template <int> class Function>
  bool run_for_quads(int quads, Index lines, Index width, const auto&... members) const {
    if (quads == 1) return run({1, lines, width}, Function<1>{members...});
    return run({quads / kMostQuads, lines, width}, Function<kMostQuads>{members...});
  }

  /// It has room for PlanarOperation::scratch_quads().
  Quad* scratch;
  /// The copies of PlanarOperation::tables().
  std::vector<const void*> tables;
  /// Calls a function for each element of an array of this shape. Returns false if the run has failed.
  std::function<bool(const Shape& elements, const PlanarFunction& function)> run;
};

/// A linear map between a batch of 2D slices and their sinograms, in either direction.
///
/// The z of both arrays counts the slices of the batch, so the sinograms are [slice][view][column]. A split along z
/// therefore gives each device whole slices, and no device needs another's input.
class PlanarOperation : public BrickOperation {
 public:
  /// Makes the operation take this many slices, which must not be more than it was made for.
  void set_batch(Index batch) { volume.z = scan.z = {0, batch}; }

  Part part_of(const Box& output) const final { return {output, {input().x, input().y, output.z}}; }
  void size_steps(const Job& job, const Budget& budget, Buffers& buffers) const final;
  InputBytes input_bytes(const Job& job, const Device& device, const Buffers& buffers) const final;
  Rates rates(const Device& device) const final;

  virtual std::vector<std::span<const std::byte>> tables() const = 0;
  /// Returns the size of the scratch memory that one step needs.
  virtual Index scratch_quads(const Buffers& buffers) const = 0;
  /// Adds a step's input to its output.
  virtual void add(const Step& step, const PlanarWork& work) const = 0;

 protected:
  /// The shapes are those of one slice and of its scan, with one row. The buffers are made for `batch` slices.
  PlanarOperation(const Shape& slice, const Shape& one_scan, bool is_projection, Index batch);

  /// Returns the number of quads that hold this many slices. More than one quad come in groups of kMostQuads.
  static int quads_for(Index slices);
  /// Returns the number of quads that interleave_voxels() fills for the largest brick.
  static Index interleaved_quads(const Buffers& buffers);
  /// Fills the start of the scratch memory with the step's voxels. For `kept`, see InterleaveVoxels.
  static InterleavedVoxels interleave_voxels(const Step& step, const PlanarWork& work, const VoxelSpan* kept);

  /// Returns the most views that one launch takes.
  Index views_per_launch() const { return std::min<Index>(scan_views_, PlanarViews::kCapacity); }

 private:
  /// The number of all views, also while a subset is in use.
  Index scan_views_;
};

}  // namespace ctrecon
