#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "ctrecon/scan.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

/// A stack of images in memory, as [image, row, column], of float32 or uint16. It is cheap to copy.
///
/// It takes over a temporary array, and copies an array that is not in host memory. The caller keeps any other
/// array alive and unchanged for as long as a scan of these images is used.
class Images {
 public:
  Images(ConstArrayView values);
  Images(ArrayView values) : Images(ConstArrayView(values)) {}
  Images(const Array& values) : Images(ConstArrayView(values)) {}
  Images(Array&& values);
  Images(const Array&& values) : Images(Array(values)) {}
  /// The samples must be in host memory.
  Images(const std::uint16_t* samples, const Shape& shape);
  Images(std::vector<std::uint16_t>&& samples, const Shape& shape);

  const void* data() const { return samples_.get(); }
  const Shape& shape() const { return shape_; }
  bool is_uint16() const { return is_uint16_; }

 private:
  std::shared_ptr<const void> samples_;
  Shape shape_{};
  bool is_uint16_ = false;
};

/// What a scan file holds, as arrays. The geometry describes the frames as they are after Framing's transposition
/// and flips. If fit_orbit() finds the geometry to be exactly a circle, ScanOptions can override the circle's
/// numbers, and a calibration also finds the roll. Any other geometry counts as vectors.
struct ScanInMemory {
  Geometry geometry;
  Images frames;
  std::optional<Images> flats{};
  std::optional<Images> darks{};
};

/// The files or the arrays from which a scan is opened.
using ScanSource = std::variant<std::filesystem::path, ScanInMemory>;

/// Opens arrays exactly as if they were a scan file, with the same options, checks and estimates. A job on the scan
/// can be neither resumed nor cut into shards.
Scan open_scan(const ScanInMemory& arrays, const ScanOptions& options = {});

/// Opens circular scans in memory as one stack, which needs ScanOptions::stack_step or `find_stack_step`.
Scan open_stack(const std::vector<ScanInMemory>& scans, const ScanOptions& options);

/// Reads a file that ScanOptions::geometry may name, for a detector of this size. The options supply what the file
/// lacks, such as the pixel size of an RTK geometry. Throws InputError.
Geometry read_geometry(const std::filesystem::path& path, Index rows, Index columns,
                       const ScanOptions& options = {});

}  // namespace ctrecon
#pragma GCC visibility pop
