#pragma once

#include <optional>
#include <string>
#include <vector>

#include "files/frames.hpp"
#include "formats/compound_file.hpp"

namespace ctrecon {

/// The numbers and the images in a .txrm or .xrm file of a Zeiss Xradia microscope. Each value is one stream of a
/// compound file. The functions throw InputError for a stream that is there but cannot be right.
class ZeissFile {
 public:
  /// Reads the number and the size of the images.
  explicit ZeissFile(std::shared_ptr<const CompoundFile> file);

  const std::string& name() const { return file_->name(); }
  /// The images that were taken, which are fewer than planned if the scan was stopped.
  const Shape& shape() const { return shape_; }
  Index planned_images() const { return planned_images_; }

  /// Names a stream for a message, as in "ImageInfo/Angles in scan.txrm".
  std::string label(std::string_view stream) const;
  bool has(std::string_view stream) const { return file_->find(stream) != nullptr; }
  std::optional<Index> integer(std::string_view stream) const;
  /// Returns the first `most` numbers of a stream of float32, or all if it has fewer. A missing stream has none.
  std::vector<double> numbers(std::string_view stream, Index most) const;
  /// Returns the units of the motor of that name, or an empty text if the file does not list them.
  std::string units_of_motor(std::string_view motor) const;

  /// Returns the median exposure time of the images in seconds, if the file gives it.
  std::optional<double> exposure() const;
  bool has_references() const;

  // These two open stacks of counts. If `exposure` is given, each image is scaled from its own exposure time to it.

  SharedFrames images(std::optional<double> exposure) const;
  /// Opens the flats that the file holds beside its images.
  SharedFrames references(std::optional<double> exposure) const;

 private:
  Index required(std::string_view stream) const;
  /// Returns one exposure time for each of `count` images, or none unless the stream gives valid times.
  std::vector<double> exposures(std::string_view stream, Index count) const;
  /// Returns the type that the first of the streams to be present gives.
  SampleType sample_type(std::initializer_list<std::string> streams) const;
  /// Throws InputError unless the stream holds exactly one image.
  const CompoundFile::Stream* image(const std::string& stream, SampleType type) const;

  std::shared_ptr<const CompoundFile> file_;
  Index planned_images_ = 0;
  Shape shape_{};
};

}  // namespace ctrecon
