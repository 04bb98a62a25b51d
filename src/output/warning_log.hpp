#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "ctrecon/run.hpp"

namespace ctrecon {

/// The texts of warnings, without their prefix.
using Warnings = std::vector<std::string>;

/// Returns the warnings that a record or a trailer holds.
Warnings warnings_in(const Json& record);
/// Returns a record or a trailer with these warnings. It gets no such key if there are none.
Json with_warnings(Json record, const Warnings& warnings);
/// Returns why a job with `strict` fails. There must be at least one warning.
std::string refusal_of(const Warnings& warnings);

/// Passes a job's notices on to the user, and keeps those that are warnings, so that the output can store them. The
/// user gets each warning once. Copies share one list, and are for the job's calling thread alone.
class WarningLog {
 public:
  /// `given_already` are warnings that the user has seen, such as those of opening the scan.
  explicit WarningLog(NoticeCallback on_notice = {}, bool is_strict = false, Warnings given_already = {})
      : on_notice_(std::move(on_notice)),
        is_strict_(is_strict),
        warnings_(std::make_shared<Warnings>(std::move(given_already))) {}

  /// Takes one notice. The log therefore serves as a NoticeCallback.
  void operator()(std::string_view notice) const;
  /// Gives the warnings that an earlier run or another job has stored.
  void repeat(const Warnings& stored) const;

  const Warnings& warnings() const { return *warnings_; }
  /// Throws InputError if the job is strict and has a warning.
  void check_strict() const;
  /// Returns a callback that calls check_strict() and then `on_progress`, so that a long step ends early.
  ProgressCallback checking(ProgressCallback on_progress) const;

 private:
  NoticeCallback on_notice_;
  bool is_strict_;
  std::shared_ptr<Warnings> warnings_;
};

}  // namespace ctrecon
