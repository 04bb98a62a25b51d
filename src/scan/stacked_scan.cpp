#include "scan/stacked_scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "geometry/scan_axis.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Returns the storage of line integrals that the host computes from these sources.
Storage joined_storage(const std::vector<Storage>& members, const Shape& frames) {
  Storage joined{.parallel = true};
  for (const Storage& member : members) {
    joined.parallel = joined.parallel && (member.parallel || !member.decoded_chunk);
    joined.host_bytes += member.host_bytes;
    joined.thread_bytes = std::max(joined.thread_bytes, member.thread_bytes);
    if (!member.decoded_chunk) continue;
    const Shape chunk = joined.decoded_chunk.value_or(Shape{1, 1, 1});
    joined.decoded_chunk = {std::max(chunk[0], (*member.decoded_chunk)[0]),
                            std::min(std::max(chunk[1], (*member.decoded_chunk)[1]), frames[1]), frames[2]};
  }
  return joined;
}

/// Stands for the frames of a stack in a plan. A job reads them through a PreparedStack.
class StackOutline final : public Source {
 public:
  explicit StackOutline(const std::vector<StackMember>& members) {
    std::vector<Storage> storages(members.size());
    std::ranges::transform(members, storages.begin(), [](const StackMember& member) {
      return PreparedScan::storage_for(member.scan, PreparedScan::For::solver);
    });
    storage_ = joined_storage(storages, members.front().scan.geometry().shape());
  }

  Storage storage() const override { return storage_; }
  void read(const Box& /*box*/, void* /*samples*/) const override {
    throw std::logic_error("the frames of a stack can be read only after it has been prepared");
  }

 private:
  Storage storage_;
};

Geometry stacked_geometry(const std::vector<StackMember>& members, const std::vector<double>& steps) {
  const ScanContents& first = ScanContents::of(members.front().scan);
  const Geometry& detector = members.front().scan.geometry();
  const Eigen::Vector3d up = first.orbit ? Eigen::Vector3d::UnitZ() : ScanAxis(detector).direction;
  std::vector<View> views;
  double height = 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (i > 0) height += steps[i - 1];
    for (View view : members[i].scan.geometry().views()) {
      if (!is_parallel(detector.beam())) view.source += height * up;
      view.detector_middle += height * up;
      views.push_back(view);
    }
  }
  return detector.with_views(detector.rows(), detector.columns(), std::move(views));
}

/// Returns the first member's record or facts, with the step and with those of the other members.
Json stacked_json(const std::vector<StackMember>& members, const std::vector<double>& steps,
                  Json ScanContents::*part) {
  Json json = ScanContents::of(members.front().scan).*part;
  const bool is_even = std::ranges::count(steps, steps.front()) == std::ssize(steps);
  json["stack_step"] = is_even ? Json(steps.front()) : Json(steps);
  for (std::size_t i = 1; i < members.size(); ++i)
    json["stacked_scans"].push_back(ScanContents::of(members[i].scan).*part);
  return json;
}

}  // namespace

void check_can_be_stacked(const std::vector<StackMember>& members) {
  const StackMember& first = members.front();
  const Geometry& wanted = first.scan.geometry();
  for (const StackMember& member : members) {
    const Geometry& own = member.scan.geometry();
    if (own.rows() != wanted.rows() || own.columns() != wanted.columns()) {
      throw InputError(
          format_message("{} has frames of {} rows x {} columns, but {} has {} x {}; the scans of a stack need "
                         "frames of one size, "
                         "so check their names, or give `crop`",
                         member.name, own.rows(), own.columns(), first.name, wanted.rows(), wanted.columns()));
    }
    if (own.beam() != wanted.beam() || own.detector_radius() != wanted.detector_radius()) {
      throw InputError(format_message(
          "{} and {} differ in their beam or in the curve of their detector; check their names, or give `beam` and "
          "`detector_shape`",
          first.name, member.name));
    }
    if (const std::optional<CircularOrbit>& orbit = ScanContents::of(member.scan).orbit; orbit && orbit->feed != 0)
      throw InputError(format_message("{} is a helix, but a stack is made of circles; check `feed`", member.name));
  }
}

ScanContents stacked(std::vector<StackMember> members, const std::vector<double>& steps) {
  const ScanContents& first = ScanContents::of(members.front().scan);
  const Geometry geometry = stacked_geometry(members, steps);
  ScanContents stack{.frames = std::make_shared<StackOutline>(members),
                     .selection = {{}, geometry.shape()},
                     .geometry = geometry,
                     .host_memory = first.host_memory,
                     .request_id = first.request_id,
                     .record = stacked_json(members, steps, &ScanContents::record),
                     .facts = stacked_json(members, steps, &ScanContents::facts),
                     .axis_is_unconfirmed = first.axis_is_unconfirmed,
                     .direction_is_unconfirmed = first.direction_is_unconfirmed};
  for (const StackMember& member : members) {
    const ScanContents& own = ScanContents::of(member.scan);
    stack.files.insert(stack.files.end(), own.files.begin(), own.files.end());
    stack.file_states.merge(own.file_states);
  }
  stack.members = std::move(members);
  return stack;
}

NoticeCallback naming_member(const std::string& name, const NoticeCallback& on_notice) {
  return [name, on_notice](std::string_view notice) {
    const std::size_t start = notice.starts_with(kWarningPrefix) ? kWarningPrefix.size() : 0;
    notify(on_notice, fmt::format("{}{}: {}", notice.substr(0, start), name, notice.substr(start)));
  };
}

PreparedStack::PreparedStack(const ScanContents& stack, PreparedScan::For use, const Preparation& preparation) {
  const PreparedScan::For own_use = use == PreparedScan::For::linear_map ? use : PreparedScan::For::solver;
  std::vector<Storage> storages;
  storages.reserve(stack.members.size());
  members_.reserve(stack.members.size());
  for (const StackMember& member : stack.members) {
    Preparation own = preparation;
    own.on_notice = naming_member(member.name, preparation.on_notice);
    // Each member has its own model of the metal, so the metal cannot be added to the common volume.
    own.metal_return = MetalReturn::in_projections;
    members_.push_back(for_member(
        member.name, [&] { return std::make_unique<const PreparedScan>(member.scan, own_use, std::move(own)); }));
    storages.push_back(members_.back()->corrected().storage());
  }
  storage_ = joined_storage(storages, stack.selection.oriented);
}

void PreparedStack::read(const Box& box, void* samples) const {
  Index first = 0;
  for (const std::unique_ptr<const PreparedScan>& member : members_) {
    const CorrectedSource& source = member->corrected();
    const Index end = first + source.shape()[0];
    if (const Box part = intersection(box, {box.x, box.y, {first, end}}); !part.empty()) {
      source.read({part.x, part.y, {part.z.begin - first, part.z.end - first}},
                  static_cast<float*>(samples) + box.offset(part));
    }
    first = end;
  }
}

void PreparedStack::notify_of_findings() const {
  for (const std::unique_ptr<const PreparedScan>& member : members_) member->notify_of_findings();
}

}  // namespace ctrecon
