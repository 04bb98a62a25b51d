#include "output/warning_log.hpp"

#include <algorithm>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"
#include "options/messages.hpp"

namespace ctrecon {

Warnings warnings_in(const Json& record) {
  Warnings warnings;
  if (!record.contains("warnings")) return warnings;
  for (const Json& warning : record["warnings"]) {
    if (warning.is_string()) warnings.push_back(warning);
  }
  return warnings;
}

Json with_warnings(Json record, const Warnings& warnings) {
  if (!warnings.empty()) record["warnings"] = warnings;
  return record;
}

std::string refusal_of(const Warnings& warnings) {
  return format_message(
      "`strict` allows no warning, and this job has {}; mend the cause, or leave out `strict`. {}: {}",
      warnings.size(), warnings.size() == 1 ? "It is" : "The first is", warnings.front());
}

void WarningLog::operator()(std::string_view notice) const {
  if (notice.starts_with(kWarningPrefix)) {
    // The text is kept as JSON will store it, so that a stored warning is recognized.
    const std::string text = json_string(std::string(notice.substr(kWarningPrefix.size())));
    if (std::ranges::count(*warnings_, text) > 0) return;
    warnings_->push_back(text);
  }
  notify(on_notice_, std::string(notice));
}

void WarningLog::repeat(const Warnings& stored) const {
  for (const std::string& warning : stored) (*this)(std::string(kWarningPrefix) + warning);
}

void WarningLog::check_strict() const {
  if (is_strict_ && !warnings_->empty()) throw InputError(refusal_of(*warnings_));
}

ProgressCallback WarningLog::checking(ProgressCallback on_progress) const {
  if (!is_strict_) return on_progress;
  return [log = *this, on_progress = std::move(on_progress)](double fraction) {
    log.check_strict();
    return !on_progress || on_progress(fraction);
  };
}

}  // namespace ctrecon
