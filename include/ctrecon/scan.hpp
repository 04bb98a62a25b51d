#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ctrecon/array.hpp"
#include "ctrecon/geometry.hpp"
#include "ctrecon/output.hpp"
#include "ctrecon/run.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

/// What the numbers in the frames are.
enum class Values { counts, transmission, line_integrals };

/// Some of the detector's pixels: after the transposition and the flips, and before the crop and the binning.
struct PixelRegion {
  IndexRange columns{};
  IndexRange rows{};
};

/// Which of the stored samples make the scan. The steps apply in this order, and the geometry describes the frames
/// as they are after the flips.
struct Framing {
  bool transpose = false;
  bool flip_rows = false;     ///< the last row becomes the first
  bool flip_columns = false;  ///< the last column becomes the first
  PixelRegion crop{};
  /// Pixels that do not fill a bin are dropped, from the end.
  Index bin_columns = 1;
  Index bin_rows = 1;
  IndexRange views{};
  Index view_step = 1;
};

/// What is done to the frames beyond flats, darks and the repair of bad pixels.
struct Corrections {
  /// The first half of the flats was taken before the scan, and the second half after it.
  bool interpolate_flats = false;
  /// Takes the counts of the open beam from the brightest pixels, in place of flats.
  bool find_open_beam = false;
  /// Pixels that the object never covers. Their transmission becomes 1.
  std::optional<PixelRegion> open_beam_region{};
  /// Follows the open beam from view to view, in that region or in one that is found.
  bool drift = false;
  /// A line integral that lies this far below the median of its 3 x 3 pixels is replaced by that median.
  std::optional<double> outliers{};
  /// Removes rings up to so many pixels wide, after binning.
  std::optional<Index> rings{};
  /// c1, c2, ...: each line integral p becomes c1 p + c2 p^2 + ...
  std::vector<double> beam_hardening{};

  /// Each of these estimates a correction from the scan, in place of a given value. open_scan makes the estimates,
  /// and tells of them in notices. If the data do not support an estimate, it changes nothing. A field that is set
  /// to false keeps its correction out of `automatic`, and find_beam_hardening = false also sets aside the
  /// polynomial in a scanner's file.
  std::optional<bool> find_outliers{};
  std::optional<bool> find_rings{};
  std::optional<bool> find_beam_hardening{};
  /// Estimates the axis, the roll, the direction of rotation, outliers, rings and beam hardening, unless another
  /// option settles them.
  bool automatic = false;

  /// The amount A and the width sigma of the scatter to remove, which is taken to be A G * (-P ln P). P is the
  /// primary transmission, and G a Gaussian whose standard deviation on the detector is sigma, in mm.
  std::vector<double> scatter{};
  /// The ratio delta / beta for Paganin's phase retrieval. It needs the beam's `energy` in keV. A parallel beam
  /// also needs `propagation`, the distance from the sample to the detector in mm.
  std::optional<double> paganin{};
  std::optional<double> energy{};
  std::optional<double> propagation{};
  /// Reduces the streaks around voxels that are denser than this, in 1/mm. find_metal estimates that threshold.
  std::optional<double> metal{};
  bool find_metal = false;
};

/// Each value that is set overrides the file. Lengths are mm and angles degrees.
struct ScanOptions {
  std::optional<double> source_to_axis{};
  std::optional<double> source_to_detector{};
  std::optional<double> pixel_width{};
  std::optional<double> pixel_height{};
  std::optional<double> center_column{};
  std::optional<double> center_row{};
  std::optional<double> roll{};
  std::optional<double> start_angle{};
  std::optional<double> angle_step{};
  std::optional<double> arc{};        ///< views x step
  std::optional<double> open_beam{};  ///< counts with no object in the beam, in place of flats
  std::optional<Values> values{};
  std::optional<Beam> beam{};
  bool reverse_angles = false;  ///< negates them
  Framing framing{};
  Corrections corrections{};

  /// Each is an image file, a folder, a pattern, an HDF5 file, or "file.h5:/dataset".
  std::filesystem::path flats{};
  std::filesystem::path darks{};
  /// A text file, or "file.h5:/dataset".
  std::filesystem::path angles{};
  IndexRange angle_lines{};             ///< of that text, counted from 0
  std::optional<Index> angle_column{};  ///< likewise, counted from 1
  std::string angle_units{};            ///< of the angles in any file, such as "rad"
  /// An ASTRA table of vectors, or an RTK geometry.
  std::filesystem::path geometry{};
  /// "file.h5:/dataset", with 0 for each frame that is a view, 1 for a flat, 2 for a dark and 3 for none.
  std::filesystem::path image_keys{};
  bool sinograms = false;  ///< the images are stored [row, view, column]
  std::optional<Index> sub_scan{};
  std::vector<Index> dropped_views{};  ///< counted as in Framing::views

  /// Whether open_scan calibrates the center column and the roll, for which it reads frames. By default it does so
  /// for a scanner's own file, and also settles the direction, unless `center_column` is set.
  std::optional<bool> find_axis{};
  /// For open_scan alone. The progress callback can only stop it.
  NoticeCallback on_notice{};
  ProgressCallback on_progress{};

  /// By default open_scan samples the views, and leaves out those that cannot be right, such as views with the beam
  /// off. If this is set, every view stays.
  bool keep_bad_views = false;
  /// Caps the host memory of the passes that sample the scan, such as its calibration, in bytes. If 0: half of what
  /// the machine or its cgroup allows.
  Index host_memory = 0;
  /// Says that the scan is bare samples, in one file or a folder of files, and describes them as
  /// "COLUMNS,ROWS,TYPE[,HEADER_BYTES]". TYPE is such as "uint16", "uint16be" or "float32".
  std::string raw{};

  /// Each option of this group means what the member of CircularOrbit with the same name does.
  std::optional<double> feed{};
  std::optional<double> axis_tilt{};
  std::optional<double> detector_yaw{};
  std::optional<double> detector_tilt{};
  std::optional<DetectorShape> detector_shape{};
  /// A table with two numbers for each view, in unbinned pixels, which are added to its center column and center
  /// row.
  std::filesystem::path shifts{};
  /// Whether open_scan finds such shifts from the frames.
  bool find_motion = false;

  /// Further circular scans, which are opened with these same options and joined to the first as a stack. Each lies
  /// `stack_step` mm higher on the object than the one before. With `find_stack_step`, open_scan finds that step.
  std::vector<std::filesystem::path> stacked_scans{};
  std::optional<double> stack_step{};
  bool find_stack_step = false;
};

struct ScanContents;

/// Frames with their geometry and normalization. Frames are read only while a job needs them. Cheap to copy.
class Scan {
 public:
  /// Line integrals [view, row, column] that the caller keeps alive for as long as the scan is used.
  Scan(const Geometry& geometry, ConstArrayView line_integrals);
  /// Takes over a temporary array, and keeps it for as long as any copy of the scan exists.
  Scan(const Geometry& geometry, Array&& line_integrals);
  /// Keeps a copy of a temporary array that cannot be moved.
  Scan(const Geometry& geometry, const Array&& line_integrals) : Scan(geometry, Array(line_integrals)) {}

  const Geometry& geometry() const;

 private:
  friend struct ScanContents;
  explicit Scan(std::shared_ptr<const ScanContents> contents) : contents_(std::move(contents)) {}

  std::shared_ptr<const ScanContents> contents_;
};

/// Opens an HDF5 file, "file.h5:/path", a TIFF file, a folder or a pattern of TIFF or PNG files, a MetaImage, NRRD
/// or .npy file, bare samples, or the .xtekct, .log, .pca or .txrm file of a scanner. Throws InputError if it, with
/// the options, does not describe a scan.
Scan open_scan(const std::filesystem::path& path, const ScanOptions& options = {});

/// All of a scan as line integrals in host memory, for a projector or a solver. It is repaired and
/// corrected as for FDK. The progress callback can only stop it. Throws InputError.
Array read_line_integrals(const Scan& scan, const NoticeCallback& on_notice = {},
                          const ProgressCallback& on_progress = {});

struct ConvertOptions {
  NoticeCallback on_notice{};
  ProgressCallback on_progress{};
  /// Caps the buffers, in bytes. By default they may take half of the memory.
  Index host_memory = 0;
};

/// Writes an HDF5 scan file that needs no options. It holds the counts as they are, unless the scan is binned or
/// corrected; then it holds line integrals. Returns which. A name that ends in .tif, .tiff or a slash gets the line
/// integrals as float32 TIFF instead, with a page or a file for each view.
Values convert_scan(const Scan& scan, const Output& output, const ConvertOptions& options = {});

/// What a scan file or a volume file holds, and how it is understood.
std::string describe_file(const std::filesystem::path& path, const ScanOptions& options = {},
                          Format format = Format::text);

}  // namespace ctrecon
#pragma GCC visibility pop
