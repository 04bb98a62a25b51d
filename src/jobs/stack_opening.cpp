#include "jobs/stack_opening.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/notice.hpp"
#include "calibration/detail_volume.hpp"
#include "calibration/stack_step.hpp"
#include "formats/formats.hpp"
#include "options/messages.hpp"
#include "output/warning_log.hpp"
#include "scan/stacked_scan.hpp"

namespace ctrecon {
namespace {

void check_stack_options(const ScanOptions& options, Index named_scans) {
  if (options.stack_step && !std::isfinite(*options.stack_step))
    throw InputError(with_option_names("`stack_step` must be a finite number of mm"));
  if (options.stack_step && options.find_stack_step)
    throw InputError(with_option_names("give `stack_step` or `find_stack_step`, not both"));
  if (named_scans == 1 || options.stack_step || options.find_stack_step) return;
  throw InputError(format_message(
      "{} scans are named; to join them as a stack, give the step in mm with `stack_step`, or find it "
      "with `find_stack_step`; if they are the images of one scan, name their folder, or put a pattern such as "
      "'*.tif' in quotes",
      named_scans));
}

/// Returns a step at which neighbouring scans overlap by a quarter of their height.
double typical_step(const Geometry& geometry) {
  const AxialLines lines(geometry);
  return 0.75 * lines.slice_height * static_cast<double>(lines.slices);
}

/// Returns the warnings of all members, each with its member's name.
Warnings warnings_of_members(const std::vector<StackMember>& members) {
  Warnings warnings;
  for (const StackMember& member : members) {
    for (const std::string& warning : ScanContents::of(member.scan).warnings)
      warnings.push_back(fmt::format("{}: {}", member.name, warning));
  }
  return warnings;
}

bool turns_forward(const Scan& scan) {
  const std::optional<CircularOrbit>& orbit = ScanContents::of(scan).orbit;
  return orbit && orbit->angles.size() > 1 && std::remainder(orbit->angles[1] - orbit->angles[0], 360) > 0;
}

}  // namespace

StackOpening::StackOpening(const ScanSource& source, ScanOptions options, const StackOpening* earlier,
                           std::vector<ScanSource> others)
    : options_(std::move(options)),
      connected_(options_.stacked_scans.empty() && std::holds_alternative<std::filesystem::path>(source)
                     ? connected_scans_in(std::get<std::filesystem::path>(source), options_)
                     : ConnectedScans{}) {
  others.insert(others.end(), options_.stacked_scans.begin(), options_.stacked_scans.end());
  if (others.empty() && connected_.names.empty()) {
    const bool follows_a_single_scan = earlier != nullptr && earlier->openings_.size() == 1;
    as_given_ =
        openings_.emplace_back(source, options_, follows_a_single_scan ? &earlier->openings_.front() : nullptr)
            .as_given();
    return;
  }
  check_stack_options(options_, std::ssize(others) + 1);
  for (Index i = 0; i < std::ssize(connected_.names); ++i) open_member(source, i);
  if (connected_.names.empty()) open_member(source, std::nullopt);
  for (const ScanSource& other : others) open_member(other, std::nullopt);

  std::vector<StackMember> members;
  members.reserve(openings_.size());
  for (const ScanOpening& opening : openings_) members.push_back({names_[members.size()], opening.as_given()});
  check_can_be_stacked(members);
  const WarningLog log(options_.on_notice, /*is_strict=*/false, warnings_of_members(members));
  log.repeat(connected_.warnings);
  const double step = options_.stack_step ? *options_.stack_step : typical_step(members.front().scan.geometry());
  ScanContents stack = stacked(std::move(members), std::vector(openings_.size() - 1, step));
  if (finds_step()) stack.facts["stack_step"] = stack.record["stack_step"] = "auto";
  stack.warnings = log.warnings();
  as_given_ = ScanContents::wrap(std::move(stack));
}

void StackOpening::open_member(const ScanSource& source, std::optional<Index> sub_scan) {
  const auto* const path = std::get_if<std::filesystem::path>(&source);
  const std::string whole_name = path != nullptr ? path->string() : fmt::format("scan {}", names_.size());
  const std::string& name = names_.emplace_back(sub_scan ? connected_.names[*sub_scan] : whole_name);
  ScanOptions own = options_;
  own.stacked_scans.clear();
  own.stack_step.reset();
  own.find_stack_step = false;
  if (sub_scan) own.sub_scan = sub_scan;
  own.on_notice = naming_member(name, options_.on_notice);
  for_member(name, [&] { openings_.emplace_back(source, std::move(own)); });
}

bool StackOpening::has_estimates() const {
  return finds_step() || std::ranges::any_of(openings_, &ScanOpening::has_estimates);
}

std::vector<double> StackOpening::found_steps(const std::vector<StackMember>& members,
                                              const NoticeCallback& on_notice) const {
  const std::optional<double> logged = connected_.distance;
  std::vector<double> steps;
  try {
    steps = find_stack_steps(members, on_notice, StopToken::at_start(options_.on_progress));
  } catch (const InputError& error) {
    if (!logged) throw;
    throw InputError(fmt::format("{0}; by the logs it is {1:.6g} or -{1:.6g}, as their sign is unconfirmed",
                                 error.what(), *logged));
  }
  if (logged && std::abs(std::abs(steps.front()) - *logged) > 0.05 * *logged) {
    warn(on_notice,
         format_message("the logs put the scans {:.6g} mm apart, but the images show {:.6g} mm, which is "
                        "used; if the seams show, give `stack_step`",
                        *logged, std::abs(steps.front())));
  }
  return steps;
}

Scan StackOpening::measured(const Purpose& purpose) const {
  if (openings_.size() == 1) return openings_.front().measured(purpose);
  std::vector<StackMember> members;
  members.reserve(openings_.size());
  std::vector<bool> was_reversed(openings_.size());
  for (std::size_t i = 0; i < openings_.size(); ++i) {
    const Scan scan = for_member(names_[i], [&] {
      return openings_[i].measured({purpose.request_id, purpose.is_linear_map});
    });
    members.push_back({names_[i], scan});
    was_reversed[i] = turns_forward(scan) != turns_forward(openings_[i].as_given());
  }
  Warnings known = warnings_of_members(members);
  known.insert(known.end(), connected_.warnings.begin(), connected_.warnings.end());
  const WarningLog log(options_.on_notice, /*is_strict=*/false, std::move(known));
  if (std::ranges::count(was_reversed, was_reversed.front()) < std::ssize(was_reversed)) {
    warn(log, with_option_names("the direction of rotation was reversed in only some scans of the stack, which "
                                "mirrors those; settle it for all of them with `reverse_angles` or `angle_step`"));
  }
  const std::vector<double> steps =
      options_.stack_step ? std::vector(members.size() - 1, *options_.stack_step) : found_steps(members, log);
  ScanContents stack = stacked(std::move(members), steps);
  stack.warnings = log.warnings();
  return ScanContents::wrap(std::move(stack));
}

}  // namespace ctrecon
