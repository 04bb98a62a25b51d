#pragma once

#include "command.hpp"
#include "ctrecon/output.hpp"

namespace ctrecon::cli {

/// --shard I/N|auto
Flag shard_flag(const std::string& help, const std::function<void(Shard)>& set);

}  // namespace ctrecon::cli
