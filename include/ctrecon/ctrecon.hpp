#pragma once

// The whole public API.

#include "ctrecon/array.hpp"
#include "ctrecon/beads.hpp"
#include "ctrecon/calibration.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/fdk.hpp"
#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"
#include "ctrecon/model.hpp"
#include "ctrecon/object_grid.hpp"
#include "ctrecon/output.hpp"
#include "ctrecon/projector.hpp"
#include "ctrecon/resident_scan.hpp"
#include "ctrecon/run.hpp"
#include "ctrecon/scan.hpp"
#include "ctrecon/simulate.hpp"
#include "ctrecon/solvers.hpp"
#include "ctrecon/vector.hpp"
#include "ctrecon/version.hpp"
#include "ctrecon/volume.hpp"
#include "ctrecon/volume_file.hpp"
