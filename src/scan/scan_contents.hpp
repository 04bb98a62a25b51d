#pragma once

// A scan has three forms. A format reads a StoredScan, which says what the files hold. resolve_scan() applies the
// options to it and returns the ScanContents behind the public Scan. A job makes a PreparedScan from those, which
// has read the flats and made the stages.

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "base/json.hpp"
#include "corrections/framing.hpp"
#include "corrections/stages/metal_model.hpp"
#include "corrections/stages/stage.hpp"
#include "files/frames.hpp"
#include "files/input_states.hpp"
#include "geometry/shifts.hpp"

namespace ctrecon {

/// What the numbers in a scan's frames are, and what normalizes them.
struct ScanValues {
  /// Returns whether the normalization differs from pixel to pixel.
  bool has_flat_images() const { return flats || darks; }

  Values kind = Values::line_integrals;
  /// True if neither the options nor the file state the kind.
  bool kind_is_assumed = false;
  /// The counts of a pixel with nothing in the beam.
  std::optional<double> open_beam{};
  /// Each stack is null unless the normalization uses it.
  SharedFrames flats{};
  SharedFrames darks{};
  /// The file's own flats, if the open beam is found in the views instead. They show whether that is air.
  SharedFrames unused_flats{};
};

/// What the sampled pass has found, and no option can express.
struct Estimates {
  RingTables rings{};
  /// It is null if no metal is corrected.
  std::shared_ptr<const MetalModel> metal{};
};

/// One of the scans that make up a stack.
struct StackMember {
  /// What messages call it.
  std::string name;
  Scan scan;
};

/// A scan in files or in memory, resolved against its options. Making one reads no pixels.
struct ScanContents {
  static const ScanContents& of(const Scan& scan) { return *scan.contents_; }
  /// The contents must have a geometry.
  static Scan wrap(ScanContents contents) { return Scan(std::make_shared<ScanContents>(std::move(contents))); }

  /// Returns whether the frames are binned or corrected, beyond the normalization that FDK's filter applies.
  bool is_corrected() const;
  /// Returns the orbit, or throws InputError if vectors describe the scan.
  const CircularOrbit& orbit_to_calibrate() const;
  /// Returns the center column that the scan states, in selected and binned pixels. It leaves out the shifts.
  double stated_center_column() const;
  /// Returns the bytes of host memory that a pass before a job may take. `cap_of_job` is 0 if the job sets no cap.
  Index memory_for_passes(Index cap_of_job = 0) const;
  /// Returns null if no metal is corrected.
  std::shared_ptr<const MetalModel> metal() const { return estimates ? estimates->metal : nullptr; }

  /// The views as they are stored. `selection` turns, crops and bins them.
  std::shared_ptr<const Source> frames;
  Selection selection;
  /// The geometry of the selected and binned frames. Only a scan with problems, as `info` describes, has none.
  std::optional<Geometry> geometry;
  /// The orbit from which the geometry was made. A scan that is given as vectors has none.
  std::optional<CircularOrbit> orbit{};
  /// What each selected view adds to the orbit's center, in binned pixels. The geometry includes these shifts.
  Shifts shifts{};
  /// For a scan that is given as vectors, this is the value of ScanOptions::center_column that would leave them as
  /// they are, on the whole detector. Shifts and the offsets of an RTK geometry put the axis beside that column.
  std::optional<double> center_of_vectors{};
  ScanValues values{};
  Corrections corrections{};
  /// This is set once the corrections that are `auto` have been estimated.
  std::optional<Estimates> estimates{};
  /// See ScanOptions::host_memory.
  Index host_memory = 0;

  /// The scans that a stack was joined from. A stack's `frames` can be read only through a PreparedScan.
  std::vector<StackMember> members{};

  // A scan in memory leaves the remaining members empty. A stack leaves the frames and their numbers to its
  // members.

  /// The object that `frames` points to, which also knows its files and their state.
  SharedFrames frame_files{};
  /// The views before any was dropped. They keep track of frames that read as zeros.
  SharedFrames watched_frames{};
  /// All views as the files hold them. Unlike `watched_frames`, this stack does not throw when a blank view is
  /// read.
  SharedFrames stored_views{};
  /// For each selected view, its index in `stored_views`. The user counts views in the same way.
  std::vector<Index> view_numbers{};
  /// If the survey found that no job can use the frames, this is its message. The geometry is still of use, so only
  /// a job that reads the frames throws it.
  std::string refusal{};
  /// Every file that holds a part of the scan. No output may replace one of them.
  std::vector<std::filesystem::path> files{};
  InputStates file_states{};
  /// The warnings that opening the scan gave. Every output that is made from the scan stores them.
  std::vector<std::string> warnings{};
  /// Identifies the command for which the scan was opened, and is empty if there is none. The output stores it, so
  /// that the same command can find its job done before it reads any pixel.
  std::string request_id{};
  /// See scan_record() and scan_facts().
  Json record = Json::object();
  Json facts = Json::object();
  /// The options that give this scan again, with the result in place of each estimate that a number can express.
  /// Only a single scan that was measured without a search for motion has them. They have no callbacks.
  std::optional<ScanOptions> resolved_options{};
  /// See ScanOptions::arc.
  std::optional<double> given_arc{};
  /// Each is true if the value comes from a scanner's own file, whose sign convention nobody has confirmed. With
  /// Corrections::automatic, the direction of any scan is open to doubt.
  bool axis_is_unconfirmed = false;
  bool direction_is_unconfirmed = false;
};

}  // namespace ctrecon
