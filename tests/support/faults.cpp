// This library is preloaded into the program, and injects faults as files are written. faults.py controls it.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <utility>

#include "ctrecon/errors.hpp"

namespace {

namespace fs = std::filesystem;

template <class Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

fs::path folder() { return std::getenv("FAULTS"); }

std::string name_of(int descriptor) {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored).filename();
}

/// Returns the latest "attempt" line of a batch job's log, which names the devices. In a batch, that log is the
/// worker's standard error.
std::string last_attempt() {
  std::string found;
  if (!name_of(STDERR_FILENO).ends_with(".log")) return found;
  std::ifstream log("/proc/self/fd/2");
  for (std::string line; std::getline(log, line);) {
    if (line.find(" attempt ") != std::string::npos) found = line;
  }
  return found;
}

void trace(const char* call, const std::string& file, long offset, long bytes) {
  std::ofstream(folder() / "trace", std::ios::app) << call << ' ' << file << ' ' << offset << ' ' << bytes << '\n';
}

/// Takes a matching ticket and returns its action, or "" if none matches. A ticket is an empty file named "CALL
/// ACTION WORD BYTES SERIAL". Only one process can remove it, so each fault happens once.
std::string take_ticket(const std::string& call, const std::string& text, long bytes_so_far) {
  for (const fs::directory_entry& ticket : fs::directory_iterator(folder())) {
    std::string own_call;
    std::string action;
    std::string word;
    long bytes = 0;
    std::istringstream(ticket.path().filename()) >> own_call >> action >> word >> bytes;
    if (own_call == call && text.find(word) != std::string::npos && bytes_so_far >= bytes &&
        ::unlink(ticket.path().c_str()) == 0)
      return action;
  }
  return {};
}

/// Runs a kernel that stores to address 256, in the context that the program uses on GPU 0.
void touch_an_illegal_address() {
  constexpr const char* kKernel =
      ".version 7.0\n.target sm_52\n.address_size 64\n.visible .entry stray() {\n.reg .b64 a;\n.reg .b32 v;\n"
      "mov.u64 a, 256;\nmov.u32 v, 1;\nst.global.u32 [a], v;\nret;\n}\n";
  constexpr int kIllegalAddress = 700;
  void* const driver = ::dlopen("libcuda.so.1", RTLD_NOW);
  const auto call = [&]<class... Arguments>(const char* name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(::dlsym(driver, name))(arguments...);
  };
  void* context = nullptr;
  void* module = nullptr;
  void* kernel = nullptr;
  void* const none = nullptr;
  call("cuInit", 0U);
  call("cuDevicePrimaryCtxRetain", &context, 0);
  call("cuCtxPushCurrent_v2", context);
  call("cuModuleLoadData", &module, kKernel);
  call("cuModuleGetFunction", &kernel, module, "stray");
  call("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, none, none, none);
  if (call("cuCtxSynchronize") != kIllegalAddress) std::abort();
  call("cuCtxPopCurrent_v2", &context);
}

/// Carries out a fault. Returns false if the intercepted call must fail.
bool act(const std::string& action) {
  if (action == "kill") ::kill(::getpid(), SIGKILL);
  if (action == "crash") ::raise(SIGSEGV);
  if (action == "illegal-address") touch_an_illegal_address();
  if (action == "device-error") throw ctrecon::DeviceError("an injected device error");
  if (action == "busy") throw ctrecon::DevicesBusy("the GPUs are too full, by injection");
  // A hold lasts at most 30 s, so that a failing test still ends.
  for (int look = 0; action == "hold" && look < 15000 && !fs::exists(folder() / "go"); ++look) ::usleep(2000);
  if (action == "full") errno = ENOSPC;
  return action != "full";
}

bool is_in_hdf5(void* address) {
  Dl_info place{};
  return ::dladdr(address, &place) != 0 &&
         std::string_view(place.dli_fname).find("libhdf5") != std::string_view::npos;
}

std::mutex mutex;
std::map<std::string, long> written;
/// The descriptor and the offset of this thread's latest mapping.
thread_local std::pair<int, long> mapped;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the system's own names are reserved.

extern "C" ssize_t pwrite(int descriptor, const void* from, size_t bytes, off_t offset) {
  if (is_in_hdf5(__builtin_return_address(0)))
    return next<decltype(pwrite)>("pwrite")(descriptor, from, bytes, offset);
  const std::string name = name_of(descriptor);
  std::unique_lock lock(mutex);
  const long before = std::exchange(written[name], written[name] + static_cast<long>(bytes));
  lock.unlock();
  // Small writes never get a fault. They are the marks of finished slices, which another thread writes into space
  // that is already allocated.
  constexpr size_t kMaxMarkBytes = 256;
  if (bytes > kMaxMarkBytes && !act(take_ticket("write", name + last_attempt(), before))) return -1;
  const ssize_t count = next<decltype(pwrite)>("pwrite")(descriptor, from, bytes, offset);
  trace("write", name, offset, count);
  return count;
}

extern "C" void* mmap(void* address, size_t bytes, int protection, int flags, int descriptor,
                      off_t offset) noexcept {
  mapped = {descriptor, offset};
  return next<decltype(mmap)>("mmap")(address, bytes, protection, flags, descriptor, offset);
}

// Code that is compiled with _FILE_OFFSET_BITS=64 calls the two functions above by these names.
extern "C" [[gnu::alias("pwrite")]] ssize_t pwrite64(int descriptor, const void* from, size_t bytes,
                                                     off64_t offset);
extern "C" [[gnu::alias("mmap")]] void* mmap64(void* address, size_t bytes, int protection, int flags,
                                               int descriptor, off64_t offset) noexcept;

extern "C" int msync(void* address, size_t bytes, int flags) {
  const auto [descriptor, offset] = mapped;
  const std::string name = name_of(descriptor);
  trace("begin-sync", name, offset, static_cast<long>(bytes));
  if (!act(take_ticket("sync", name, 0))) return -1;
  const int status = next<decltype(msync)>("msync")(address, bytes, flags);
  trace("end-sync", name, offset, static_cast<long>(bytes));
  return status;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
