#include "interpreter.hpp"

#include "ctrecon/errors.hpp"

namespace ctrecon::python {
namespace {

/// Messages quote file names, which need not be UTF-8.
nb::object decoded(std::string_view message) {
  return nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace"));
}

/// Whether the job may go on.
template <class Call>
bool call_back(Call call) {
  const nb::gil_scoped_acquire gil;
  if (PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0) return false;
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

void run_without_gil(const std::function<void()>& job) {
  try {
    const nb::gil_scoped_release released;
    job();
  } catch (...) {
    if (PyErr_Occurred() == nullptr) throw;
  }
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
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

void log_notice(std::string_view message) {
  call_back([&] {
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
