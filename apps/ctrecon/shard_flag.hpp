#pragma once

#include "command.hpp"
#include "ctrecon/output.hpp"

namespace ctrecon::cli {

/// --shard I/N|auto. `shard` must outlive it.
Flag shard_flag(const std::string& help, Shard& shard);

}  // namespace ctrecon::cli
