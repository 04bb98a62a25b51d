#include "io/float_source.hpp"

#include "base/thread_pool.hpp"
#include "ctrecon/errors.hpp"
#include "devices/host.hpp"
#include "engine/transfers.hpp"
#include "fdk/pixel.hpp"

namespace ctrecon {
namespace {

/// The frames and rows that a thread holds at once in their stored type. They are whole chunks of a compressed
/// source, which would otherwise be decoded again and again.
Shape block_of(const Storage& storage, const Shape& shape) {
  constexpr Index kSamples = Index{1} << 17;
  const Shape chunk = storage.decoded_chunk.value_or(Shape{1, 1, 1});
  return {std::min(chunk[0], shape[0]),
          std::min(round_up(ceil_div(kSamples, chunk[0] * shape[2]), chunk[1]), shape[1]), shape[2]};
}

template <class Sample>
void read_converted(const Source& source, const Shape& block, const Box& box, float* values) {
  std::vector<Sample> samples;
  for (Index z = box.z.begin / block[0] * block[0]; z < box.z.end; z += block[0]) {
    for (Index y = box.y.begin / block[1] * block[1]; y < box.y.end; y += block[1]) {
      const Box piece = intersection(box, {box.x, {y, y + block[1]}, {z, z + block[0]}});
      samples.resize(piece.count());
      source.read(piece, samples.data());
      for (Index frame = piece.z.begin; frame < piece.z.end; ++frame) {
        const Box band{piece.x, piece.y, {frame, frame + 1}};
        const Sample* const first = samples.data() + piece.offset(band);
        std::transform(first, first + band.count(), values + box.offset(band),
                       [](Sample sample) { return static_cast<float>(sample); });
      }
    }
  }
}

}  // namespace

Storage FloatSource::storage() const {
  Storage storage = source_.storage();
  if (storage.type != SampleType::float32)
    storage.host_bytes += whole(block_of(storage, shape_)).count() * size_of(storage.type);
  storage.host_bytes += 2 * std::ssize(normalization_.gain_image) * kFloatBytes;
  storage.type = SampleType::float32;
  return storage;
}

void FloatSource::read(const Box& box, void* samples) const {
  auto* const values = static_cast<float*>(samples);
  const Storage stored = source_.storage();
  if (stored.type == SampleType::float32) {
    source_.read(box, values);
  } else {
    with_sample_type(stored.type, [&]<class Sample>(Sample) {
      read_converted<Sample>(source_, block_of(stored, shape_), box, values);
    });
  }
  if (!repairs_) return;

  const bool has_images = !normalization_.gain_image.empty();
  bool non_finite = false;
  for (Index line = 0; line < box.y.size() * box.z.size(); ++line) {
    const Index first_pixel = (box.y.begin + line % box.y.size()) * shape_[2] + box.x.begin;
    for (Index i = 0; i < box.x.size(); ++i) {
      float& value = values[line * box.x.size() + i];
      value =
          line_integral(value, normalization_.take_log,
                        has_images ? normalization_.dark_image[first_pixel + i] : normalization_.dark,
                        has_images ? normalization_.gain_image[first_pixel + i] : normalization_.gain, non_finite);
    }
  }
  if (non_finite) repaired_ = true;
}

Array FloatSource::read_all(const char* what, const ProgressCallback& on_progress) const {
  const Box all = whole(shape_);
  check_host_holds(all.count(), what);
  Array array(shape_);
  ThreadPool pool(host_device().processors);
  const Reader reader(*this, pool);
  const Index frames =
      round_up(ceil_div(Index{1} << 25, shape_[1] * shape_[2]), block_of(source_.storage(), shape_)[0]);
  for (const Range z : cut(all.z, frames)) {
    const Box piece{all.x, all.y, z};
    if (on_progress && !on_progress(0)) throw Cancelled("stopped while reading");
    reader.read(piece, array.data() + all.offset(piece));
  }
  return array;
}

}  // namespace ctrecon
