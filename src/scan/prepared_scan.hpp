#pragma once

#include "corrections/corrected_source.hpp"
#include "corrections/hole_filler.hpp"
#include "scan/preparation.hpp"

namespace ctrecon {

class PreparedStack;

/// A scan whose flats have been read and whose stages have been made, so that it can be a job's source.
class PreparedScan {
 public:
  /// Says which values the job needs.
  enum class For {
    /// FDK normalizes and repairs samples as it filters them, so it needs stages only if the frames are corrected
    /// or
    /// oriented.
    fdk,
    /// A solver gets line integrals, in which NaN and infinity have been repaired.
    solver,
    /// A linear map gets line integrals too, but stored line integrals pass unchanged unless a correction is set.
    linear_map,
    /// The estimates choose their own stages, and run them with on_host().
    estimates,
  };

  /// Receives a source of the samples that source() will deliver, which other threads may read from then on.
  using FramesCallback = std::function<void(std::shared_ptr<const Source>)>;

  /// Throws InputError if the scan's images cannot be used. It calls `on_frames` as early as it can.
  PreparedScan(const Scan& scan, For use, Preparation preparation, const FramesCallback& on_frames = {});

  /// Returns the source for a job's devices. It delivers stored samples, and its storage names the stages.
  const Source& source() const { return staged_ ? *staged_ : *frames_; }
  /// Returns a source that runs the stages on the threads that read it. A scan that is prepared for FDK may have
  /// none.
  const CorrectedSource& corrected() const { return corrected_.value(); }
  /// Returns such a source for other stages, whose result has the given shape.
  CorrectedSource on_host(std::vector<SharedStage> stages, const Shape& shape) const;
  /// Works like corrected(), but the bad samples that it meets are not counted among the findings.
  CorrectedSource sampled() const { return {*frames_, stages_, host_memory_}; }
  /// Returns a source for a job's devices that delivers each sample's signal in the open beam, or 0 for a sample
  /// that is dead, starved or missing. It must not outlive this object.
  std::unique_ptr<const Source> open_beam_counts() const;
  const Illumination& illumination() const { return illumination_; }
  /// Hands over the normalization that FDK's devices must apply to the source's samples.
  Normalization take_normalization() { return std::move(normalization_); }
  /// Tells the user of bad samples, filled holes and blank frames. Call it after the job has read the scan.
  void notify_of_findings() const;

  /// Returns the storage that source() would have for FDK or for a solver. It reads no pixels.
  static Storage storage_for(const Scan& scan, For use);

 private:
  void fill_holes(bool are_line_integrals);
  std::shared_ptr<const StageList> list_of(std::vector<SharedStage> stages, const Shape& shape) const;
  std::vector<SharedStage> all_stages(const Preparation& preparation) const;

  Scan scan_;
  NoticeCallback on_notice_;
  Index host_memory_;
  /// The members of a stack. It is null for any other scan.
  std::shared_ptr<const PreparedStack> stack_;
  /// The selected samples, neither flipped nor transposed.
  std::shared_ptr<const Source> frames_;
  /// This source gives the samples of `frames_` with their holes left open.
  std::shared_ptr<const Source> unfilled_;
  /// This fills the holes of `frames_`. It is null if the samples must pass as they are.
  std::shared_ptr<const HoleFiller> holes_;
  Normalization normalization_;
  Illumination illumination_;
  std::shared_ptr<const StageList> stages_;
  std::unique_ptr<const Source> staged_;
  std::optional<CorrectedSource> corrected_;
};

}  // namespace ctrecon
