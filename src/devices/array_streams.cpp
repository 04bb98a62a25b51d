#include "devices/array_streams.hpp"

#include <fmt/core.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <functional>

#include "devices/gpus.hpp"
#include "devices/spread_array.hpp"
#include "engine/arrays.hpp"

namespace ctrecon {
namespace {

/// Asks the operating system to read the address. A pointer to GPU memory then causes no crash, and CUDA need not
/// start.
bool host_cannot_read(const float* address) {
  float value = 0;
  const iovec to{&value, sizeof value};
  const iovec from{const_cast<float*>(address), sizeof value};
  return ::process_vm_readv(::getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

/// Serves a spread array as a job's input or output. Its user must first wait for the default stream of each GPU
/// that holds a piece, as the runner does.
class SpreadStream final : public Source, public Sink {
 public:
  SpreadStream(ConstArrayView array, bool adds) : array_(array), adds_(adds) {
    storage_.limits = array_.place().spread->layout.limits;
    for (const StoredPiece& piece : array_.pieces()) {
      storage_.pieces.push_back({piece.box, piece.home});
      if (piece.home.on_disk) storage_.in_memory = false;
    }
  }

  Storage storage() const override { return storage_; }
  std::optional<GpuBlock> on_gpu(const Box& box) const override {
    const StoredPiece* const piece = array_.piece_holding(box);
    const std::optional<int> gpu = piece != nullptr ? piece->home.gpu : std::nullopt;
    return gpu ? std::optional(GpuBlock{piece->values, piece->box, *gpu}) : std::nullopt;
  }
  bool adds() const override { return adds_; }

  void read(const Box& box, void* samples) const override {
    array_.copy_to(piece_on_host(box, static_cast<float*>(samples)));
  }
  void write(const Box& box, const float* values) override { array_.copy_from(piece_on_host(box, values)); }
  void add(const Box& box, const float* values) override {
    array_.copy_from(piece_on_host(box, values), /*adds=*/true);
  }

 private:
  ArrayPieces array_;
  Storage storage_{.parallel = true, .in_memory = true};
  bool adds_;
};

}  // namespace

void check_array(ConstArrayView array, const Shape& expected, const char* what) {
  if (array.data == nullptr) throw InputError(fmt::format("the array of {} is null", what));
  if (array.shape != expected) {
    throw InputError(fmt::format("the array of {} has the shape {} x {} x {}, but must have {} x {} x {}", what,
                                 array.shape[0], array.shape[1], array.shape[2], expected[0], expected[1],
                                 expected[2]));
  }
  if (array.memory == Memory::host && host_cannot_read(array.data)) {
    throw InputError(
        fmt::format("the array of {} is not in host memory; if it is on a GPU, mark it Memory::gpu", what));
  }
}

bool arrays_overlap(ConstArrayView a, ConstArrayView b) {
  const std::less<> before;
  return before(a.data, b.data + b.size()) && before(b.data, a.data + a.size());
}

void check_apart(ConstArrayView a, ConstArrayView b) {
  if (arrays_overlap(a, b)) throw InputError("the output overlaps an input; give it its own memory");
}

std::unique_ptr<Source> array_source(ConstArrayView array, const Shape& expected, const char* what) {
  check_array(array, expected, what);
  switch (array.memory) {
    case Memory::host: return std::make_unique<HostArraySource>(array.data, array.shape);
    case Memory::gpu: return cuda::array_source(array);
    case Memory::spread: return std::make_unique<SpreadStream>(array, /*adds=*/false);
  }
  __builtin_unreachable();
}

std::unique_ptr<Sink> array_sink(ArrayView array, const Shape& expected, const char* what, bool adds) {
  check_array(array, expected, what);
  switch (array.memory) {
    case Memory::host: return std::make_unique<HostArraySink>(array.data, array.shape, adds);
    case Memory::gpu: return cuda::array_sink(array, adds);
    case Memory::spread: return std::make_unique<SpreadStream>(array, adds);
  }
  __builtin_unreachable();
}

}  // namespace ctrecon
