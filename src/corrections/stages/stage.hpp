#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "corrections/stages/row_functions.hpp"
#include "corrections/stages/table.hpp"

namespace ctrecon {

/// The part of a table that a stage reads.
struct TableUse {
  Table table;
  Box box;

  /// The whole table is used unless a box is given.
  explicit TableUse(const Table& table) : table(table), box(table.box()) {}
  TableUse(Table table, const Box& box) : table(std::move(table)), box(box) {}
};

/// What a stage needs in order to compute a box of its output. The sizes may depend on the size of that box, but
/// not on its position, except that the detector's border may make them smaller. The planner relies on that.
struct StageNeeds {
  /// The box of the stage's input. It has whole rows, and includes the halo, which may also hold neighbouring
  /// views.
  Box input;
  /// The number of floats of scratch memory.
  Index scratch = 0;
  std::vector<TableUse> tables{};
};

/// The memory that a back end lends to a stage for one box. All of it lies on the device.
struct StageWork {
  /// The box to compute. It has whole rows.
  Box box;
  Block<const float> input;
  Block<float> output;
  float* scratch;
  /// The tables, in the order of StageNeeds::tables. Each block is the box that was asked for, and that of an empty
  /// table is null.
  std::vector<Block<const float>> tables;
  /// The counts of bad samples, with kCountsPerRow values for each unbinned row.
  Index* bad_samples;
  /// Only these rows are counted. They leave out the halos, which other boxes take too.
  Range counted_rows;
  /// Calls a row function for every element of a box. A call sees all that earlier calls have written.
  std::function<void(const Box&, const RowFunction&)> run;
};

/// One step through which frames pass between the upload and the operation. A value must not depend on the box in
/// which it is requested.
class Stage {
 public:
  virtual ~Stage() = default;

  /// `output` has whole rows.
  virtual StageNeeds needs(const Box& output) const { return {output}; }
  /// Returns the time that one input pixel takes, as a multiple of the time to copy it. The planner uses it.
  virtual double cost() const { return 1; }
  /// Runs the stage's row functions. It may not touch the memory of `work` itself, which may be a GPU's.
  virtual void apply(const StageWork& work) const = 0;
  /// Adds the transpose of the stage, applied to `work.input`, to `work.output`. The input has whole frames and the
  /// halo of views, and the scratch memory is as large as the input. Only FDK's own stages have a transpose.
  virtual void add_transposed(const StageWork& /*work*/) const {
    throw std::logic_error("a stage has no transpose");
  }
};

using SharedStage = std::shared_ptr<const Stage>;

/// Returns the use of some rows of an image of the detector, which may be empty.
inline TableUse rows_of(const Table& image, Range rows) {
  return image.empty() ? TableUse(image) : TableUse(image, {image.box().x, rows, {0, 1}});
}

/// Returns the box with `halo` more rows on either side, as far as a detector of `rows` rows has them.
inline Box with_halo(const Box& box, Index halo, Index rows) {
  return {box.x, {std::max<Index>(box.y.begin - halo, 0), std::min(box.y.end + halo, rows)}, box.z};
}

}  // namespace ctrecon
