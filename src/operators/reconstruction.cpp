#include "operators/reconstruction.hpp"

#include "engine/restaged_source.hpp"

namespace ctrecon {

void add_run(RunReport& sum, const RunReport& run, double weight) {
  for (double RunReport::*time : {&RunReport::seconds, &RunReport::setup_seconds, &RunReport::read_seconds,
                                  &RunReport::compute_seconds, &RunReport::write_seconds})
    sum.*time += run.*time;
  sum.values += run.values;
  sum.devices.resize(run.devices.size());
  for (std::size_t i = 0; i < run.devices.size(); ++i) {
    const DeviceReport& own = run.devices[i];
    DeviceReport& all = sum.devices[i];
    all = {own.name, all.parts + own.parts, all.share + weight * own.share,
           all.kernel.empty() ? own.kernel : all.kernel};
  }
}

Box Reconstruction::input_for(Range slices) const {
  return operation_->part_of({operation_->volume.x, operation_->volume.y, slices}).input;
}

Box Reconstruction::stored_window(Range slices, const Storage& source) const {
  return Job{.operation = operation_, .source = operation_->resampled(source, scan_shape_, {})}.stored(
      input_for(slices));
}

Range Reconstruction::rows(Range slices) const {
  return Job{.operation = operation_, .source = operation_->resampled({}, scan_shape_, {})}
      .corrected(input_for(slices))
      .y;
}

void Reconstruction::normalize_by(Normalization normalization) {
  if (operation_->tables.resampling.empty()) {
    operation_->has_flat_images = !normalization.gain_image.empty();
    operation_->tables.normalization = std::move(normalization);
    return;
  }
  const auto table_of = [&](std::vector<float>& image) {
    return image.empty() ? Table() : Table({1, scan_shape_[1], scan_shape_[2]}, std::move(image));
  };
  illumination_ = {normalization.scale, table_of(normalization.dark_image), table_of(normalization.gain_image)};
}

const Storage& Reconstruction::storage_of(const Source& source) {
  if (Storage given = source.storage(); given != given_storage_) {
    storage_ = operation_->resampled(given, scan_shape_, illumination_);
    given_storage_ = std::move(given);
  }
  return storage_;
}

RunReport Reconstruction::run(const Source& source, Sink& sink, const std::vector<Range>& slices,
                              HeadStart* head_start) {
  const auto all = static_cast<double>(count_of(slices));
  RunReport report{.weights = operation_->tables.weighting};
  double done = 0;
  for (const Range range : slices) {
    runner_.limit_to_slices(range);
    const auto own = static_cast<double>(range.size());
    const auto on_progress = [&](double fraction) {
      return !on_progress_ || on_progress_((done + fraction * own) / all);
    };
    const RestagedSource staged(source, storage_of(source));
    add_run(report, runner_.run(staged, sink, on_progress, nullptr, std::exchange(head_start, nullptr)), own / all);
    done += own;
  }
  return report;
}

}  // namespace ctrecon
