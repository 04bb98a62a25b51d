#pragma once

// A stack is several circular scans of one object, taken at different heights. They are joined into one scan whose
// views are those of the members, one member after the other, and whose frames are their corrected line integrals.

#include <memory>
#include <string>
#include <vector>

#include "ctrecon/errors.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {

/// Throws InputError if the members cannot share one geometry, or if one of them is a helix.
void check_can_be_stacked(const std::vector<StackMember>& members);

/// Joins the members, which have passed that check. `steps` says how much higher each member lies than the one
/// before it, in mm along the first member's axis. It reads no pixels.
ScanContents stacked(std::vector<StackMember> members, const std::vector<double>& steps);

/// Returns a callback that puts a member's name into each of its notices.
NoticeCallback naming_member(const std::string& name, const NoticeCallback& on_notice);

/// Returns what `step` returns. An InputError from it gets the member's name, unless it has that already.
template <class Step>
auto for_member(const std::string& name, const Step& step) {
  try {
    return step();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find(name) != std::string_view::npos) throw;
    throw InputError(name + ": " + error.what());
  }
}

/// Delivers the frames of a stack to a job. Each member has read its own flats and made its own stages, which run
/// on the threads that read.
class PreparedStack final : public Source {
 public:
  /// Throws InputError if the images of a member cannot be used.
  PreparedStack(const ScanContents& stack, PreparedScan::For use, const Preparation& preparation);

  Storage storage() const override { return storage_; }
  void read(const Box& box, void* samples) const override;
  /// See PreparedScan::notify_of_findings().
  void notify_of_findings() const;

 private:
  std::vector<std::unique_ptr<const PreparedScan>> members_;
  Storage storage_;
};

}  // namespace ctrecon
