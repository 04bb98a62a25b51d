#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "ctrecon/array.hpp"
#include "ctrecon/geometry.hpp"
#include "ctrecon/run.hpp"

namespace ctrecon {

/// What the numbers in the frames are.
enum class Values { counts, transmission, line_integrals };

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
};

struct ScanContents;

/// Frames with their geometry and normalization. Frames are read only while a job needs them. Cheap to copy.
class Scan {
 public:
  /// Line integrals [view, row, column] that the caller keeps alive for as long as the scan is used.
  Scan(const Geometry& geometry, ConstArrayView line_integrals);

  const Geometry& geometry() const;

 private:
  friend struct ScanContents;
  explicit Scan(std::shared_ptr<const ScanContents> contents) : contents_(std::move(contents)) {}

  std::shared_ptr<const ScanContents> contents_;
};

/// Opens an HDF5 scan file. Throws InputError if it, with the options, does not describe a scan.
Scan open_scan(const std::filesystem::path& path, const ScanOptions& options = {});

/// All of a scan as line integrals in host memory, for a projector or a solver. As in FDK, pixels that are dead or
/// not finite become 0, with a notice. The progress callback can only stop it. Throws InputError.
Array read_line_integrals(const Scan& scan, const NoticeCallback& on_notice = {},
                          const ProgressCallback& on_progress = {});

/// What a scan file or a volume file holds, and how it is understood.
std::string describe_file(const std::filesystem::path& path, const ScanOptions& options = {},
                          Format format = Format::text);

}  // namespace ctrecon
