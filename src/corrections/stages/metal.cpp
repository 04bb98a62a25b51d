#include "corrections/stages/metal.hpp"

#include <Eigen/Geometry>
#include <bit>

#include "corrections/stages/metal_model.hpp"
#include "corrections/stages/stage.hpp"
#include "geometry/beam.hpp"

namespace ctrecon {
namespace {

/// Appends the terms of ViewTable for one view. The rays start in the plane through the grid's center that is
/// parallel to the detector, so that float32 is precise enough however far away the source is.
void append_view_terms(const View& view, Beam beam, const Grid& grid, std::vector<float>& terms) {
  const auto append = [&](const Eigen::Vector3d& millimeters) {
    for (int axis = 0; axis < 3; ++axis)
      terms.push_back(static_cast<float>(millimeters[axis] / grid.voxel_size()[axis]));
  };
  const Eigen::Vector3d normal = view.column_step.cross(view.row_step);
  const Eigen::Vector3d ray = is_parallel(beam) ? view.source : Eigen::Vector3d(view.detector_middle - view.source);
  const double back = normal.dot(view.detector_middle - grid.center()) / normal.dot(ray);
  append(view.detector_middle - back * ray - grid.position(0, 0, 0));
  append(ray);
  const double divergence = is_parallel(beam) ? 0 : 1;
  for (const Eigen::Vector3d& step : {view.column_step, view.row_step}) {
    append((1 - divergence * back) * step);
    append(divergence * step);
  }
}

Table view_terms(const Geometry& geometry, const Grid& grid) {
  std::vector<float> terms;
  terms.reserve(geometry.views().size() * kFloatsPerView);
  for (const View& view : geometry.views()) {
    append_view_terms(view, geometry.beam(), grid, terms);
    const auto bend = std::bit_cast<std::array<float, kFloatsPerView - kFloatsPerPlane>>(
        DetectorBend(geometry, view, middle_of(geometry.columns()), middle_of(geometry.rows())));
    terms.insert(terms.end(), bend.begin(), bend.end());
  }
  return {{std::ssize(geometry.views()), 1, kFloatsPerView}, std::move(terms)};
}

class MetalStage final : public Stage {
 public:
  MetalStage(MetalModel model, const Geometry& geometry, MetalReturn metal_return)
      : model_(std::move(model)),
        adds_metal_(metal_return == MetalReturn::in_projections),
        is_curved_(geometry.detector_radius() > 0),
        detector_(whole(geometry.shape())),
        views_(view_terms(geometry, model_.grid)) {
    const ByteTable nothing({{0, 1}, {0, 1}, {0, 1}}, {0});
    if (!adds_metal_) model_.filling = model_.density = nothing;
    if (model_.prior.box.empty()) model_.prior = nothing;
  }

  StageNeeds needs(const Box& output) const override {
    // The rows of the box may start anywhere within a cell.
    const Index rows = ceil_div(output.y.size() + model_.bin - 1, model_.bin) + 2 * halo();
    const Index cells = ceil_div(detector_.x.size(), model_.bin) * rows * output.z.size();
    return {output,
            2 * cells + (adds_metal_ ? output.count() : 0),
            {TableUse(views_), TableUse(model_.distance.table), TableUse(model_.filling.table),
             TableUse(model_.density.table), TableUse(model_.prior.table)}};
  }

  double cost() const override { return 30; }

  void apply(const StageWork& work) const override {
    const Box box = cells_of(work.box);
    const Box pixels = adds_metal_ ? work.box : Box{};
    float* const trace = work.scratch;
    float* const prior = trace + box.count();
    float* const added = prior + box.count();
    const ViewTable views = view_table(work.tables[0]);
    const MetalShape metal = model_.shape(work.tables[1].values, work.tables[2].values, work.tables[3].values);

    work.run(box, MarkMetalTrace{views, cells(), metal, trace_margin(), skirt_margin(), {trace, box, box}});
    work.run(box, ProjectMetalPrior{views,
                                    cells(),
                                    model_.prior.volume(work.tables[4].values, model_.grid),
                                    static_cast<float>(model_.prior_unit),
                                    {trace, box, box},
                                    {prior, box, box}});
    if (adds_metal_) {
      work.run(pixels, ProjectMetal{views,
                                    cells(),
                                    metal,
                                    static_cast<float>(model_.density_unit),
                                    {trace, box, box},
                                    {added, pixels, pixels}});
    }
    work.run(work.box, ReplaceMetalTrace{cells(),
                                         offset(),
                                         {trace, box, box},
                                         {prior, box, box},
                                         {added, pixels, pixels},
                                         work.input,
                                         work.output});
  }

 private:
  float trace_margin() const { return static_cast<float>(model_.margin); }

  /// The skirt also holds the metal's blurred edge, and the two pixels over which its projection is smoothed.
  float skirt_margin() const {
    return std::max(trace_margin(), adds_metal_ ? MetalShape::kReach + 1 + 2 / static_cast<float>(model_.bin) : 0);
  }

  /// Returns the rows of cells beyond a box that the interpolation of the prior's projection reads.
  Index halo() const { return model_.bin > 1 ? 1 : 0; }

  DetectorCells cells() const {
    return {static_cast<int>(model_.bin), static_cast<int>(ceil_div(detector_.x.size(), model_.bin)),
            static_cast<int>(ceil_div(detector_.y.size(), model_.bin))};
  }

  Box cells_of(const Box& pixels) const {
    const Range rows{pixels.y.begin / model_.bin, ceil_div(pixels.y.end, model_.bin)};
    return with_halo({{0, cells().columns}, rows, pixels.z}, halo(), cells().rows);
  }

  ViewTable view_table(const Block<const float>& terms) const {
    const Eigen::Vector3f voxel = model_.grid.voxel_size().cast<float>();
    return {terms,
            static_cast<float>(middle_of(detector_.x.size())),
            static_cast<float>(middle_of(detector_.y.size())),
            {voxel.x(), voxel.y(), voxel.z()},
            is_curved_};
  }

  /// Returns the line integral through a tenth of the field of view, in the main material. Without a prior, any
  /// value gives a linear interpolation.
  float offset() const {
    const double width = static_cast<double>(model_.grid.size().x()) * model_.grid.voxel_size().x();
    return model_.prior_unit > 0 ? static_cast<float>(0.1 * width * model_.bulk) : 1;
  }

  MetalModel model_;
  bool adds_metal_;
  bool is_curved_;
  Box detector_;
  Table views_;
};

}  // namespace

SharedStage metal_stage(const MetalModel& model, const Geometry& geometry, MetalReturn metal_return) {
  return std::make_shared<MetalStage>(model, geometry, metal_return);
}

}  // namespace ctrecon
