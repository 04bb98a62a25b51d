#include "scan/scan_in_memory.hpp"

#include <fmt/format.h>

#include "base/if_readable.hpp"
#include "ctrecon/orbit_fit.hpp"
#include "ctrecon/vector.hpp"
#include "devices/array_streams.hpp"
#include "engine/arrays.hpp"

namespace ctrecon {
namespace {

class FramesInMemory final : public Frames {
 public:
  FramesInMemory(const Images& images, const char* name)
      : images_(images),
        source_(images.data(), images.shape(), images.is_uint16() ? SampleType::uint16 : SampleType::float32) {
    info_ = {images.shape(), images.is_uint16(), fmt::format("the array of {}", name),
             images.is_uint16() ? "uint16" : "float32", "in memory"};
  }

  Storage storage() const override { return source_.storage(); }
  void read(const Box& box, void* samples) const override { source_.read(box, samples); }
  std::vector<std::filesystem::path> files() const override { return {}; }
  void check_complete(Range /*frames*/) const override {}

 private:
  /// This copy keeps the samples alive if the images own them.
  const Images images_;
  const HostArraySource source_;
};

StoredScan::LazyFrames lazy_frames_of(const std::optional<Images>& images, const char* name) {
  if (!images) return {};
  return [frames = SharedFrames(std::make_shared<FramesInMemory>(*images, name))] { return frames; };
}

void store_geometry(const Geometry& geometry, StoredScan& scan) {
  const std::string source = "the geometry";
  scan.beam = {geometry.beam(), source};
  const std::optional<OrbitFit> fit = if_readable([&] { return fit_orbit(geometry); });
  if (!fit || !fit->is_exact) {
    scan.vectors = {geometry.views(), source};
    if (geometry.detector_radius() > 0) scan.detector_radius = {geometry.detector_radius(), source};
    return;
  }
  const CircularOrbit& orbit = fit->orbit;
  scan.orbit = {.source_to_axis = {orbit.source_to_axis, source},
                .source_to_detector = {orbit.source_to_detector, source},
                .pixel_width = {orbit.pixel_width, source},
                .pixel_height = {orbit.pixel_height, source},
                .center_column = {orbit.center_column, source},
                .center_row = {orbit.center_row, source},
                .roll = {orbit.roll, source},
                .angles = {StoredAngles{orbit.angles}, source}};
  if (geometry.detector_radius() > 0) scan.orbit.detector_shape = {orbit.detector_shape, source};
}

/// Returns a pointer that owns nothing.
std::shared_ptr<const void> borrowed_samples(const void* samples) {
  return {std::shared_ptr<const void>(), samples};
}

}  // namespace

Images::Images(ConstArrayView values) : samples_(borrowed_samples(values.data)), shape_(values.shape) {
  check_shape(shape_, "the stack of images");
  check_array(values, shape_, "images");
  if (values.memory == Memory::host) return;
  Array copy(shape_);
  assign(copy, values);
  *this = Images(std::move(copy));
}

Images::Images(Array&& values) : shape_(values.shape()) {
  const auto owned = std::make_shared<const Array>(std::move(values));
  samples_ = {owned, owned->data()};
}

Images::Images(const std::uint16_t* samples, const Shape& shape)
    : samples_(borrowed_samples(samples)), shape_(shape), is_uint16_(true) {
  check_shape(shape_, "the stack of images");
  if (samples == nullptr) throw InputError("the array of images is null");
}

Images::Images(std::vector<std::uint16_t>&& samples, const Shape& shape) : Images(samples.data(), shape) {
  if (std::ssize(samples) != whole(shape).count()) {
    throw InputError(fmt::format("there are {} samples, but images of the shape {} have {}", samples.size(),
                                 fmt::join(shape, " x "), whole(shape).count()));
  }
  const auto owned = std::make_shared<const std::vector<std::uint16_t>>(std::move(samples));
  samples_ = {owned, owned->data()};
}

StoredScan stored_scan_of(const ScanInMemory& arrays, const Framing& framing) {
  Shape expected = arrays.geometry.shape();
  if (framing.transpose) std::swap(expected[1], expected[2]);
  if (arrays.frames.shape() != expected) {
    throw InputError(fmt::format("the array of frames has the shape {}, but must have {} to fit the geometry",
                                 fmt::join(arrays.frames.shape(), " x "), fmt::join(expected, " x ")));
  }
  StoredScan scan{.format = kArraysFormat,
                  .frames = std::make_shared<FramesInMemory>(arrays.frames, "frames"),
                  .flats = lazy_frames_of(arrays.flats, "flats"),
                  .darks = lazy_frames_of(arrays.darks, "darks"),
                  .where_flats_belong = "beside it"};
  if (arrays.darks) scan.values = Values::counts;
  store_geometry(arrays.geometry, scan);
  return scan;
}

}  // namespace ctrecon
