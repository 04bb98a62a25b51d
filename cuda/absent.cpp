// The CUDA back end of a build without CUDA: it has no GPUs.

#include "caller_memory.hpp"
#include "devices/gpus.hpp"

namespace ctrecon::cuda {
namespace {

constexpr const char* kWhy = "ctrecon was built without CUDA";

[[noreturn]] void refuse() {
  throw InputError(std::string(kWhy) + "; install the CUDA Toolkit and build it again");
}

}  // namespace

Machine list_gpus() { return {{}, kWhy}; }
std::unique_ptr<Backend> open(const Choice& /*choice*/) { refuse(); }
std::unique_ptr<Source> array_source(ConstArrayView /*array*/) { refuse(); }
std::unique_ptr<Sink> array_sink(ArrayView /*array*/) { refuse(); }

std::shared_ptr<float> allocate_like_a_caller(int /*gpu*/, Index /*count*/) { refuse(); }
void copy_like_a_caller(const float* /*from*/, float* /*to*/, Index /*count*/) { refuse(); }
const void* current_context() { refuse(); }

}  // namespace ctrecon::cuda
