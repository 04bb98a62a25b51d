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

/// Says what the numbers in the frames are.
enum class Values { counts, transmission, line_integrals };

/// A rectangle of the detector's pixels. They are counted after the transposition and the flips, and before the
/// crop and the binning.
struct PixelRegion {
  IndexRange columns{};
  IndexRange rows{};
};

/// Chooses which of the stored samples make up the scan. The steps apply in this order, and the geometry describes
/// the frames as they are after the flips.
struct Framing {
  bool transpose = false;
  bool flip_rows = false;     ///< the last row becomes the first
  bool flip_columns = false;  ///< the last column becomes the first
  PixelRegion crop{};
  /// The last columns and rows are dropped if they do not fill a bin.
  Index bin_columns = 1;
  Index bin_rows = 1;
  IndexRange views{};
  Index view_step = 1;
};

/// Says what is done to the frames beyond flats, darks and the repair of bad pixels.
struct Corrections {
  /// The first half of the flats was taken before the scan, and the second half after it.
  bool interpolate_flats = false;
  /// Takes the counts of the open beam from the brightest pixels, in place of flats.
  bool find_open_beam = false;
  /// Names pixels that the object never covers. The frames are scaled so that the transmission there is 1.
  std::optional<PixelRegion> open_beam_region{};
  /// Follows the open beam from view to view, in `open_beam_region` or else in a region that is found in the
  /// frames.
  bool drift = false;
  /// A line integral that lies this far below the median of its 3 x 3 pixels is replaced by that median.
  std::optional<double> outliers{};
  /// Removes rings that are up to this many pixels wide, after binning.
  std::optional<Index> rings{};
  /// With the coefficients c1, c2, ..., each line integral p becomes c1 p + c2 p^2 + ...
  std::vector<double> beam_hardening{};

  /// Each of the next three options estimates a correction from the scan, in place of a given value. open_scan
  /// makes the estimates, and tells of them in notices. If the data do not support an estimate, it changes nothing.
  /// A field that is set to false keeps its correction out of `automatic`, and find_beam_hardening = false also
  /// sets aside the polynomial in a scanner's file.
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

/// Says how to read a scan. Each value that is set overrides the file. Lengths are mm and angles degrees.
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
  /// The arc is the number of views times the step between them.
  std::optional<double> arc{};
  /// A pixel's counts with no object in the beam. This value takes the place of flats.
  std::optional<double> open_beam{};
  std::optional<Values> values{};
  std::optional<Beam> beam{};
  /// Negates the angles, for a stage that turns the other way.
  bool reverse_angles = false;
  Framing framing{};
  Corrections corrections{};

  /// The flats and the darks may each be an image file, a folder, a pattern, an HDF5 file, or "file.h5:/dataset".
  std::filesystem::path flats{};
  std::filesystem::path darks{};
  /// The angles may come from a text file, or from "file.h5:/dataset".
  std::filesystem::path angles{};
  /// The lines of that text file that hold the angles, counted from 0.
  IndexRange angle_lines{};
  /// The column of that text file that holds the angles, counted from 1.
  std::optional<Index> angle_column{};
  /// The units of the angles, "deg" or "rad". They override the units that any file states.
  std::string angle_units{};
  /// Names a file with an ASTRA table of vectors, or with an RTK geometry.
  std::filesystem::path geometry{};
  /// Names a dataset as "file.h5:/dataset", which has one key for each frame. The key is 0 for a view, 1 for a
  /// flat, 2 for a dark and 3 for a frame to leave out.
  std::filesystem::path image_keys{};
  /// Says that the images are stored as [row, view, column].
  bool sinograms = false;
  /// Chooses one of the several scans in a file, counted from 0.
  std::optional<Index> sub_scan{};
  /// The views in this list are left out of the scan. They are counted as in Framing::views.
  std::vector<Index> dropped_views{};

  /// Says whether open_scan calibrates the center column and the roll, for which it reads frames. By default it
  /// does so for a scanner's own file, and also settles the direction, unless `center_column` is set.
  std::optional<bool> find_axis{};
  /// Only open_scan uses these two callbacks. The progress callback serves only to stop it.
  NoticeCallback on_notice{};
  ProgressCallback on_progress{};

  /// By default open_scan samples the views, and leaves out any view that cannot be right, such as views with the
  /// beam off. If this is set, every view stays.
  bool keep_bad_views = false;
  /// Caps the host memory of the passes that sample the scan, such as its calibration, in bytes. The value 0 stands
  /// for half of the memory that the machine or its cgroup allows.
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
  /// Names a table with two numbers for each view, in unbinned pixels. They are added to the view's center column
  /// and center row.
  std::filesystem::path shifts{};
  /// Makes open_scan estimate each view's shifts from the frames.
  bool find_motion = false;

  /// The circular scans in this list are opened with the same options, and joined to the first as a stack. Each
  /// lies `stack_step` mm higher on the object than the one before. With `find_stack_step`, open_scan finds that
  /// step.
  std::vector<std::filesystem::path> stacked_scans{};
  std::optional<double> stack_step{};
  bool find_stack_step = false;
};

struct ScanContents;

/// A scan is a set of frames with their geometry and normalization. Frames are read only while a job needs them, so
/// a scan is cheap to copy.
class Scan {
 public:
  /// Refers to line integrals as [view, row, column]. The caller must keep them alive for as long as the scan is
  /// used.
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
/// or .npy file, bare samples, or the .xtekct, .log, .pca or .txrm file of a scanner. Throws InputError if the
/// files and the options together do not describe a scan.
Scan open_scan(const std::filesystem::path& path, const ScanOptions& options = {});

/// Returns a whole scan as line integrals in host memory, for a projector or a solver. They are repaired and
/// corrected as for FDK. The progress callback serves only to stop the reading. Throws InputError.
Array read_line_integrals(const Scan& scan, const NoticeCallback& on_notice = {},
                          const ProgressCallback& on_progress = {});

struct ConvertOptions {
  NoticeCallback on_notice{};
  ProgressCallback on_progress{};
  /// Caps the buffers, in bytes. By default they may take half of the memory.
  Index host_memory = 0;
};

/// Writes an HDF5 scan file that needs no options. It holds the counts as they are, unless the scan is binned or
/// corrected; then it holds line integrals. The result says which of the two the file holds. A name that ends in
/// .tif, .tiff or a slash gets the line integrals as float32 TIFF instead, with a page or a file for each view.
Values convert_scan(const Scan& scan, const Output& output, const ConvertOptions& options = {});

/// Describes what a scan file or a volume file holds, and how it is understood.
std::string describe_file(const std::filesystem::path& path, const ScanOptions& options = {},
                          Format format = Format::text);

}  // namespace ctrecon
#pragma GCC visibility pop
