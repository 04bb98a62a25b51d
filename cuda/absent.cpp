// Replaces the CUDA back end in a build without CUDA. It lists no GPUs, and refuses every other call.

#include "caller_memory.hpp"
#include "devices/gpus.hpp"
#include "vectors/gpu_vectors.hpp"

namespace ctrecon::cuda {
namespace {

constexpr const char* kWhy =
    "ctrecon was built without CUDA; to use a GPU, install the CUDA Toolkit and build it again, as by ./dev build";

[[noreturn]] void refuse() { throw InputError(kWhy); }

}  // namespace

Machine list_gpus() { return {{}, kWhy}; }
std::unique_ptr<Backend> open(const Choice& /*choice*/) { refuse(); }
std::unique_ptr<Source> array_source(ConstArrayView /*array*/) { refuse(); }
std::unique_ptr<Sink> array_sink(ArrayView /*array*/, bool /*adds*/) { refuse(); }
int gpu_holding(ConstArrayView /*array*/) { refuse(); }
void wait_for_stream(int /*gpu*/, GpuStream /*stream*/) { refuse(); }

float* allocate_floats(int /*gpu*/, Index /*count*/) { refuse(); }
void free_floats(float* /*values*/) { refuse(); }
void copy_between_cards(const Box& /*region*/, const GpuBlock& /*from*/, const GpuBlock& /*to*/, bool /*adds*/) {
  refuse();
}
void copy_to_card(const Box& /*region*/, const float* /*from*/, const Box& /*from_box*/, const GpuBlock& /*to*/,
                  bool /*adds*/) {
  refuse();
}
void copy_from_card(const Box& /*region*/, const GpuBlock& /*from*/, float* /*to*/, const Box& /*to_box*/) {
  refuse();
}
void copy_floats(int /*gpu*/, const float* /*from*/, float* /*to*/, Index /*count*/, bool /*holds_both*/) {
  refuse();
}
void apply(int /*gpu*/, const vectors::Update& /*update*/, Index /*count*/) { refuse(); }
double reduce(int /*gpu*/, const vectors::Reduction& /*reduction*/, Index /*count*/) { refuse(); }

std::shared_ptr<float> allocate_like_a_caller(int /*gpu*/, Index /*count*/) { refuse(); }
void copy_like_a_caller(const float* /*from*/, float* /*to*/, Index /*count*/) { refuse(); }
std::shared_ptr<void> stream_like_a_caller(int /*gpu*/) { refuse(); }
void copy_once_released(const std::shared_future<void>& /*released*/, const float* /*from*/, float* /*to*/,
                        Index /*count*/, void* /*stream*/) {
  refuse();
}
const void* current_context() { refuse(); }

}  // namespace ctrecon::cuda
