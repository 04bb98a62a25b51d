#pragma once

// The whole public API.

#include "ctrecon/array.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/fdk.hpp"
#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"
#include "ctrecon/output.hpp"
#include "ctrecon/run.hpp"
#include "ctrecon/scan.hpp"
#include "ctrecon/simulate.hpp"
#include "ctrecon/version.hpp"
