#include "calibration/remarks.hpp"

#include "options/messages.hpp"

namespace ctrecon {

const char* name_of(Confidence confidence) {
  switch (confidence) {
    case Confidence::low: return "low";
    case Confidence::medium: return "medium";
    case Confidence::high: return "high";
  }
  return "";
}

std::string as_flags(const Calibration& found) {
  return format_message("`center_column={:.2f}` `roll={:.3f}`{}", found.center_column, found.roll,
                        found.reverses_angles ? with_option_names(" `reverse_angles`") : "");
}

}  // namespace ctrecon
