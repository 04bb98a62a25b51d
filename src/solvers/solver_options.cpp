#include "solvers/solver_options.hpp"

#include <algorithm>
#include <cmath>

#include "ctrecon/errors.hpp"
#include "options/choices.hpp"
#include "options/messages.hpp"
#include "solvers/relaxed_lalm.hpp"

namespace ctrecon::solvers {
namespace {

std::optional<Index> default_iterations(Method method) {
  switch (method) {
    case Method::sirt:
    case Method::fista_tv: return 100;
    case Method::os_sart: return 10;
    case Method::cgls: return 20;
    case Method::pwls: break;
  }
  return std::nullopt;
}

void check_options_apply(const SolverOptions& options) {
  const Method method = options.method;
  const auto only_for = [&](bool applies, bool given, const char* keyword, const char* methods) {
    if (given && !applies)
      throw InputError(fmt::format("{} is for {}, not for {}", option_name(keyword), with_option_names(methods),
                                   name_of(method)));
  };
  only_for(method == Method::os_sart || method == Method::pwls, options.subsets.has_value(), "subsets",
           "`method=os-sart` or pwls");
  only_for(method == Method::fista_tv, options.tv_weight.has_value(), "tv_weight", "`method=fista-tv`");
  only_for(method == Method::pwls, options.smoothness.has_value(), "smoothness", "`method=pwls`");
  if (method != Method::cgls) return;
  // Conjugate directions stay conjugate only if nothing but the method moves x.
  const auto refuse_if = [](bool given, const std::string& what) {
    if (given)
      throw InputError(format_message("cgls cannot {}; choose `method` pwls, sirt, os-sart or fista-tv", what));
  };
  refuse_if(options.non_negative, with_option_names("keep to `non_negative`"));
  refuse_if(options.lower_bound.has_value(), with_option_names("keep to `lower_bound`"));
  refuse_if(options.upper_bound.has_value(), with_option_names("keep to `upper_bound`"));
  refuse_if(options.proximal_step != nullptr, "take a proximal step");
}

void check_not_negative(std::optional<double> value, const char* keyword) {
  if (value && !(*value >= 0 && std::isfinite(*value)))
    throw InputError(fmt::format("{} is {}, but must be 0 or more", option_name(keyword), *value));
}

}  // namespace

SolverOptions resolved(SolverOptions options, Index views) {
  check_options_apply(options);
  if (!options.iterations) options.iterations = default_iterations(options.method);
  if (options.iterations && *options.iterations < 1)
    throw InputError(format_message("`iterations` is {}, but must be 1 or more", *options.iterations));

  if (options.method == Method::os_sart)
    options.subsets = options.subsets.value_or(std::clamp<Index>(views / 4, 1, 32));
  if (options.method == Method::pwls)
    options.subsets = options.subsets.value_or(RelaxedLalm::default_subsets(views));
  if (options.subsets && (*options.subsets < 1 || *options.subsets > views)) {
    throw InputError(
        format_message("`subsets` is {}, but must be 1 to the number of views, {}", *options.subsets, views));
  }

  // The caller's proximal step takes the place of the method's own penalty, unless that is asked for too.
  if (options.method == Method::fista_tv)
    options.tv_weight = options.tv_weight.value_or(options.proximal_step ? 0 : 0.002);
  if (options.method == Method::pwls && options.proximal_step) options.smoothness = options.smoothness.value_or(0);
  check_not_negative(options.tv_weight, "tv_weight");
  check_not_negative(options.smoothness, "smoothness");

  const vectors::Constraints bounds = bounds_of(options);
  if (!(bounds.lower <= bounds.upper && bounds.lower < HUGE_VAL && bounds.upper > -HUGE_VAL)) {
    throw InputError(
        format_message("no value lies between the bounds {} and {}; check `lower_bound` and `upper_bound`",
                       bounds.lower, bounds.upper));
  }
  return options;
}

Index most_iterations(const SolverOptions& options) {
  return options.iterations ? *options.iterations : ceil_div(RelaxedLalm::kMostSteps, options.subsets.value());
}

vectors::Constraints bounds_of(const SolverOptions& options) {
  const double lower = options.lower_bound.value_or(options.method == Method::pwls ? 0 : -HUGE_VAL);
  return {.lower = options.non_negative ? std::max(lower, 0.0) : lower,
          .upper = options.upper_bound.value_or(HUGE_VAL)};
}

}  // namespace ctrecon::solvers
