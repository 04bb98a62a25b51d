#include "fft_library.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>

#include "ctrecon/errors.hpp"
#include "devices/shared_library.hpp"

namespace ctrecon::cuda {
namespace {

template <class Function>
void find_in(void* library, Function& function, const char* name) {
  function = reinterpret_cast<Function>(::dlsym(library, name));
  if (function == nullptr) throw DeviceError(fmt::format("it lacks {}", name));
}

FftLibrary load_fft_library() try {
  // The Python package adds the folders of NVIDIA's wheels to this variable.
  const char* const folders = std::getenv("CTRECON_CUFFT_PATH");
  // NVIDIA's installer does not put the toolkit's libraries on the loader's path.
  void* const library =
      load_shared_library(fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR), folders != nullptr ? folders : "",
                          CTRECON_CUFFT_FOLDER ":/usr/local/cuda/lib64");
  FftLibrary loaded{};
  find_in(library, loaded.create, "cufftCreate");
  find_in(library, loaded.destroy, "cufftDestroy");
  find_in(library, loaded.set_auto_allocation, "cufftSetAutoAllocation");
  find_in(library, loaded.make_plan_1d, "cufftMakePlan1d");
  find_in(library, loaded.set_work_area, "cufftSetWorkArea");
  find_in(library, loaded.set_stream, "cufftSetStream");
  find_in(library, loaded.transform, "cufftExecC2C");
  return loaded;
} catch (const DeviceError& error) {
  constexpr int kCudaMajor = CUDA_VERSION / 1000;
  const std::string wheel =
      kCudaMajor == 12 ? "nvidia-cufft-cu12" : fmt::format("nvidia-cufft~={}.0", CUFFT_VER_MAJOR);
  throw DeviceError(fmt::format(
      "cuFFT cannot be loaded: {}; run 'pip install {}' if ctrecon came from pip, or else install CUDA {}, or name "
      "cuFFT's folder in CTRECON_CUFFT_PATH",
      error.what(), wheel, kCudaMajor));
}

}  // namespace

const FftLibrary& fft_library() {
  static const FftLibrary kLibrary = load_fft_library();
  return kLibrary;
}

}  // namespace ctrecon::cuda
