#pragma once

#include <nanobind/nanobind.h>

#include <functional>

#include "ctrecon/run.hpp"
#include "ctrecon/solvers.hpp"

// A job runs on the calling thread without the GIL, and its callbacks take the GIL again. No Python exception
// unwinds through the library: a callback leaves the exception set on the thread and asks the job to stop, and
// run_without_gil() then raises it.

namespace ctrecon::python {

namespace nb = nanobind;

/// Returns a class that the package defines in Python, such as "Grid".
nb::object package_class(const char* name);

/// Converts a message to a Python string. Messages quote file names, which need not be printable or valid UTF-8.
nb::object decoded(std::string_view text);

/// Runs `job` with the GIL released, so that other Python threads can run. `job` must touch Python objects only
/// through the callbacks below.
void run_without_gil(const std::function<void()>& job);

/// Returns a callback that stops the job at Ctrl-C, or when `function` returns False or raises. `function` may be
/// None, and must outlive the job.
ProgressCallback progress_callback(nb::handle function = nb::none());
IterationCallback iteration_callback(nb::handle function);
/// The volume callback and the proximal step pass no array to `function`; the package gives it the caller's x.
VolumeCallback volume_callback(nb::handle function);
ProximalStep proximal_callback(nb::handle function);
/// A NoticeCallback that writes to the logger "ctrecon".
void log_notice(std::string_view message);

/// Installs an exit handler and a fork handler. At exit, the jobs of other threads are stopped before the
/// interpreter ends. A child that is forked after a job has run refuses jobs, because OpenMP and CUDA do not
/// survive a fork.
void watch_the_process();

/// Makes each exception of the library reach Python as the package's class of the same name.
void translate_errors();

}  // namespace ctrecon::python
