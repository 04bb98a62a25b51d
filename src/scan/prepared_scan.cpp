#include "scan/prepared_scan.hpp"

#include "base/notice.hpp"
#include "corrections/ring_search.hpp"
#include "devices/gpus.hpp"
#include "devices/host.hpp"
#include "scan/correction_options.hpp"
#include "scan/scan_checks.hpp"
#include "scan/scan_stages.hpp"
#include "scan/stacked_scan.hpp"
#include "scan/survey.hpp"

namespace ctrecon {
namespace {

bool needs_stages(const ScanContents& scan, PreparedScan::For use) {
  return use != PreparedScan::For::fdk || scan.is_corrected() || scan.selection.orientation().changes();
}

Storage with_stages(Storage storage, std::shared_ptr<const StageList> stages) {
  // An array on a GPU is read through the host, because a device would otherwise use it as it lies.
  storage.gpu.reset();
  storage.pieces.clear();
  storage.host_bytes += stages->table_bytes();
  storage.stages = std::move(stages);
  return storage;
}

/// Delivers stored samples, and tells the devices which stages to pass them through.
class StagedSource final : public Source {
 public:
  StagedSource(const Source& samples, std::shared_ptr<const StageList> stages)
      : samples_(samples), storage_(with_stages(samples.storage(), std::move(stages))) {}

  Storage storage() const override { return storage_; }
  void read(const Box& box, void* samples) const override { samples_.read(box, samples); }

 private:
  const Source& samples_;
  Storage storage_;
};

}  // namespace

PreparedScan::PreparedScan(const Scan& scan, For use, Preparation preparation, const FramesCallback& on_frames)
    : scan_(scan),
      on_notice_(preparation.on_notice),
      host_memory_(ScanContents::of(scan).memory_for_passes(preparation.host_memory)) {
  const ScanContents& contents = ScanContents::of(scan);
  const Storage stored = contents.frames->storage();
  if (stored.gpu) cuda::wait_for_stream(*stored.gpu, nullptr);
  for (const Piece& piece : stored.pieces) {
    if (const std::optional<int> gpu = piece.home.gpu) cuda::wait_for_stream(*gpu, nullptr);
  }
  if (!contents.members.empty()) stack_ = std::make_shared<PreparedStack>(contents, use, preparation);
  frames_ = unfilled_ = selected_as_stored(stack_ ? stack_ : contents.frames, contents.selection);
  const bool are_line_integrals = contents.values.kind == Values::line_integrals;
  if (contents.frame_files && (!are_line_integrals || use != For::linear_map)) fill_holes(are_line_integrals);
  // Line integrals are watched for frames of zeros. The checks clear that record, so the job must read after them.
  if (on_frames && !are_line_integrals) on_frames(frames_);
  check_before_reading(contents, on_notice_);
  preparation.reconstructs = use != For::linear_map;
  MeasuredBeam beam = measure_beam(contents, preparation);
  if (on_frames && are_line_integrals) on_frames(frames_);
  if (!needs_stages(contents, use)) {
    normalization_ = std::move(beam.normalization);
    return;
  }
  illumination_ = std::move(beam).as_tables(contents.selection.kept_shape());
  if (use == For::estimates) return;

  const bool keeps_values = use == For::linear_map && are_line_integrals && !contents.is_corrected();
  stages_ = list_of(keeps_values ? std::vector<SharedStage>() : all_stages(preparation), scan.geometry().shape());
  corrected_.emplace(*frames_, stages_, host_memory_);
  if (!keeps_values || stored.type != SampleType::float32 || contents.selection.orientation().changes())
    staged_ = std::make_unique<StagedSource>(*frames_, stages_);
}

void PreparedScan::fill_holes(bool are_line_integrals) {
  const Selection& selection = ScanContents::of(scan_).selection;
  // A flip changes no hole, so the filler takes the frames transposed but not flipped.
  const Selection upright({.transpose = selection.framing.transpose}, selection.unoriented().kept_shape());
  holes_ = std::make_shared<HoleFiller>(selected(frames_, upright), upright.oriented, are_line_integrals);
  if (selection.framing.transpose) {
    frames_ = std::make_shared<TransposedHoleFiller>(frames_, holes_);
  } else {
    frames_ = holes_;
  }
}

std::shared_ptr<const StageList> PreparedScan::list_of(std::vector<SharedStage> stages, const Shape& shape) const {
  return std::make_shared<StageList>(frames_->storage().type, ScanContents::of(scan_).selection.orientation(),
                                     std::move(stages), shape);
}

CorrectedSource PreparedScan::on_host(std::vector<SharedStage> stages, const Shape& shape) const {
  return {*frames_, list_of(std::move(stages), shape), host_memory_};
}

std::unique_ptr<const Source> PreparedScan::open_beam_counts() const {
  const Framing& framing = ScanContents::of(scan_).selection.framing;
  std::vector<SharedStage> stages{open_beam_stage(illumination_)};
  if (framing.bin_columns * framing.bin_rows > 1)
    stages.push_back(binning_stage(framing.bin_columns, framing.bin_rows, /*of_transmission=*/false));
  // A hole in the counts is a run of zeros, which get no weight as starved samples do.
  return std::make_unique<StagedSource>(*unfilled_, list_of(std::move(stages), scan_.geometry().shape()));
}

std::vector<SharedStage> PreparedScan::all_stages(const Preparation& preparation) const {
  const ScanContents& scan = ScanContents::of(scan_);
  const Geometry& geometry = scan_.geometry();
  const Corrections& options = scan.corrections;
  std::vector<SharedStage> stages = stages_before_rings(scan, options, illumination_);
  std::vector<SharedStage> later =
      stages_from_rings(options, scan.estimates.value_or(Estimates{}), geometry, preparation.metal_return);
  if ((options.rings || WantedEstimates(options).rings) && !scan.estimates) {
    // Nothing else is estimated, so rings are sought only in the rows that the job reads.
    const Box all = whole(geometry.shape());
    const Box read = StageList(SampleType::float32, {}, later, geometry.shape())
                         .stored({all.x, preparation.rows.value_or(all.y), all.z});
    const CorrectedSource before_rings = on_host(stages, geometry.shape());
    const RingSearch search(before_rings, read.y, options.rings, host_memory_ / 2);
    std::vector<float>* const kept = preparation.ring_means;
    if (kept != nullptr) search.read_first_band(*kept, preparation.stop);
    stages.push_back(
        ring_stage(search.find(geometry, kept != nullptr ? *kept : std::vector<float>(), preparation.stop)));
  }
  std::ranges::move(later, std::back_inserter(stages));
  return stages;
}

void PreparedScan::notify_of_findings() const {
  const ScanContents& contents = ScanContents::of(scan_);
  if (stack_) stack_->notify_of_findings();
  warn_of_zeros(contents, on_notice_);
  if (corrected_) corrected_->notify_of_bad_samples(on_notice_);
  std::vector<Index> views = holes_ ? holes_->filled_views() : std::vector<Index>();
  if (views.empty()) return;
  for (Index& view : views) view = contents.view_numbers[view];
  warn(on_notice_,
       "blocks of zeros were left out, and filled in from the views before and after, in these views: " +
           list_of_numbers(views));
  if (holes_->has_lasting_holes())
    warn(on_notice_,
         "a block of zeros lasts for too many views to be filled in all of them; expect rings, and check the "
         "detector");
}

Storage PreparedScan::storage_for(const Scan& scan, For use) {
  const ScanContents& contents = ScanContents::of(scan);
  Storage stored = selected_as_stored(contents.frames, contents.selection)->storage();
  if (!needs_stages(contents, use)) return stored;
  return with_stages(stored, std::make_shared<StageList>(stored.type, contents.selection.orientation(),
                                                         outline_of_stages(contents), scan.geometry().shape()));
}

Array read_line_integrals(const Scan& scan, const NoticeCallback& on_notice, const ProgressCallback& on_progress) {
  const PreparedScan prepared(scan, PreparedScan::For::solver, {on_notice, StopToken::at_start(on_progress)});
  check_host_holds(whole(scan.geometry().shape()).count(), "the scan");
  Array line_integrals = prepared.corrected().read_all(StopToken::at_start(on_progress));
  ScanContents::of(scan).file_states.check_unchanged();
  prepared.notify_of_findings();
  return line_integrals;
}

}  // namespace ctrecon
