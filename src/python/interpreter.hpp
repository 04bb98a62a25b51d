#pragma once

#include <nanobind/nanobind.h>

#include <functional>

#include "ctrecon/run.hpp"
#include "ctrecon/solvers.hpp"

// How a job and the interpreter share the calling thread. No Python exception unwinds through the library: a
// callback leaves it set on the thread and asks the job to stop, and run_without_gil raises it.

namespace ctrecon::python {

namespace nb = nanobind;

/// A class that the package defines in Python, such as "Grid".
nb::object package_class(const char* name);

/// Lets other threads run meanwhile. `job` must touch Python objects only through the callbacks below.
void run_without_gil(const std::function<void()>& job);

/// Stops at Ctrl-C, or when `function` returns False or raises. `function` may be None, and must outlive the job.
ProgressCallback progress_callback(nb::handle function = nb::none());
IterationCallback iteration_callback(nb::handle function);
/// A NoticeCallback that writes to the logger "ctrecon".
void log_notice(std::string_view message);

/// Ends the jobs of other threads before the interpreter does, and refuses jobs in a child that was forked after
/// one.
void watch_the_process();

/// Makes each of the library's exceptions arrive as the package's class of the same name.
void translate_errors();

}  // namespace ctrecon::python
