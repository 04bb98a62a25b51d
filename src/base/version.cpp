#include "ctrecon/version.hpp"

namespace ctrecon {

std::string_view version() { return CTRECON_VERSION; }

}  // namespace ctrecon
