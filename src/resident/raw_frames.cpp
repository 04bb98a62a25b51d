#include "resident/raw_frames.hpp"

#include "base/stepped_box.hpp"
#include "devices/host.hpp"

namespace ctrecon {
namespace {

/// Returns the members of a stack, or else the scan itself.
std::vector<const ScanContents*> single_scans_of(const ScanContents& scan) {
  if (scan.members.empty()) return {&scan};
  std::vector<const ScanContents*> scans(scan.members.size());
  std::ranges::transform(scan.members, scans.begin(),
                         [](const StackMember& member) { return &ScanContents::of(member.scan); });
  return scans;
}

}  // namespace

FrameLayout layout_of(const ScanContents& scan, const Framing& given, const Illumination& illumination) {
  const std::vector<const ScanContents*> scans = single_scans_of(scan);
  const Selection& selection = scans.front()->selection;
  const Box& kept = selection.kept;
  FrameLayout layout{{0, selection.oriented[1], selection.oriented[2]},
                     {{kept.x.begin, kept.x.end}, {kept.y.begin, kept.y.end}},
                     selection.framing.bin_columns,
                     selection.framing.bin_rows};
  for (const ScanContents* single : scans) {
    const Selection asked_for(given, single->stored_views->shape());
    for (Index view = 0; view < asked_for.kept_shape()[0]; ++view) {
      const Index stored = asked_for.stored_view(view);
      (std::ranges::binary_search(single->view_numbers, stored) ? layout.used_views : layout.dropped_views)
          .push_back(layout.raw_shape[0] + stored);
    }
    layout.raw_shape[0] += asked_for.oriented[0];
    // The members of a stack may differ in size before their crop.
    for (const int axis : {1, 2})
      layout.raw_shape[axis] = std::min(layout.raw_shape[axis], asked_for.oriented[axis]);
  }
  const std::span<const float> gains = illumination.gains.values();
  for (Index pixel = 0; pixel < std::ssize(gains); ++pixel) {
    if (gains[pixel] == 0)
      layout.dead_pixels.push_back({kept.x.begin + pixel % kept.x.size(), kept.y.begin + pixel / kept.x.size()});
  }
  return layout;
}

Array read_raw_frames(const ScanContents& scan, const Shape& raw_shape, const FrameRegion& region, Index step,
                      const StopToken& stop) {
  const auto wanted = SteppedBox::within({region.columns, region.rows, region.views}, step, raw_shape,
                                         {"columns", "rows", "views"});
  check_host_holds(whole(wanted.shape()).count(), "the region");
  Array samples(wanted.shape());
  Index first = 0;
  for (const ScanContents* single : single_scans_of(scan)) {
    const Selection all = single->selection.uncropped(single->stored_views->shape()[0]);
    std::vector<Index> views;
    for (Index view = wanted.box.z.begin; view < wanted.box.z.end; view += wanted.step) {
      if (all.kept.z.contains(view - first)) views.push_back(view - first);
    }
    const std::shared_ptr<const Source> frames = selected(single->stored_views, all);
    CorrectedSource(*frames, all.kept_shape())
        .for_each_view(views, wanted.box.x, wanted.box.y, stop, [&](Index position, const float* values) {
          const Index view = first + views[position];
          wanted.pick({wanted.box.x, wanted.box.y, {view, view + 1}}, values, samples);
        });
    first += all.kept.z.size();
  }
  return samples;
}

}  // namespace ctrecon
