#include <nanobind/stl/string_view.h>

#include "bindings.hpp"

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is nanobind's.
NB_MODULE(_core, module) {
  using namespace ctrecon::python;
  // Objects that outlive the interpreter, as in a notebook or a daemon thread, are no fault of the user's.
  nb::set_leak_warnings(false);
  ctrecon::use_keywords_in_messages();
  nb::module_::import_("ctrecon._cufft").attr("add_wheels_to_search_path")();
  translate_errors();
  watch_the_process();
  module.def("leak", [](nb::handle kept) { kept.inc_ref(); });
  module.def("version", ctrecon::version);
  bind_geometry(module);
  bind_files(module);
  bind_calibration(module);
  bind_simulation(module);
  bind_jobs(module);
  bind_operators(module);
  bind_regions(module);
}
