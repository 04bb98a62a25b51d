#include "interpreter.hpp"

#include <pthread.h>

#include <chrono>
#include <thread>
#include <utility>

#include "ctrecon/errors.hpp"
#include "options/messages.hpp"
#include "options/table.hpp"

namespace ctrecon::python {
namespace {

/// The state of this process. The GIL guards it.
struct {
  Index running_jobs = 0;
  bool has_run_a_job = false;
  bool forked_after_job = false;
  bool has_noticed_no_gpu = false;
  /// The thread that is shutting the interpreter down. It is empty until shutdown begins.
  std::optional<std::thread::id> exiting_thread;
} process;

/// Returns whether another thread is shutting the interpreter down. If so, it also sets SystemExit, which ends this
/// thread without a traceback.
bool must_exit() {
  if (process.exiting_thread.value_or(std::this_thread::get_id()) == std::this_thread::get_id()) return false;
  PyErr_SetNone(PyExc_SystemExit);
  return true;
}

/// Stops the jobs of other threads, and waits for them. Python kills a daemon thread that takes the GIL later in
/// the shutdown, and doing so within C++ code crashes the process.
void end_other_jobs() {
  process.exiting_thread = std::this_thread::get_id();
  while (process.running_jobs > 0) {
    const nb::gil_scoped_release released;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

/// Runs a Python callback under the GIL, and returns whether the job may continue.
template <class Call>
bool call_back(Call call) {
  const nb::gil_scoped_acquire gil;
  if (PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0 || must_exit()) return false;
  try {
    const nb::object answer = call();
    return answer.is_none() || static_cast<bool>(nb::bool_(answer));
  } catch (nb::python_error& error) {
    error.restore();
    return false;
  }
}

const char* class_name_of(const Error& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr) return "InputError";
  if (dynamic_cast<const DevicesBusy*>(&error) != nullptr) return "DevicesBusy";
  if (dynamic_cast<const DeviceError*>(&error) != nullptr) return "DeviceError";
  if (dynamic_cast<const Cancelled*>(&error) != nullptr) return "Cancelled";
  return "Error";
}

}  // namespace

nb::object package_class(const char* name) { return nb::module_::import_("ctrecon").attr(name); }

nb::object decoded(std::string_view text) {
  const std::string message = printable_message(text);
  return nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace"));
}

void run_without_gil(const std::function<void()>& job) {
  if (process.forked_after_job) {
    throw Error(
        "this process was forked from one that had used ctrecon, and neither OpenMP nor CUDA survives that; start "
        "it "
        "with spawn, as by multiprocessing_context=\"spawn\" of a DataLoader");
  }
  if (must_exit()) throw nb::python_error();
  process.has_run_a_job = true;
  ++process.running_jobs;
  std::exception_ptr failure;
  try {
    const nb::gil_scoped_release released;
    job();
  } catch (...) {
    failure = std::current_exception();
  }
  --process.running_jobs;
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  if (failure) std::rethrow_exception(failure);
}

void watch_the_process() {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(end_other_jobs));
  ::pthread_atfork(nullptr, nullptr, [] {
    process.forked_after_job = process.has_run_a_job;
    process.running_jobs = 0;
  });
}

ProgressCallback progress_callback(nb::handle function) {
  return [function](double fraction) {
    return call_back(
        [&]() -> nb::object { return function.is_none() ? nb::borrow(function) : function(fraction); });
  };
}

IterationCallback iteration_callback(nb::handle function) {
  if (function.is_none()) return {};
  return [function](Index iteration, double residual) {
    return call_back([&] { return function(iteration, residual); });
  };
}

VolumeCallback volume_callback(nb::handle function) {
  if (function.is_none()) return {};
  return
      [function](Index iteration, ConstArrayView /*x*/) { return call_back([&] { return function(iteration); }); };
}

ProximalStep proximal_callback(nb::handle function) {
  if (function.is_none()) return {};
  return [function](ArrayView /*x*/, double step) {
    if (!call_back([&] { return function(step); })) throw Cancelled("stopped in the proximal step");
  };
}

void log_notice(std::string_view message) {
  call_back([&]() -> nb::object {
    // A script may run thousands of jobs, and the first one has already said that there is no GPU.
    if (message.starts_with(kUsingTheCpu) && std::exchange(process.has_noticed_no_gpu, true)) return nb::none();
    return nb::module_::import_("logging").attr("getLogger")("ctrecon").attr("warning")("%s", decoded(message));
  });
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      PyErr_SetObject(package_class(class_name_of(error)).ptr(), decoded(error.what()).ptr());
    }
  });
}

}  // namespace ctrecon::python
